package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
)

// shell runs the command in this process.
type shell struct {
	baseURL, apiKey, secret, stdin string
	profile                        string // the file's path
	transport                      http.RoundTripper
}

func (s shell) app(stdout, stderr io.Writer) *app {
	env := map[string]string{"SONARVIEW_BASE_URL": s.baseURL, "SONARVIEW_API_KEY": s.apiKey, "SONARVIEW_WEBHOOK_SECRET": s.secret, "SONARVIEW_PROFILE": s.profile}
	return &app{stdin: strings.NewReader(s.stdin), stdout: stdout, stderr: stderr, transport: s.transport, getenv: func(name string) string { return env[name] }}
}

// run checks the exit status, and returns standard output and error.
func (s shell) run(t *testing.T, wantExit int, args ...string) (string, string) {
	t.Helper()
	var stdout, stderr testkit.Buffer
	if exit := s.app(&stdout, &stderr).main(t.Context(), args); exit != wantExit {
		t.Errorf("%q exited with %d, want %d:\n%s%s", args, exit, wantExit, &stdout, &stderr)
	}
	testkit.Omits(t, stdout.String()+stderr.String(), "PRIVATE", "\x1b", "\r", "\u009b", "\u202e")
	return stdout.String(), stderr.String()
}

const hostileText = "Ana\x1b[2J\r\n\u009b\u202e"

// newProvider has request 1 completed and request 2 open.
func newProvider(t *testing.T) (*sonarviewtest.Server, shell) {
	t.Helper()
	p := sonarviewtest.NewServer(&sonarviewtest.Options{APIKey: "PRIVATE-key", Scope: events.ScopeOrganization})
	t.Cleanup(p.Close)
	for range 2 {
		p.Create(sonarviewtest.Document{ExternalID: "order-1", Signers: []events.Person{{Name: hostileText, Email: "a@example.com"}}})
	}
	testkit.Must(t, p.Complete(1))
	return p, shell{baseURL: p.URL, apiKey: p.APIKey}
}

// newReceiver returns a service's URL and the events that it gets.
func newReceiver(t *testing.T, store webhook.SecretStore) (string, chan events.Event) {
	t.Helper()
	got := make(chan events.Event, 10)
	v := webhook.NewVerifier(store, &webhook.Options{Logger: testkit.Quiet})
	return testkit.Serve(t, v.Handler(webhook.ReceiverFunc(func(_ context.Context, e events.Event) error { got <- e; return nil })).ServeHTTP), got
}

// next returns an event that has already arrived.
func next(t *testing.T, got chan events.Event) events.Event {
	t.Helper()
	if len(got) == 0 {
		t.Fatal("no event has arrived")
	}
	return <-got
}

func TestHelpAndUsage(t *testing.T) {
	overview, _ := shell{}.run(t, 0, "help")
	for _, c := range commands {
		testkit.Contains(t, overview, c.name)
		help, _ := shell{}.run(t, 0, "help", c.name)
		testkit.Contains(t, help, "Example:\n  sonarview "+c.name, "Flags:")
		shell{}.run(t, 2, c.name, "-api-key", "x")
	}
	for line, cause := range map[string]string{
		"":                               "name a command",
		"stats":                          "unknown command",
		"status 1":                       "set SONARVIEW_BASE_URL",
		"download 1":                     "a FILE",
		"verify f":                       "-signature",
		"verify -signature x f":          "SONARVIEW_WEBHOOK_SECRET",
		"trigger paid http://127.0.0.1":  "doc_completed",
		"trigger completed 127.0.0.1:80": "must be a URL",
		"sandbox -addr 7780":             "a host and a port",
		"sandbox -create-route v1/docs":  "-create-route",
		"sandbox -scope team":            "-scope",
		"sandbox sign 1":                 "not an action",
		"sandbox create":                 "one external id",
		"sandbox create x -signer Ana":   "e-mail address",
		"sandbox complete order-1":       "sandbox list",
		"sandbox complete 1 -reason no":  "-reason has no use",
		"check one":                      "not the number",
	} {
		t.Run(line, func(t *testing.T) {
			_, stderr := shell{}.run(t, 2, strings.Fields(line)...)
			testkit.Contains(t, stderr, cause)
		})
	}
}

func TestStatus(t *testing.T) {
	_, sh := newProvider(t)
	stdout, stderr := sh.run(t, 1, "status", "2", "99", "x", "1")
	testkit.Contains(t, stdout, "2: sent", "1: completed", `signed    Ana\u001b`)
	testkit.Equal(t, strings.Count(stdout, "\n"), 4)
	testkit.Contains(t, stderr, "99: GET /v1/requests/99: answered 404", "no such request", "argument 3", "1 of 3 calls failed")

	stdout, _ = sh.run(t, 0, "status", "1", "-json")
	var got sonarview.Request
	testkit.Must(t, json.Unmarshal([]byte(stdout), &got))
	testkit.Equal(t, got.ID, 1)
	testkit.Equal(t, got.Organization, "org-1")
	testkit.Equal(t, got.Signers[0].Name, hostileText)

	r, full := io.Pipe()
	r.Close()
	testkit.Equal(t, sh.app(full, io.Discard).main(t.Context(), []string{"status", "1"}), 1)
}

func TestLongListsKeepTheirOrder(t *testing.T) {
	_, sh := newProvider(t)
	for id := 200; id > 0; id-- {
		sh.stdin += fmt.Sprintln(id)
	}
	stdout, stderr := sh.run(t, 1, "resend", "-json")
	lines := strings.Split(strings.TrimSpace(stdout), "\n")
	for i, line := range lines[:199] {
		testkit.Contains(t, line, fmt.Sprintf(`{"id":%d,"error":`, 200-i))
	}
	testkit.Equal(t, lines[199], `{"id":1,"accepted":true}`)
	testkit.Contains(t, stderr, "200 of 200 done, 199 failed")

	sh.apiKey = "wrong"
	_, stderr = sh.run(t, 1, "resend")
	testkit.Contains(t, stderr, "not tried", "401")
}

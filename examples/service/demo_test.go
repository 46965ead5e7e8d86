package main

import (
	"cmp"
	"context"
	"html"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// visitor uses the demo's console with the login that the demo has printed.
type visitor struct {
	t                       *testing.T
	address, user, password string
}

// open posts the form or, if that is nil, only reads.
func (v visitor) open(query string, form url.Values) (status int, page string) {
	v.t.Helper()
	method := http.MethodPost
	if form == nil {
		method = http.MethodGet
	}
	r, err := http.NewRequest(method, v.address+query, strings.NewReader(form.Encode()))
	testkit.Must(v.t, err)
	r.SetBasicAuth(v.user, v.password)
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := http.DefaultClient.Do(r)
	testkit.Must(v.t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	testkit.Must(v.t, err)
	return resp.StatusCode, html.UnescapeString(string(body))
}

// press uses a button on a signature request's page, and gives the number as the demo advises.
func (v visitor) press(token, button string) {
	v.t.Helper()
	_, page := v.open("?q="+token, nil)
	address := "?page=" + button + "&token=" + token
	testkit.Contains(v.t, page, `"`+address+`"`)
	form := url.Values{"confirmed": {"yes"}}
	if button != "retry" && button != "sync" { // The others ask for confirmation.
		_, page := v.open(address, nil)
		address = regexp.MustCompile(`method="post" action="([^"]+)"`).FindStringSubmatch(page)[1]
		form.Set("number", strings.TrimPrefix(regexp.MustCompile(`order-\d+`).FindString(page), "order-"))
	}
	status, _ := v.open(address, form)
	testkit.Equal(v.t, status, http.StatusOK)
}

func TestDemoHasEveryKindOfProblemAndTheConsoleCuresEach(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	env := map[string]string{"ADDR": "127.0.0.1:0", "DATABASE_URL": "the demo must not use this"}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	out, stopped := new(testkit.Buffer), make(chan error, 1)
	go func() { stopped <- run(ctx, func(name string) string { return env[name] }, terminal{out: out}, nil) }()
	testkit.Eventually(t, 5*time.Minute, "the demo to start", func() bool { return out.String() != "" || len(stopped) > 0 })
	login := regexp.MustCompile(`Console: +(\S+)\s+User: +(\S+)\s+Password: +(\S+)`).FindStringSubmatch(out.String())
	if login == nil {
		stop()
		t.Fatalf("the demo printed %q, and ended with %v", out, <-stopped)
	}

	status, _ := visitor{t, login[1], login[2], "a wrong password"}.open("", nil)
	testkit.Equal(t, status, http.StatusUnauthorized)
	support := visitor{t, login[1], login[2], login[3]}
	_, overview := support.open("", nil)
	for _, kind := range inbox.ProblemKinds() {
		testkit.Contains(t, overview, `id="`+string(kind)+`"`)
	}

	// This second replica only reads.
	folders, err := filepath.Glob(filepath.Join(temporary, "sonarsign-demo-*"))
	testkit.Must(t, err)
	replica, err := newService(ctx, config{baseURL: login[1], apiKey: "unused", dataDir: folders[0]})
	testkit.Must(t, err)
	buttons := map[inbox.ProblemKind]string{
		inbox.ProblemImported: "release", inbox.ProblemSameExternalID: "done", inbox.ProblemStray: "track", inbox.ProblemUnconfirmable: "sync",
		inbox.ProblemNotFound: "correct", inbox.ProblemWrongRecord: "correct", inbox.ProblemUnnumbered: "correct",
	}
	for p, err := range replica.inbox.Problems(ctx) {
		testkit.Must(t, err)
		if !p.NextTry.IsZero() && time.Until(p.NextTry) < 45*time.Minute {
			t.Errorf("%s would cure itself in %v, before a visitor can", p.Kind, time.Until(p.NextTry))
		}
		support.press(p.Token, cmp.Or(buttons[p.Kind], "retry"))
	}
	testkit.Eventually(t, time.Minute, "all to be well", func() bool {
		health, err := replica.inbox.Health(ctx)
		return err == nil && health.Err() == nil
	})

	testkit.Must(t, replica.db.Close())
	stop()
	testkit.Must(t, <-stopped)
	_, err = os.Stat(folders[0])
	testkit.ErrorIs(t, err, os.ErrNotExist)
}

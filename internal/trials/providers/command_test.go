package providers_test

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/webhook"
)

// TestTheCommand builds the command once for all that need it.
func TestTheCommand(t *testing.T) {
	path := rig.Build(t, "sonarview/cmd/sonarview")
	for name, test := range map[string]func(*testing.T, provider, string){
		"every subcommand needs only a profile": testSubcommands,
		"check leads to the profile":            testFollowingCheck,
		"no missing line passes in silence":     testMissingLines,
	} {
		for _, p := range providers {
			t.Run(name+"/"+p.name, func(t *testing.T) {
				t.Parallel()
				test(t, p, path)
			})
		}
	}
}

// terminal runs the built command against a provider.
type terminal struct {
	*backend
	command, profile string
	env              []string // over the provider's
}

func (term terminal) prepare(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), term.command, args...)
	home := t.TempDir()
	cmd.Env = []string{"SONARVIEW_BASE_URL=" + term.url, "SONARVIEW_API_KEY=" + apiKey, "SONARVIEW_PROFILE=" + term.profile, "HOME=" + home}
	cmd.Env = append(cmd.Env, term.env...)
	return cmd
}

// run returns the output of a command that must succeed.
func (term terminal) run(t *testing.T, args ...string) string {
	t.Helper()
	out, err := term.prepare(t, args...).CombinedOutput()
	if err != nil {
		t.Errorf("sonarview %q: %v\n%s", args, err, out)
	}
	return string(out)
}

// ref is how a user of this provider names a signature request.
func (p provider) ref(e envelope) string {
	if p.name == tokenKeyed.name {
		return e.token
	}
	return strconv.Itoa(e.number)
}

var listeningOn = regexp.MustCompile(`127\.0\.0\.1:\d+`)

// check runs check -listen on a signature request in each state. Whatever the
// profile, it must keep private values private, and use up no real event.
func (term terminal) check(t *testing.T, ref func(envelope) string) (output string, passed bool) {
	t.Helper()
	args := []string{"check", "-listen", "127.0.0.1:0", "-wait", "6s"}
	for _, e := range envelopes {
		args = append(args, ref(e))
	}
	cmd := term.prepare(t, args...)
	var stdout, stderr strings.Builder
	cmd.Stdout = &stdout
	pipe, err := cmd.StderrPipe()
	testkit.Must(t, err)
	address := make(chan string, 1)
	term.setEndpoint(sync.OnceValue(func() string { return "http://" + <-address + "/hooks/sign" }))
	testkit.Must(t, cmd.Start())
	lines := bufio.NewScanner(pipe)
	if lines.Scan() {
		address <- listeningOn.FindString(lines.Text())
		fmt.Fprintln(&stderr, lines.Text())
	}
	close(address)
	for lines.Scan() {
		fmt.Fprintln(&stderr, lines.Text())
	}
	passed, output = cmd.Wait() == nil, stdout.String()+stderr.String()

	resent, answers := term.sent()
	if len(resent) > 1 || len(resent) == 1 && resent[0] != completed.number {
		t.Errorf("check resent %v, want at most the first signature request", resent)
	}
	for _, answer := range answers {
		if answer != 503 {
			t.Errorf("check answered a delivery with %d, want 503", answer)
		}
	}
	testkit.Omits(t, output, "PRIVATE", "whk_", "whsec_", "@example.com", "Maria", "Azul", "pedido-4", "+55", "123.456", "producao", nestAccount, term.sibling+`"`)
	for _, k := range term.allKeys() {
		testkit.Omits(t, output, laravelSecret(k))
	}
	return output, passed
}

func testSubcommands(t *testing.T, p provider, command string) {
	term := terminal{backend: p.start(t), command: command, profile: p.profilePath()}
	id := p.ref(completed)
	s := useLibrary(t, term.backend, term.profile)
	received := make(chan events.Event, 8)
	endpoint := testkit.Serve(t, s.verifier.Handler(webhook.ReceiverFunc(func(_ context.Context, e events.Event) error {
		received <- e
		return nil
	})).ServeHTTP)

	t.Run("check", func(t *testing.T) {
		output, passed := term.check(t, p.ref)
		if !passed {
			t.Errorf("check failed:\n%s", output)
		}
		testkit.Contains(t, output, "its origin is proven", "Fail: 0. Missing: 0. Warnings: 1.", "WARNING    Word for each meaning") // None is a draft.
		term.run(t, "check", strconv.Itoa(completed.number))
	})
	t.Run("status", func(t *testing.T) {
		testkit.Contains(t, term.run(t, "status", "-json", id), `"status":"completed"`, completed.token, completed.externalID, p.ours)
	})
	t.Run("trigger", func(t *testing.T) {
		term.run(t, "trigger", "-id", id, "-key-id", term.addKey(p.ours).id, "completed", endpoint)
		if len(received) != 1 {
			t.Fatalf("the service got %d events, want 1", len(received))
		}
		testkit.Must(t, (<-received).Common().CheckOrganization(p.ours))
		term.run(t, "trigger", "-forged", "completed", endpoint)
	})
	t.Run("resend", func(t *testing.T) {
		term.setEndpoint(func() string { return endpoint })
		term.run(t, "resend", id)
		resent, _ := term.sent()
		testkit.Equal(t, resent, []int{completed.number})
		testkit.Equal(t, len(received), len(p.resends))
	})
	t.Run("download", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "signed.pdf")
		term.run(t, "download", id, path)
		got, err := os.ReadFile(path)
		testkit.Must(t, err)
		testkit.Equal(t, got, pdf(signedName(completed)))
	})
	t.Run("verify", func(t *testing.T) {
		k := term.addKey(p.ours)
		body, path := term.payload("doc_completed", completed, p.ours, k), filepath.Join(t.TempDir(), "body.json")
		testkit.Must(t, os.WriteFile(path, body, 0o600))
		testkit.Contains(t, term.run(t, "verify", "-signature", term.header(k, body), path), fmt.Sprintf("proven to be signed by organization %q", p.ours))
	})
	t.Run("sandbox", term.testSandbox)
}

// testSandbox starts the fake provider with the profile, which must then fit it too.
func (term terminal) testSandbox(t *testing.T) {
	endpoint := testkit.Serve(t, func(http.ResponseWriter, *http.Request) {})
	sandbox := term.prepare(t, "sandbox", "-addr", "127.0.0.1:0", "-to", endpoint, "-scope", "organization", "-state", filepath.Join(t.TempDir(), "state.json"))
	pipe, err := sandbox.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, sandbox.Start())
	t.Cleanup(func() { _ = sandbox.Wait() }) // The test's context has killed it.
	line, err := bufio.NewReader(pipe).ReadString('\n')
	testkit.Must(t, err)

	term.env = strings.Fields(line)[1:3]
	number, _, _ := strings.Cut(term.run(t, "sandbox", "create", "pedido-99"), " ")
	term.run(t, "sandbox", "complete", number)
	testkit.Contains(t, term.run(t, "status", "-json", number), `"status":"completed"`, "pedido-99")
	term.run(t, "check", number)
}

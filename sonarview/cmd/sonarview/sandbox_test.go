package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/webhook"
)

// runningSandbox is a sandbox and a shell that has run its export line.
type runningSandbox struct {
	shell
	log  *testkit.Buffer
	stop func()
}

func startSandbox(t *testing.T, flags ...string) runningSandbox {
	t.Helper()
	var stdout testkit.Buffer
	s := runningSandbox{log: new(testkit.Buffer)}
	ctx, cancel := context.WithCancel(t.Context())
	exit := make(chan int, 1)
	go func() {
		exit <- shell{}.app(&stdout, s.log).main(ctx, append([]string{"sandbox", "-addr", "127.0.0.1:0"}, flags...))
	}()
	s.stop = sync.OnceFunc(func() {
		cancel()
		testkit.Equal(t, <-exit, 0)
	})
	t.Cleanup(s.stop)
	testkit.Eventually(t, time.Minute, "the export line", func() bool { return stdout.String() != "" || len(exit) > 0 })

	if _, err := fmt.Sscanf(stdout.String(), "export SONARVIEW_BASE_URL=%s SONARVIEW_API_KEY=%s", &s.baseURL, &s.apiKey); err != nil {
		t.Fatalf("no export line: %v\n%s", err, s.log)
	}
	_, path, _ := strings.Cut(stdout.String(), "SONARVIEW_PROFILE=")
	s.profile = strings.Trim(path, "'\n")
	return s
}

func (s runningSandbox) create(t *testing.T, args ...string) (number, token string) {
	t.Helper()
	stdout, _ := s.run(t, 0, append([]string{"sandbox", "create"}, args...)...)
	_, err := fmt.Sscanln(stdout, &number, &token)
	testkit.Must(t, err)
	return number, token
}

func (s shell) account() *account { return &account{app: s.app(nil, nil)} }

func (s runningSandbox) client(t *testing.T) *sonarview.Client {
	t.Helper()
	client, err := s.account().client()
	testkit.Must(t, err)
	return client
}

// startSandboxAndService returns a sandbox, and the events that it delivers.
func startSandboxAndService(t *testing.T, flags ...string) (runningSandbox, chan events.Event) {
	t.Helper()
	var client atomic.Pointer[sonarview.Client]
	url, got := newReceiver(t, webhook.NewSecretCache(func(ctx context.Context) ([]webhook.Secret, error) { return client.Load().Secrets(ctx) }, nil))
	s := startSandbox(t, append(flags, "-to", url)...)
	client.Store(s.client(t))
	return s, got
}

func answerWith(t *testing.T, status int) string {
	t.Helper()
	return testkit.Serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
}

func TestSandboxStartsWithMissedEvents(t *testing.T) {
	s, got := startSandboxAndService(t)
	testkit.Equal(t, len(got), 0)
	s.run(t, 0, "check", "1")
	s.run(t, 0, "resend", "1")
	testkit.Equal(t, len(got), 2)
	testkit.Contains(t, s.log, "request 1: doc_completed was answered with 200")
	testkit.Omits(t, s.log, "no answer")
}

func TestSandboxActionsUnderAProfile(t *testing.T) {
	s, got := startSandboxAndService(t, "-profile", tempFile(t, acmeProfile), "-scope", "organization")

	number, token := s.create(t, "pedido 42")
	testkit.Equal(t, number, "6")
	stdout, _ := s.run(t, 0, "sandbox", "complete", token)
	testkit.Contains(t, stdout, "doc_completed was answered with 200")
	testkit.Equal(t, next(t, got).Common().Type, events.TypeDocSigned)
	completion := next(t, got).Common()
	testkit.Equal(t, completion.Token, token)
	testkit.Equal(t, completion.ExternalID, "pedido 42")
	testkit.Must(t, completion.CheckOrganization("acme"))
	_, stderr := s.run(t, 1, "sandbox", "cancel", number)
	testkit.Contains(t, stderr, "already completed")

	number, _ = s.create(t, "pedido-43", "-signer", "Inês Souza <ines@example.com>", "-signer", "bia@example.com")
	s.run(t, 0, "sandbox", "view", number)
	testkit.Equal(t, next(t, got).(*events.DocViewed).Signer.Name, "Inês Souza")
	s.run(t, 0, "sandbox", "refuse", number, "-signer", "BIA@example.com", "-reason", "Valor errado")
	refusal := next(t, got).(*events.DocRefused)
	testkit.Equal(t, refusal.Signer.Email, "bia@example.com")
	testkit.Equal(t, refusal.Reason, "Valor errado")
	_, stderr = s.run(t, 1, "sandbox", "view", number, "-signer", "bia@example.com")
	testkit.Contains(t, stderr, "still to sign")
	s.run(t, 0, "sandbox", "cancel", number)
	testkit.Equal(t, next(t, got).Common().Type, events.TypeDocCanceled)

	number, _ = s.create(t, "pedido-44")
	s.run(t, 0, "sandbox", "expire", number)
	testkit.Equal(t, next(t, got).Common().Type, events.TypeDocExpired)

	number, _ = s.create(t, "pedido-44", "-organization", "sister")
	stdout, _ = s.run(t, 0, "status", "-json", number)
	testkit.Contains(t, stdout, `"organization_id":"sister"`)

	stdout, _ = s.run(t, 0, "sandbox", "list")
	testkit.Equal(t, strings.Count(stdout, "\n"), 9)
	testkit.Contains(t, stdout, "6  "+token+"  completed", "pedido-43  (refused)")
	_, stderr = s.run(t, 1, "sandbox", "expire", "99")
	testkit.Contains(t, stderr, "no such signature request")
}

func TestSandboxSurvivesARestart(t *testing.T) {
	state := filepath.Join(t.TempDir(), "new folder", "sandbox.json")
	first := startSandbox(t, "-state", state, "-to", answerWith(t, 503))
	keys, err := first.client(t).Secrets(t.Context())
	testkit.Must(t, err)
	number, token := first.create(t, "order-42")
	stdout, _ := first.run(t, 0, "sandbox", "view", number)
	testkit.Contains(t, stdout, "503", "tries again")
	atCrash, err := os.ReadFile(state)
	testkit.Must(t, err)
	first.stop()

	for name, path := range map[string]string{"after a stop": state, "after a crash": tempFile(t, string(atCrash))} {
		t.Run(name, func(t *testing.T) {
			url, got := newReceiver(t, webhook.StaticSecrets(keys...))
			again := startSandbox(t, "-state", path, "-to", url)
			stdout, _ := again.run(t, 0, "status", number)
			testkit.Contains(t, stdout, "in_progress")
			again.run(t, 0, "sandbox", "complete", number)
			testkit.Equal(t, next(t, got).Common().Token, token)
		})
	}

	afresh := startSandbox(t, "-state", state, "-fresh", "-to", answerWith(t, 200))
	afresh.run(t, 1, "status", number)
	newKeys, err := afresh.client(t).Secrets(t.Context())
	testkit.Must(t, err)
	testkit.Omits(t, newKeys, keys[0].KeyID)
}

func TestSandboxIsKeptInTheUsersFolderByDefault(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(name, home)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	testkit.Must(t, free.Close())
	flags := []string{"-addr", free.Addr().String(), "-to", answerWith(t, 200)}

	first := startSandbox(t, flags...)
	testkit.Contains(t, first.log, "saved in "+home)
	number, token := first.create(t, "order-42")
	first.stop()
	stdout, _ := startSandbox(t, flags...).run(t, 0, "status", number)
	testkit.Contains(t, stdout, token)
}

func TestSandboxLeavesOtherFilesAlone(t *testing.T) {
	path := tempFile(t, acmeProfile)
	_, stderr := shell{}.run(t, 2, "sandbox", "-addr", "127.0.0.1:0", "-state", path)
	testkit.Contains(t, stderr, "not a saved state", "-fresh")
	content, err := os.ReadFile(path)
	testkit.Must(t, err)
	testkit.Equal(t, string(content), acmeProfile)

	_, stderr = shell{}.run(t, 2, "sandbox", "-addr", "127.0.0.1:0", "-fresh", "-state", t.TempDir())
	testkit.Contains(t, stderr, "not an ordinary file")
}

func TestActionsCannotReachAnAccount(t *testing.T) {
	// This stands for an account behind a tunnel, which looks like loopback.
	var heard testkit.Buffer
	tunnel := testkit.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(&heard, r.URL.Path, r.Header)
		fmt.Fprint(w, "{}")
	})
	_, stderr := shell{baseURL: tunnel, apiKey: "PRIVATE"}.run(t, 1, "sandbox", "cancel", "1")
	testkit.Contains(t, stderr, "is not a sandbox")
	testkit.Contains(t, &heard, controlPath)
	testkit.Omits(t, &heard, "PRIVATE", "/v1/")

	for _, base := range []string{"https://api.example.invalid", "http://localhost.example.invalid", "https://127.0.0.1", "api"} {
		t.Run(base, func(t *testing.T) {
			_, err := (&sandboxFlags{account: shell{baseURL: base}.account()}).runningAddr()
			testkit.Contains(t, err, "never touches a real account")
		})
	}
}

func TestWebPagesCannotDriveTheSandbox(t *testing.T) {
	s := startSandbox(t, "-to", answerWith(t, 200))
	r, err := http.NewRequest("POST", s.baseURL+controlPath, strings.NewReader(`{"Action":"cancel","ID":2}`))
	testkit.Must(t, err)
	r.Header.Set("Sec-Fetch-Site", "cross-site")
	resp, err := http.DefaultClient.Do(r)
	testkit.Must(t, err)
	defer resp.Body.Close()
	testkit.Equal(t, resp.StatusCode, 403)
}

package main

import (
	"encoding/base64"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
)

const acmeProfile = `{
	"auth": {"header": "X-Chave", "scheme": "Chave"},
	"organization": "acme",
	"routes": {"secrets": "/segredos", "status": "/docs/{id}", "status_by_token": "/docs/{token}", "signed_file": "/docs/{id}/pdf"},
	"secrets": {"list": "dados", "encoding": "base64", "scope": "alcance", "organization": "-"},
	"status": {"id": "numero", "status": "situacao"},
	"resend": {"number": "numero"},
	"event": {"organization": "empresa.id"},
	"words": {"scopes": {"EMPRESA": "organization"}, "statuses": {"assinado": "completed"}}
}`

func tempFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.json")
	testkit.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// newProviderOf has one completed signature request, whose token it returns.
func newProviderOf(t *testing.T, profile string) (*sonarviewtest.Server, shell, string) {
	t.Helper()
	opts, err := sonarview.ParseProfile([]byte(profile))
	testkit.Must(t, err)
	p := sonarviewtest.NewServer(&sonarviewtest.Options{Profile: opts, APIKey: "PRIVATE-key", Scope: events.ScopeOrganization})
	t.Cleanup(p.Close)
	r := p.Create(sonarviewtest.Document{ExternalID: "pedido-1"})
	testkit.Must(t, p.Complete(r.ID))
	return p, shell{baseURL: p.URL, apiKey: p.APIKey, profile: tempFile(t, profile)}, r.Token
}

func TestFlagsWinOverTheProfile(t *testing.T) {
	p, sh, _ := newProviderOf(t, `{"auth": {"header": "X-Key"}, "routes": {"secrets": "/a", "status": "/b/{id}", "signed_file": "/c/{id}"}}`)
	right := sh.profile
	sh.profile = tempFile(t, acmeProfile)
	sh.run(t, 1, "status", "1")
	sh.run(t, 0, "status", "-profile", right, "1")

	sh.profile = tempFile(t, `{"auth": {"scheme": "Token"}, "routes": {"secrets": "/x", "status": "/y/{id}", "signed_file": "/z/{id}"}}`)
	url, _ := newReceiver(t, webhook.StaticSecrets(p.Key("")))
	sh.run(t, 0, "trigger", "-auth-header", "X-Key", "-secrets-route", "/a", "-status-route", "/b/{id}", "-id", "1", "completed", url)
	sh.run(t, 0, "download", "-auth-header", "X-Key", "-file-route", "/c/{id}", "1", tempFile(t, ""))
}

func TestEverySubcommandReportsABadProfile(t *testing.T) {
	_, sh := newProvider(t)
	for _, line := range []string{"check", "status 1", "resend 1", "download 1 f", "verify -signature x f", "trigger completed " + sh.baseURL, "sandbox -addr 127.0.0.1:0"} {
		t.Run(strings.Fields(line)[0], func(t *testing.T) {
			sh.profile = tempFile(t, `{"rutes": {}, "secrets": {"encoding": "rot13"}}`)
			_, stderr := sh.run(t, 2, strings.Fields(line)...)
			testkit.Contains(t, stderr, sh.profile, `"rutes"`, `"secrets.encoding"`)
			testkit.Omits(t, stderr, `\u000a`)

			_, stderr = sh.run(t, 2, append(strings.Fields(line), "-profile", filepath.Join(t.TempDir(), "none.json"))...)
			testkit.Contains(t, stderr, "cannot read the profile", "none.json")
		})
	}
}

func TestTokensStandForNumbers(t *testing.T) {
	p, sh, token := newProviderOf(t, acmeProfile)
	stdout, _ := sh.run(t, 0, "status", strings.ToUpper(token))
	testkit.Contains(t, stdout, "1: completed, token "+token)

	sh.stdin = "cliente;token\nAna;" + token
	stdout, _ = sh.run(t, 0, "resend", "-json", "-column", "token")
	testkit.Equal(t, stdout, `{"id":1,"token":"`+token+`","accepted":true}`+"\n")
	testkit.Equal(t, len(p.Attempts()), 4)

	path := tempFile(t, "older")
	sh.run(t, 0, "download", token, path)
	sh.run(t, 1, "download", "2", path)
	pdf, err := os.ReadFile(path)
	testkit.Must(t, err)
	testkit.Equal(t, pdf, p.PDF(1))
}

func TestTokensThatCannotBeUsedNameTheProfileKey(t *testing.T) {
	_, sh, token := newProviderOf(t, "{}")
	_, stderr := sh.run(t, 1, "status", token)
	testkit.Contains(t, stderr, token+": ", "routes.status_by_token")

	_, sh, token = newProviderOf(t, `{"routes": {"status_by_token": "/t/{token}"}, "status": {"id": "-"}}`)
	stdout, _ := sh.run(t, 0, "status", token)
	testkit.Contains(t, stdout, token+": completed")
	_, stderr = sh.run(t, 1, "resend", token)
	testkit.Contains(t, stderr, "status.id")
}

func TestVerifyAppliesTheProfileAndNamesItsKeys(t *testing.T) {
	p, sh, _ := newProviderOf(t, acmeProfile)
	delivery := p.Attempts()[1]
	sh.stdin = string(delivery.Body)
	encoded := base64.StdEncoding.EncodeToString([]byte(p.Key("").Reveal()))

	for name, c := range map[string]struct {
		without, secret string
		exit            int
		want            string
	}{
		"the whole profile":  {"", "", 0, `proven to be signed by organization "acme"`},
		"offline":            {"", encoded, 0, `names organization "acme"`},
		"a secret not coded": {"", "PRIVATE!", 2, "secrets.encoding"},
		"no encoding":        {`"encoding": "base64",`, "", 1, `secrets.encoding to "base64"`},
		"no scope field":     {`"scope": "alcance",`, "", 0, "secrets.scope"},
		"no scope words":     {`"EMPRESA": "organization"`, "", 0, "words.scopes"},
		"no organization":    {`"organization": "acme",`, "", 0, "secrets.organization and organization"},
		"no owner field":     {`"organization": "empresa.id"`, "", 0, "event.organization"},
	} {
		t.Run(name, func(t *testing.T) {
			sh.profile, sh.secret = tempFile(t, strings.Replace(acmeProfile, c.without, "", 1)), c.secret
			stdout, stderr := sh.run(t, c.exit, "verify", "-signature", delivery.Signature, "-")
			testkit.Contains(t, stdout+stderr, c.want)
		})
	}
}

func TestTriggerAppliesTheProfile(t *testing.T) {
	p, sh, token := newProviderOf(t, acmeProfile)
	bodies := make(chan string, 2)
	verifier := webhook.NewVerifier(webhook.StaticSecrets(p.Key("")), &webhook.Options{Logger: testkit.Quiet})
	url := testkit.Serve(t, verifier.Middleware(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // A cut body fails the comparison.
		bodies <- string(body)
	})).ServeHTTP)

	sh.run(t, 0, "trigger", "-id", token, "completed", url)
	sh.secret = base64.StdEncoding.EncodeToString([]byte(p.Key("").Reveal()))
	sh.run(t, 0, "trigger", "-key-id", p.Key("").KeyID, "completed", url)
	close(bodies)
	testkit.Contains(t, <-bodies, `"empresa":{"id":"acme"}`, `"signed_scope":"EMPRESA"`, token)
	testkit.Contains(t, <-bodies, `"empresa":{"id":"acme"}`)

	remote := new(recorder)
	sh.transport = remote
	_, stderr := sh.run(t, 2, "trigger", "-test-secret", "completed", "https://shop.example.invalid/hooks")
	testkit.Contains(t, stderr, "real secrets")
	testkit.Equal(t, remote.requests, 0)
}

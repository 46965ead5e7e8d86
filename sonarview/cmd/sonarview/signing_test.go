package main

import (
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

func TestVerify(t *testing.T) {
	p, sh := newProvider(t)
	testkit.Must(t, p.Refuse(2, 0, hostileText))
	delivery := p.Attempts()[2]
	path := filepath.Join(t.TempDir(), "body.json")
	testkit.Must(t, os.WriteFile(path, delivery.Body, 0o600))
	secret := p.Key("").Reveal()

	stdout, _ := sh.run(t, 0, "verify", "-signature", "x-sonar-signature: "+delivery.Signature, path)
	testkit.Contains(t, stdout, "doc_refused", "Refused by a@example.com", `proven to be signed by organization "org-1"`)
	offline, _ := shell{secret: secret + "\r"}.run(t, 0, "verify", path, "-signature", delivery.Signature)
	testkit.Contains(t, offline, "unproven", "does not say who holds the key")
	testkit.Omits(t, stdout+offline, secret)

	other := `{"event_type":"doc_completed","token":"t","organization_id":"org-2"}`
	for cause, c := range map[string]struct{ secret, body, header string }{
		"does not match":               {"", "{}", delivery.Signature},
		"final newline":                {"", "\uFEFF" + string(delivery.Body) + "\r\n", delivery.Signature},
		`secrets.encoding to "base64"`: {base64.StdEncoding.EncodeToString([]byte(secret)), string(delivery.Body), delivery.Signature},
		"not in the secrets":           {"", "{}", webhooktest.Sign(webhook.NewSecret("k9", "x"), nil)},
		"no sha256":                    {"", "{}", "keyId=k"},
		"no event_type":                {"", "{}", webhooktest.Sign(p.Key(""), []byte("{}"))},
		"wrong organization":           {"", other, webhooktest.Sign(p.Key(""), []byte(other))},
		"over the limit":               {"", string(make([]byte, 1<<20+1)), delivery.Signature},
	} {
		t.Run(cause, func(t *testing.T) {
			sh.secret, sh.stdin = c.secret, c.body
			stdout, stderr := sh.run(t, 1, "verify", "-signature", c.header, "-")
			testkit.Equal(t, stdout, "")
			testkit.Contains(t, stderr, cause)
			testkit.Omits(t, stderr, secret)
		})
	}
}

func TestTrigger(t *testing.T) {
	p, sh := newProvider(t)
	url, got := newReceiver(t, webhook.StaticSecrets(p.Key(""), webhook.NewSecret("mine", "PRIVATE")))
	for _, name := range events.Types() {
		t.Run(string(name), func(t *testing.T) {
			stdout, _ := sh.run(t, 0, "trigger", string(name), url)
			testkit.Contains(t, stdout, "delivered")
			testkit.Equal(t, next(t, got).Common().Type, name)
		})
	}
	sh.run(t, 0, "trigger", "Completed", url, "-id", "#1")
	e := next(t, got).Common()
	testkit.Equal(t, e.ExternalID, "order-1")
	testkit.Must(t, e.CheckOrganization("org-1"))

	shell{secret: "PRIVATE"}.run(t, 0, "trigger", "-key-id", "mine", "-token", "t-9", "expired", url)
	testkit.Equal(t, next(t, got).Common().Token, "t-9")
	shell{}.run(t, 0, "trigger", "-forged", "completed", url)
	stdout, _ := sh.run(t, 0, "trigger", "-forged", "completed", url)
	testkit.Contains(t, stdout, p.Key("").KeyID, "refused the forgery")
	testkit.Equal(t, len(got), 0)
}

func TestTriggerExplainsTheAnswer(t *testing.T) {
	sh := shell{secret: "PRIVATE"}
	answering := func(status int) string {
		return testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if status == 0 {
				panic(http.ErrAbortHandler)
			}
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
		})) + "/?token=PRIVATE"
	}
	for status, meaning := range map[int]string{0: "no answer", 410: "stop at once", 503: "7 days", 404: "would retry", 307: "redirects", 401: "does not say"} {
		t.Run(meaning, func(t *testing.T) {
			_, stderr := sh.run(t, 1, "trigger", "completed", answering(status))
			testkit.Contains(t, stderr, meaning)
		})
	}
	_, stderr := sh.run(t, 1, "trigger", "-forged", "completed", answering(200))
	testkit.Contains(t, stderr, "ACCEPTED A FORGERY")

	_, stderr = sh.run(t, 1, "trigger", "-forged", "completed", testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(401)
	})))
	testkit.Contains(t, stderr, "log in")
}

// recorder stands for a remote endpoint, so that nothing leaves the process.
type recorder struct{ requests int }

func (r *recorder) RoundTrip(*http.Request) (*http.Response, error) {
	r.requests++
	return &http.Response{StatusCode: 200, Body: http.NoBody}, nil
}

func TestRealSecretsSignOnlyForLoopback(t *testing.T) {
	p, sh := newProvider(t)
	remote := new(recorder)
	sh.transport = remote
	const url = "https://localhost.example.invalid/hooks"
	for _, sh.secret = range []string{"", p.Key("").Reveal()} {
		for _, flag := range []string{"-test-secret", "-test-secret=false"} {
			_, stderr := sh.run(t, 2, "trigger", flag, "completed", url)
			testkit.Contains(t, stderr, "loopback")
		}
	}
	testkit.Equal(t, remote.requests, 0)

	sh.secret = "PRIVATE staging secret"
	sh.run(t, 2, "trigger", "completed", url)
	sh.run(t, 0, "trigger", "-test-secret", "completed", url)
	testkit.Equal(t, remote.requests, 1)
}

func TestVerifySaysThatAKeyMayBeRetired(t *testing.T) {
	_, sh := newProvider(t)
	sh.stdin = "{}"
	_, stderr := sh.run(t, 1, "verify", "-signature", webhooktest.Sign(webhook.NewSecret("old", "x"), []byte("{}")), "-")
	testkit.Contains(t, stderr, "API key", "retired", "SONARVIEW_WEBHOOK_SECRET")
}

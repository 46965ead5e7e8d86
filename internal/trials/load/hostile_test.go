//go:build !race

// The race detector changes what is allocated, so `make test` runs this without it.

package load_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

// Each case must end within the time cap, and allocate less than the memory cap
// in all, the sender's share included.
const (
	timeCap   = 20 * time.Second
	memoryCap = 48 << 20
)

func TestHostileInputIsBounded(t *testing.T) {
	key := webhook.NewSecret("k", "secret")
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.Copy(w, testkit.Endless(' ')) }))
	defer api.Close()
	client, err := sonarview.NewClient(api.URL, "key", nil)
	testkit.Must(t, err)

	head := func(signature, framing string) string {
		return fmt.Sprintf("POST / HTTP/1.1\r\nHost: x\r\nX-Sonar-Signature: %s\r\n%s\r\n\r\n", signature, framing)
	}
	signed := func(body string) io.Reader {
		return strings.NewReader(head(webhooktest.Sign(key, []byte(body)), fmt.Sprint("Content-Length: ", len(body))) + body)
	}
	claiming := func(framing string, rest io.Reader) io.Reader {
		return io.MultiReader(strings.NewReader(head(webhooktest.Sign(key, nil), framing)), rest)
	}
	static := webhook.StaticSecrets(key)
	const event = `{"event_type":"doc_completed","token":"t",`

	for _, c := range []struct {
		name    string
		store   webhook.SecretStore
		request io.Reader
		status  int
		cause   string
	}{
		{"brackets", static, signed(strings.Repeat("[", 1<<20)), 503, "not a JSON object"},
		{"nested brackets", static, signed(event + `"a":` + strings.Repeat("[", 1<<20-64)), 503, "depth"},
		{"empty signers", static, signed(event + `"signers":[` + strings.Repeat("{},", 1<<20/3-64) + "{}]}"), 503, "10000 signers"},
		{"lone surrogates", static, signed(event + `"signed_file":"` + strings.Repeat(`\ud800`, 1<<20/6-64) + `"}`), 200, ""},
		{"huge header", static, strings.NewReader(head(strings.Repeat("a=b,", 250_000), "Content-Length: 0")), 401, "over 4096 bytes"},
		{"length over the limit", static, claiming("Content-Length: 9999999999", strings.NewReader("{")), 413, "over the limit"},
		{"length never met", static, claiming("Content-Length: 1000000", strings.NewReader("{")), 503, "did not arrive whole"},
		{"endless body", static, claiming("Transfer-Encoding: chunked", io.MultiReader(strings.NewReader("7fffffffffff\r\n"), testkit.Endless(' '))), 413, "over the limit"},
		{"endless API reply", webhook.NewSecretCache(client.Secrets, &webhook.CacheOptions{Logger: testkit.Quiet}), signed("{}"), 503, "8 MiB"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var log testkit.Buffer
			service := httptest.NewServer(webhook.NewVerifier(c.store, &webhook.Options{Logger: log.Logger()}).Handler(new(webhook.Router)))
			defer service.Close()
			conn, err := net.Dial("tcp", service.Listener.Addr().String())
			testkit.Must(t, err)
			defer conn.Close()
			start := time.Now()
			testkit.Must(t, conn.SetDeadline(start.Add(timeCap)))

			used := testkit.Allocated(func() {
				go func() { _, _ = io.Copy(conn, c.request) }()
				resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
				testkit.Must(t, err)
				defer resp.Body.Close()
				testkit.Equal(t, resp.StatusCode, c.status)
			})
			t.Logf("%v, %.1f MB allocated", time.Since(start).Round(time.Millisecond), float64(used)/1e6)
			testkit.Contains(t, &log, c.cause)
			if used > memoryCap || len(log.String()) > 500 {
				t.Errorf("allocated %d bytes and logged %d", used, len(log.String()))
			}
		})
	}
}

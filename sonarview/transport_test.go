package sonarview

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/internal/testkit"
)

// flakyListener can silence the connections that it has, while new ones work.
type flakyListener struct {
	net.Listener
	accepted, silenced atomic.Int32
}

type flakyConn struct {
	net.Conn
	silent func() bool
}

func (l *flakyListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	number := l.accepted.Add(1)
	return flakyConn{conn, func() bool { return number <= l.silenced.Load() }}, err
}

func (c flakyConn) Write(p []byte) (int, error) {
	if c.silent() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

// This test is inside the package because the client's own pools have to trust the
// test server's certificate.
func TestACallOutlivesADeadHTTP2Connection(t *testing.T) {
	for name, use := range map[string]func(t *testing.T, c *Client, url string) error{
		"API":  func(t *testing.T, c *Client, _ string) error { return c.Resend(t.Context(), 1) },
		"link": func(t *testing.T, c *Client, url string) error { return c.Download(t.Context(), io.Discard, url, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				testkit.Equal(t, r.ProtoMajor, 2)
				_, _ = io.WriteString(w, "%PDF-1.7\n%%EOF")
			}))
			listener := &flakyListener{Listener: server.Listener}
			server.Listener, server.EnableHTTP2 = listener, true
			server.StartTLS()
			defer server.Close()

			c, err := NewClient(server.URL, "key", &Options{Timeout: 9 * time.Second})
			testkit.Must(t, err)
			api := c.private().api.Transport.(guardedTransport).next
			links := c.private().eventLinks.Transport.(stallTransport).next.(guardedTransport).next.(linkTransport).direct
			for _, pool := range []http.RoundTripper{api, links} {
				pool.(*http.Transport).TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
			}

			testkit.Must(t, use(t, c, server.URL))
			listener.silenced.Store(listener.accepted.Load())
			testkit.Must(t, use(t, c, server.URL))
		})
	}
}

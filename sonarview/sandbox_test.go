package sonarview_test

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
)

// serveBeyondLoopback returns a URL that the client does not count as loopback,
// though the system connects to this machine.
func serveBeyondLoopback(t *testing.T, h http.HandlerFunc) string {
	t.Helper()
	return strings.Replace(testkit.Serve(t, h), "127.0.0.1", "0.0.0.0", 1)
}

func TestOnlyTheSandboxsKeyTravelsInTheClear(t *testing.T) {
	authorize := &sonarview.Options{Authorize: func(*http.Request) error { return nil }}
	for name, c := range map[string]struct {
		base, key string
		opts      *sonarview.Options
		accepted  bool
	}{
		"the public key":      {"http://sandbox:7780", "sandbox", nil, true},
		"with space":          {"http://sandbox:7780", " sandbox\n", nil, true},
		"a real key":          {"http://sandbox:7780", apiKey, nil, false},
		"a key that is alike": {"http://sandbox:7780", "sandbox-" + apiKey, nil, false},
		"with Authorize":      {"http://sandbox:7780", "sandbox", authorize, false},
		"another scheme":      {"ftp://sandbox:7780", "sandbox", nil, false},
		"with a password":     {"http://ana:PRIVATE@sandbox:7780", "sandbox", nil, false},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := sonarview.NewClient(c.base, c.key, c.opts)
			testkit.Equal(t, err == nil, c.accepted)
			testkit.Omits(t, err, "PRIVATE")
		})
	}
}

func TestARemoteSandboxsRedirectIsNotFollowed(t *testing.T) {
	elsewhere := testkit.Serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	base := serveBeyondLoopback(t, func(w http.ResponseWriter, r *http.Request) {
		testkit.Equal(t, r.Header.Get("Authorization"), "Bearer sandbox")
		http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
	})
	c, err := sonarview.NewClient(base, "sandbox", nil)
	testkit.Must(t, err)

	err = c.Do(t.Context(), "POST", "/v1/documents", struct{}{}, nil)
	testkit.Equal(t, testkit.ErrorAs[*sonarview.APIError](t, err).StatusCode, 307)
}

func TestARemoteSandboxsLinksStayOnItsHostAndPort(t *testing.T) {
	otherPort := serveBeyondLoopback(t, func(http.ResponseWriter, *http.Request) { t.Error("another port was called") })
	base := serveBeyondLoopback(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/away" {
			http.Redirect(w, r, otherPort, http.StatusFound)
			return
		}
		text(pdf)(w, r)
	})
	c, err := sonarview.NewClient(base, "sandbox", nil)
	testkit.Must(t, err)
	var file bytes.Buffer
	testkit.Must(t, c.Download(t.Context(), &file, base+"/file", 0))
	testkit.Equal(t, file.String(), pdf)

	for name, link := range map[string]string{
		"another port":   otherPort,
		"another host":   strings.Replace(base, "0.0.0.0", "127.0.0.1", 1),
		"another scheme": strings.Replace(base, "http", "https", 1),
		"a user":         strings.Replace(base, "//", "//ana@", 1),
		"a redirect":     base + "/away",
	} {
		t.Run(name, func(t *testing.T) {
			testkit.ErrorIs(t, c.Download(t.Context(), io.Discard, link, 0), sonarview.ErrForbiddenLink)
		})
	}

	secure := strings.Replace(base, "http", "https", 1)
	withRealKey := newClient(t, secure, sonarview.Options{})
	testkit.ErrorIs(t, withRealKey.Download(t.Context(), io.Discard, secure+"/file", 0), sonarview.ErrForbiddenLink)
}

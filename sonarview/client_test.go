package sonarview_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/webhook"
)

const apiKey = "sk-live-PRIVATE"

// newClient has short waits between attempts, unless opts says otherwise.
func newClient(t *testing.T, url string, opts sonarview.Options) *sonarview.Client {
	t.Helper()
	if opts.MaxRetryWait == 0 {
		opts.MaxRetryWait = time.Millisecond
	}
	c, err := sonarview.NewClient(url, apiKey, &opts)
	testkit.Must(t, err)
	return c
}

func text(reply string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, reply) }
}

func answering(t *testing.T, reply string) *sonarview.Client {
	t.Helper()
	return newClient(t, testkit.Serve(t, text(reply)), sonarview.Options{})
}

func TestNewClientNamesTheFault(t *testing.T) {
	for _, c := range []struct{ url, key, cause string }{
		{"", "k", "base URL is empty"},
		{apiKey, "https://api.example.invalid", "https://host"},
		{"http://api.example.invalid", "k", "must be https"},
		{"http://localhost.example.invalid", "k", "must be https"},
		{"https://u:PRIVATE@api.example.invalid", "k", "no user"},
		{"https://api.example.invalid?key=PRIVATE", "k", "query"},
		{"https://api.example.invalid", " \n", "API key is empty"},
		{"https://api.example.invalid", "PRIVATE\nX: y", "line break"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			_, err := sonarview.NewClient(c.url, c.key, nil)
			testkit.Contains(t, err, c.cause)
			testkit.Omits(t, err, "PRIVATE")
		})
	}
	_, err := sonarview.NewClient("https://api.example.invalid", "k", &sonarview.Options{Routes: sonarview.Routes{Status: "/status"}})
	testkit.Contains(t, err, "{id}")
}

func TestWireFormat(t *testing.T) {
	var got testkit.Buffer
	url := testkit.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(&got, "%s %s %s %s\n", r.Method, r.URL, r.Header.Get("Authorization"), body)
		text("\uFEFF"+`{"secrets":[{"keyId":"a","secret":" s ","scope":"ORGANIZATION","organizationId":7},{"keyId":2,"secret":"","scope":{},"organizationId":[]}],
			"id":"42","token":"t","externalId":9,"status":"In_Progress","organizationId":null,"new":1,
			"signers":[{"name":"N","email":null,"status":"DECLINED"}]}`)(w, r)
	})
	c, err := sonarview.NewClient(" "+url+"/api/\n", apiKey+"\r\n", nil)
	testkit.Must(t, err)

	secrets, err := c.Secrets(t.Context())
	testkit.Must(t, err)
	first := webhook.NewSecret("a", " s ")
	first.Scope, first.Organization = events.ScopeOrganization, "7"
	testkit.Equal(t, secrets, []webhook.Secret{first, webhook.NewSecret("2", "")})

	request, err := c.Status(t.Context(), 42)
	testkit.Must(t, err)
	testkit.Equal(t, request, &sonarview.Request{ID: 42, Envelope: events.Envelope{
		Token: "t", ExternalID: "9", Status: events.StatusInProgress, Signers: []events.Signer{{Name: "N", Status: events.SignerDeclined}},
	}})

	testkit.Must(t, c.Resend(t.Context(), 42))
	testkit.Contains(t, c.Resend(t.Context(), 0), "not a signature request's number")
	testkit.Equal(t, got.String(), "GET /api/v1/webhook/secret Bearer "+apiKey+" \n"+
		"GET /api/v1/requests/42 Bearer "+apiKey+" \n"+
		"POST /api/v1/webhook/resend Bearer "+apiKey+` {"requestId":42}`+"\n")
}

func TestSettingsCopiedFromAnExampleWork(t *testing.T) {
	url := testkit.Serve(t, func(_ http.ResponseWriter, r *http.Request) {
		testkit.Equal(t, r.URL.Path, "/api/v1/webhook/resend")
		testkit.Equal(t, r.Header.Get("Authorization"), "Bearer "+apiKey)
	})
	c, err := sonarview.NewClient(url+"/api/v1/", "Bearer "+apiKey, nil)
	testkit.Must(t, err)
	testkit.Must(t, c.Resend(t.Context(), 1))
}

func TestDoNamesAFieldOfTheWrongType(t *testing.T) {
	var reply struct {
		Data struct {
			Name string `json:"name"`
		} `json:"data"`
	}
	err := answering(t, `{"data":{"name":987654321}}`).Do(t.Context(), "GET", "/x", nil, &reply)
	testkit.Equal(t, testkit.ErrorAs[*sonarview.ContractError](t, err).Field, "data.name")
	testkit.Omits(t, err, "987654321")
}

func TestRepliesThatDoNotFit(t *testing.T) {
	const secrets, status = "GET /v1/webhook/secret", "GET /v1/requests/42"
	for _, c := range []struct{ route, reply, key, field, seen string }{
		{secrets, `<html>PRIVATE`, "routes.secrets", "", ""},
		{secrets, ``, "routes.secrets", "", ""},
		{secrets, `null`, "secrets.list", "secrets", ""},
		{secrets, `{"keys":["PRIVATE"],"page":1}`, "secrets.list", "secrets", "keys page"},
		{secrets, `{"secrets":"PRIVATE"}`, "secrets.list", "secrets", "secrets"},
		{secrets, `[{"keyId":"a"}]`, "secrets.list", "secrets", ""},
		{secrets, `{"secrets":[{"id":"a","secret":"PRIVATE"}]}`, "secrets.key_id", "secrets.keyId", "id secret"},
		{secrets, `{"secrets":[{"keyId":"a","value":"PRIVATE"}]}`, "secrets.secret", "secrets.secret", "keyId value"},
		{secrets, `{"secrets":[{"keyId":"a","secret":987654321}]}`, "secrets.secret", "secrets.secret", "keyId secret"},
		{status, `{"data":{"token":"PRIVATE"}}`, "status.token", "token", "data"},
		{status, `{"token":"t","state":"completed"}`, "status.status", "status", "state token"},
		{status, `{"token":"t","status":3}`, "words.statuses", "status", "status token"},
		{status, `{"token":"t","status":"sent"}`, "status.signers", "signers", "status token"},
		{status, `{"token":"t","status":"sent","signers":[{"name":"PRIVATE"}]}`, "status.signer_status", "signers.status", "name"},
		{status, `{"token":"t","status":"sent","signers":[{"who":"PRIVATE","status":"declined"}]}`, "status.signer_email", "signers.email", "status who"},
		{status, `{"id":43,"token":"t","status":"sent","signers":[]}`, "status.id", "id", "id signers status token"},
		{status, `{"token":"t","status":"sent","signers":[],"organizationId":{}}`, "status.organization", "organizationId", "organizationId signers status token"},
	} {
		t.Run(c.reply, func(t *testing.T) {
			var err error
			if c.route == secrets {
				_, err = answering(t, c.reply).Secrets(t.Context())
			} else {
				_, err = answering(t, c.reply).Status(t.Context(), 42)
			}
			e := testkit.ErrorAs[*sonarview.ContractError](t, err)
			testkit.Equal(t, e.Route, c.route)
			testkit.Equal(t, e.Key, c.key)
			testkit.Equal(t, e.Field, c.field)
			testkit.Equal(t, strings.Join(e.Seen, " "), c.seen)
			testkit.Contains(t, err, c.route, c.key, c.field)
			testkit.Omits(t, err, "PRIVATE", "987654321")
		})
	}

	list, err := answering(t, `{"secrets":[]}`).Secrets(t.Context())
	testkit.Must(t, err)
	testkit.Equal(t, len(list), 0)
}

func TestEndlessRepliesEnd(t *testing.T) {
	for _, zipped := range []bool{false, true} {
		c := newClient(t, testkit.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
			out := io.Writer(w)
			if zipped {
				w.Header().Set("Content-Encoding", "gzip")
				out = gzip.NewWriter(w)
			}
			_, _ = io.Copy(out, testkit.Endless(' '))
		}), sonarview.Options{})
		var err error
		if used := testkit.Allocated(func() { _, err = c.Secrets(t.Context()) }); used > 100<<20 {
			t.Errorf("allocated %d bytes", used)
		}
		testkit.ErrorIs(t, err, sonarview.ErrTooLarge)
		testkit.Must(t, c.Resend(t.Context(), 1)) // A 2xx that does not say no is a success.
	}
}

func TestDoStaysUnderTheBaseURL(t *testing.T) {
	var hits atomic.Int32
	c := newClient(t, testkit.Serve(t, func(http.ResponseWriter, *http.Request) { hits.Add(1) })+"/api", sonarview.Options{})
	for _, path := range []string{"", "x", "@127.0.0.1/", "http://127.0.0.1/", "//127.0.0.1/", "/../x", "/a/%2e%2E/%2e%2e/x", `/..\x`, "/..;/x", "/a#b", "/%zz"} {
		t.Run(path, func(t *testing.T) {
			testkit.Contains(t, c.Do(t.Context(), "GET", path, nil, nil), "under the base URL")
		})
	}
	testkit.Equal(t, hits.Load(), 0)
	testkit.Must(t, c.Do(t.Context(), "get", "/a..b?next=../x", nil, nil))
}

func TestCallsFollowNoRedirect(t *testing.T) {
	elsewhere := testkit.Serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	for _, code := range []int{301, 302, 303, 307, 308} {
		c := newClient(t, testkit.Serve(t, http.RedirectHandler(elsewhere, code).ServeHTTP), sonarview.Options{HTTPClient: new(http.Client)})
		testkit.Equal(t, testkit.ErrorAs[*sonarview.APIError](t, c.Resend(t.Context(), 1)).StatusCode, code)
	}
}

func TestNothingLeaks(t *testing.T) {
	var log testkit.Buffer
	echo := testkit.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(500)
		fmt.Fprintf(w, `{"message":"bad %s for %s, signer n@example.com"}`, r.Header.Get("Authorization"), r.URL)
	})
	garbled := testkit.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprintf(conn, "GET %s x\r\n\r\n", r.URL)
		conn.Close()
	})
	for _, url := range []string{echo, garbled} {
		c := newClient(t, url, sonarview.Options{Logger: log.Logger()})
		err := c.Do(t.Context(), "GET", "/search?email=PRIVATE", nil, nil)
		testkit.Contains(t, err, "GET /search")
		testkit.Omits(t, err, "n@example.com")
		if url == echo {
			testkit.Contains(t, testkit.ErrorAs[*sonarview.APIError](t, err).Message, "bad Bearer REDACTED for /search?REDACTED")
		}
		type holder struct {
			pointer *sonarview.Client
			value   sonarview.Client
		}
		testkit.Omits(t, testkit.Renderings(err, c, *c, holder{c, *c}), "PRIVATE", fmt.Sprintf("%x", "PRIVATE"))
	}
	testkit.Contains(t, &log, "retrying")
	testkit.Omits(t, &log, "PRIVATE", "n@example.com")
}

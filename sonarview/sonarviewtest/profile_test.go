package sonarviewtest_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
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
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
)

const portuguese = `{
	"auth": {"header": "X-Chave"},
	"organization": "acme",
	"routes": {"secrets": "/segredos", "status": "/solicitações/{id}", "status_by_token": "/solicitações/{token}", "signed_file": "/files/{id}"},
	"secrets": {"list": "dados.chaves", "key_id": "id", "secret": "valor", "encoding": "base64", "scope": "alcance", "organization": "-"},
	"status": {"id": "dados.numero", "token": "dados.token", "external_id": "dados.referencia", "status": "dados.situacao",
		"organization": "-", "signers": "dados.partes", "signer_name": "pessoa.nome", "signer_email": "-", "signer_status": "situacao"},
	"resend": {"number": "solicitacao.numero"},
	"signed_file": {"url": "dados.link"},
	"event": {"organization": "empresa.id"},
	"words": {"scopes": {"Empresa": "organization"}, "statuses": {"ASSINADO": "completed"}, "signer_statuses": {"assinou": "signed"}}
}`

func newServer(t *testing.T, profile string) *sonarviewtest.Server {
	t.Helper()
	opts, err := sonarview.ParseProfile([]byte(profile))
	testkit.Must(t, err)
	s := sonarviewtest.NewServer(&sonarviewtest.Options{Profile: opts, Scope: events.ScopeOrganization})
	t.Cleanup(s.Close)
	return s
}

// lastEvent verifies the last attempt as a service with the server's profile would.
func lastEvent(t *testing.T, s *sonarviewtest.Server) events.Event {
	t.Helper()
	client, attempts := s.Client(), s.Attempts()
	keys, err := client.Secrets(t.Context())
	testkit.Must(t, err)
	verifier := webhook.NewVerifier(webhook.StaticSecrets(keys...), &webhook.Options{OrganizationField: client.Options().Fields.EventOrganization})
	last := attempts[len(attempts)-1]
	d, err := verifier.VerifyContext(t.Context(), last.Body, last.Signature)
	testkit.Must(t, err)
	e, err := d.Event()
	testkit.Must(t, err)
	return e
}

// The replies are compared with text, not through the client, so that a slip
// which the two share still shows.
func TestRepliesFollowTheProfile(t *testing.T) {
	s := newServer(t, portuguese)
	call := func(method, path, header, body string) string {
		r, err := http.NewRequest(method, s.URL+path, strings.NewReader(body))
		testkit.Must(t, err)
		r.Header.Set(header, s.APIKey)
		resp, err := http.DefaultClient.Do(r)
		testkit.Must(t, err)
		defer resp.Body.Close()
		reply, err := io.ReadAll(resp.Body)
		testkit.Must(t, err)
		return fmt.Sprint(resp.StatusCode, " ", strings.TrimSpace(string(reply)))
	}
	r := s.Create(sonarviewtest.Document{ExternalID: "pedido-1", Signers: []events.Person{{Name: "Ana", Email: "ana@example.com"}}})
	testkit.Must(t, s.Complete(r.ID))
	key := s.Key("")
	s.Key("sibling")

	testkit.Equal(t, call("GET", "/segredos", "X-Chave", ""), fmt.Sprintf(
		`200 {"dados":{"chaves":[{"alcance":"Empresa","id":%q,"valor":%q}]}}`, key.KeyID, base64.StdEncoding.EncodeToString([]byte(key.Reveal()))))
	status := `200 {"dados":{"numero":1,"partes":[{"pessoa":{"nome":"Ana"},"situacao":"assinou"}],"referencia":"pedido-1","situacao":"ASSINADO","token":"` + r.Token + `"}}`
	testkit.Equal(t, call("GET", "/solicitações/1", "X-Chave", ""), status)
	testkit.Equal(t, call("GET", "/solicitações/"+strings.ToUpper(r.Token), "X-Chave", ""), status)
	testkit.Contains(t, call("GET", "/files/1", "X-Chave", ""), `200 {"dados":{"link":"http://`)
	testkit.Equal(t, call("POST", "/v1/webhook/resend", "X-Chave", `{"solicitacao":{"numero":1}}`), "202 {}")
	testkit.Contains(t, string(s.Attempts()[0].Body), `"empresa":{"id":"acme"}`, `"signed_scope":"Empresa"`, `"status":"completed"`)
	testkit.Omits(t, string(s.Attempts()[0].Body), "organization_id")

	testkit.Contains(t, call("POST", "/v1/webhook/resend", "X-Chave", `{"requestId":1}`), "400 ", "solicitacao.numero is required")
	testkit.Contains(t, call("GET", "/segredos", "Authorization", ""), "401 ")
	testkit.Contains(t, call("GET", "/v1/requests/1", "X-Chave", ""), "404 ")
	testkit.Contains(t, call("GET", "/solicitações/no-such-token", "X-Chave", ""), "404 ")
	testkit.Contains(t, call("POST", "/segredos", "X-Chave", ""), "405 ")
}

func TestItsClientWorksUnderAnyProfile(t *testing.T) {
	for name, profile := range map[string]string{
		"default fields": `{"organization": "acme", "routes": {"status_by_token": "/v1/tokens/{token}"}}`,
		"Portuguese":     portuguese,
		"queries and a bare list": `{"organization": "acme", "auth": {"scheme": "Token"},
			"routes": {"secrets": "/api?list=keys", "status": "/api?id={id}", "status_by_token": "/api?token={token}&full=1", "signed_file": "/pdf/{id}.pdf"},
			"secrets": {"list": ".", "encoding": "hex"}, "status": {"signers": "-"}, "signed_file": {"url": "-"}, "event": {"organization": "-"}}`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t, profile)
			client, created := s.Client(), s.Create(sonarviewtest.Document{ExternalID: "x"})
			testkit.Must(t, s.Complete(created.ID))
			s.RotateKey()
			testkit.Must(t, client.Resend(t.Context(), created.ID))
			testkit.Equal(t, len(s.Attempts()), 4)
			testkit.Must(t, lastEvent(t, s).Common().CheckOrganization("acme"))

			byNumber, err := client.Status(t.Context(), created.ID)
			testkit.Must(t, err)
			testkit.Equal(t, byNumber.Status, events.StatusCompleted)
			testkit.Equal(t, byNumber.ExternalID, "x")
			byToken, err := client.StatusByToken(t.Context(), created.Token)
			testkit.Must(t, err)
			testkit.Equal(t, byToken, byNumber)

			var pdf bytes.Buffer
			testkit.Must(t, client.Download(t.Context(), &pdf, "", created.ID))
			testkit.Equal(t, pdf.Bytes(), s.PDF(created.ID))
		})
	}
}

func TestWrapSeesEveryCall(t *testing.T) {
	var calls atomic.Int32
	s := sonarviewtest.NewServer(&sonarviewtest.Options{Wrap: func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			calls.Add(1)
			next.ServeHTTP(w, r)
		})
	}})
	defer s.Close()
	_, err := s.Client().Secrets(t.Context())
	testkit.Must(t, err)
	testkit.Equal(t, calls.Load(), 1)
}

func TestRestoreCarriesOnUnderAnotherProfile(t *testing.T) {
	before := newServer(t, `{"organization": "acme"}`)
	created := before.Create(sonarviewtest.Document{ExternalID: "x"})
	testkit.Must(t, before.Complete(created.ID))
	key := before.RotateKey()

	after := newServer(t, portuguese)
	testkit.Must(t, after.Restore(before.Save()))
	testkit.Equal(t, after.Requests(), before.Requests())
	testkit.Equal(t, after.Key("").Reveal(), key.Reveal())
	keys, err := after.Client().Secrets(t.Context())
	testkit.Must(t, err)
	testkit.Equal(t, len(keys), 2)
	_, err = after.Client().StatusByToken(t.Context(), created.Token)
	testkit.Must(t, err)

	after.Advance(time.Minute)
	testkit.Equal(t, len(after.Attempts()), 2)
	testkit.Must(t, lastEvent(t, after).Common().CheckOrganization("acme"))
	testkit.Must(t, after.Client().Resend(t.Context(), created.ID))
	testkit.Equal(t, after.Create(sonarviewtest.Document{}).ID, 2)
}

// Sandboxes keep this format on users' disks.
func TestRestoreReadsVersion1(t *testing.T) {
	const message = `{"id":1,"type":"doc_completed","scope":"organization","owner":"org-1","payload":{"event_type":"doc_completed","token":"t"},"give_up":9,"due":7,"wait":2}`
	const saved = `{"version":1,"organization":"org-1","now":5,"link_key":"l",
		"keys":[{"id":"k","value":"v","scope":"organization","organization":"org-1","signs":true}],
		"requests":[{"id":1,"token":"t","external_id":"x","status":"completed","organization_id":"org-1",
			"signers":[{"name":"A","email":"a@example.com","phone_number":"","status":"signed"}],"completion":[` + message + `]}],
		"retries":[` + message + `]}`
	s := newServer(t, "{}")
	testkit.Must(t, s.Restore([]byte(saved)))
	var got, want any
	testkit.Must(t, json.Unmarshal(s.Save(), &got))
	testkit.Must(t, json.Unmarshal([]byte(saved), &want))
	testkit.Equal(t, got, want)
}

func TestRestoreRefusesOtherData(t *testing.T) {
	for name, c := range map[string]struct{ data, cause string }{
		"cut short":            {`{"version":1,`, "damaged"},
		"another file":         {`{"auth":{}}`, "not a saved state"},
		"another organization": {`{"version":1,"organization":"acme"}`, `belongs to organization "acme"`},
		"a gap":                {`{"version":1,"organization":"org-1","requests":[null]}`, "request 1 is missing"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t, "{}")
			before := s.Save()
			testkit.Contains(t, s.Restore([]byte(c.data)), c.cause)
			testkit.Equal(t, s.Save(), before)
		})
	}
}

func BenchmarkCreate(b *testing.B) {
	s := sonarviewtest.NewServer(nil)
	defer s.Close()
	for b.Loop() {
		s.Create(sonarviewtest.Document{ExternalID: "x"})
	}
}

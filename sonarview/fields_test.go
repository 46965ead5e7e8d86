package sonarview_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/webhook"
)

const token = "3f6c1a52-8d0e-4b8a-9c61-2f7d5e4a1b90"

// portuguese serves the API that the golden profile describes.
func portuguese(t *testing.T) string {
	status := text(`{"dados":{"numero":42,"uuid":"` + token + `","referencia":"pedido-1","situacao":"Concluído","empresa":"org-7",
		"signatarios":[{"pessoa":{"nome":"Ana","correio":"ana@example.com"},"situacao":"RECUSOU"}]}}`)
	mux := http.NewServeMux()
	mux.Handle("GET /api/chaves", text(`{"dados":{"chaves":[{"codigo":"k","valor":"AP9r","alcance":"EMPRESA","dono":{"id":"org-7"}}]}}`))
	mux.Handle("GET /api/solicitacoes/42", status)
	mux.Handle("GET /api/solicitacoes", status)
	mux.Handle("GET /api/solicitacoes/42/pdf", text(`{"dados":{"link":"`+testkit.Serve(t, text(pdf))+`"}}`))
	mux.HandleFunc("POST /v1/webhook/resend", func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); string(body) != `{"solicitacao":{"numero":42}}` {
			w.WriteHeader(422)
		}
	})
	return testkit.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Chave") != "Token "+apiKey {
			w.WriteHeader(401)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// provenOrganization delivers a body that key signed, and returns what it proves.
func provenOrganization(t *testing.T, c *sonarview.Client, key webhook.Secret, body string) (proven string) {
	t.Helper()
	code := deliver(verifier(c.Secrets).Handler(webhook.ReceiverFunc(func(_ context.Context, e events.Event) error {
		proven, _ = e.Common().ProvenOrganization()
		return nil
	})), key, body)
	testkit.Equal(t, code, 200)
	return proven
}

func TestEveryCallReadsThroughTheProfile(t *testing.T) {
	c := newClient(t, portuguese(t), parse(t, goldenProfile(t)))
	want := &sonarview.Request{ID: 42, Organization: "org-7", Envelope: events.Envelope{
		Token: token, ExternalID: "pedido-1", Status: events.StatusCompleted,
		Signers: []events.Signer{{Name: "Ana", Email: "ana@example.com", Status: events.SignerDeclined}},
	}}
	byNumber, err := c.Status(t.Context(), 42)
	testkit.Must(t, err)
	testkit.Equal(t, byNumber, want)
	byToken, err := c.StatusByToken(t.Context(), strings.ToUpper(token))
	testkit.Must(t, err)
	testkit.Equal(t, byToken, want)

	testkit.Must(t, c.Resend(t.Context(), 42))
	var file bytes.Buffer
	testkit.Must(t, c.Download(t.Context(), &file, "", 42))
	testkit.Equal(t, file.String(), pdf)

	body := `{"event_type":"doc_completed","token":"t","signed_scope":"empresa"}`
	testkit.Equal(t, provenOrganization(t, c, webhook.NewSecret("k", "\x00\xffk"), body), "org-7")
}

func TestAMissingLineOfTheProfileIsNamed(t *testing.T) {
	url := portuguese(t)
	for _, key := range strings.Fields(`auth.header auth.scheme routes.secrets routes.status routes.status_by_token routes.signed_file
		secrets.list secrets.key_id secrets.secret status.token status.status status.signers status.signer_status
		resend.number signed_file.url words.statuses words.signer_statuses`) {
		t.Run(key, func(t *testing.T) {
			var profile map[string]any
			testkit.Must(t, json.Unmarshal([]byte(goldenProfile(t)), &profile))
			section, name, _ := strings.Cut(key, ".")
			delete(profile[section].(map[string]any), name)
			data, err := json.Marshal(profile)
			testkit.Must(t, err)

			var log testkit.Buffer
			opts := parse(t, string(data))
			opts.Logger = log.Logger()
			c := newClient(t, url, opts)
			_, secretsErr := c.Secrets(t.Context())
			_, statusErr := c.Status(t.Context(), 42)
			_, tokenErr := c.StatusByToken(t.Context(), token)
			err = errors.Join(secretsErr, statusErr, tokenErr, c.Resend(t.Context(), 42), c.Download(t.Context(), io.Discard, "", 42))
			if section == "words" {
				testkit.Equal(t, strings.Count(log.String(), "key="+key), 1)
			} else {
				testkit.Contains(t, err, `"`+key+`"`)
			}
		})
	}
}

func withProfile(t *testing.T, profile, reply string) *sonarview.Client {
	t.Helper()
	return newClient(t, testkit.Serve(t, text(reply)), parse(t, profile))
}

func TestWhoOwnsAKey(t *testing.T) {
	const (
		sole    = `{"organization":"A","secrets":{"organization":"-"}}`
		noOwner = `{"secrets":[{"keyId":"k","secret":"s","scope":"organization"}]}`
		body    = `{"event_type":"doc_completed","token":"t","signed_scope":"organization"}`
	)
	for name, c := range map[string]struct{ profile, reply, proven string }{
		"the list has no owners":      {sole, noOwner, "A"},
		"the profile does not say so": {`{"organization":"A"}`, noOwner, ""},
		"no organization is given":    {`{"secrets":{"organization":"-"}}`, noOwner, ""},
		"the account's key":           {sole, `{"secrets":[{"keyId":"k","secret":"s","scope":"account"}]}`, ""},
		"an unmapped scope":           {sole, `{"secrets":[{"keyId":"k","secret":"s","scope":"org"}]}`, ""},
		"the reply is the list":       {`{"secrets":{"list":"."}}`, `[{"key_id":"k","secret":"s","scope":"organization","organization_id":7}]`, "7"},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Equal(t, provenOrganization(t, withProfile(t, c.profile, c.reply), webhook.NewSecret("k", "s"), body), c.proven)
		})
	}
}

func TestSecretEncodings(t *testing.T) {
	for _, c := range []struct{ encoding, written, want string }{
		{"text", `+/8=`, "+/8="},
		{"base64", `+\/8=`, "\xfb\xff"},
		{"base64", `-_8`, "\xfb\xff"},
		{"BASE64", `+/8=\n`, "\xfb\xff"},
		{"hex", `FBff`, "\xfb\xff"},
		{"hex", `PRIVATE`, ""},
		{"base64", `PRIVATE!`, ""},
	} {
		t.Run(c.encoding+" "+c.written, func(t *testing.T) {
			secrets, err := withProfile(t, `{"secrets":{"encoding":"`+c.encoding+`"}}`, `{"secrets":[{"keyId":"k","secret":"`+c.written+`"}]}`).Secrets(t.Context())
			if c.want == "" {
				testkit.Equal(t, testkit.ErrorAs[*sonarview.ContractError](t, err).Key, "secrets.encoding")
				testkit.Omits(t, err, "PRIVATE")
				return
			}
			testkit.Must(t, err)
			testkit.Equal(t, secrets[0].Reveal(), c.want)
		})
	}
}

func TestSignersOfAStatus(t *testing.T) {
	declined := []events.Signer{{Status: events.SignerDeclined}}
	for name, c := range map[string]struct {
		profile, signers string
		want             []events.Signer
	}{
		"signed, with no fields":    {`{}`, `[{"status":"signed"}]`, []events.Signer{{Status: events.SignerSigned}}},
		"declined, with nulls":      {`{}`, `[{"name":null,"email":null,"status":"declined"}]`, declined},
		"declined, with one empty":  {`{}`, `[{"name":"","status":"declined"}]`, declined},
		"declined, under a null":    {`{"status":{"signer_name":"user.name"}}`, `[{"user":null,"status":"declined"}]`, declined},
		"declined, beside a name":   {`{}`, `[{"status":"declined"},{"name":"Ana","status":"signed"}]`, append(declined, events.Signer{Name: "Ana", Status: events.SignerSigned})},
		"a numeric code":            {`{"words":{"signer_statuses":{"4":"declined"}}}`, `[{"name":"","status":4}]`, declined},
		"the provider has none":     {`{"status":{"signers":"-"}}`, `null`, []events.Signer{}},
		"the provider has no state": {`{"status":{"signer_status":"-"}}`, `[{"name":"Ana"}]`, []events.Signer{}},
	} {
		t.Run(name, func(t *testing.T) {
			r, err := withProfile(t, c.profile, `{"token":"t","status":"completed","signers":`+c.signers+`}`).Status(t.Context(), 1)
			testkit.Must(t, err)
			testkit.Equal(t, r.Signers, c.want)
		})
	}
}

func TestAStatusHoldsNoNUL(t *testing.T) {
	reply := strings.ReplaceAll(`{"token":"@","externalId":"@","status":"@","organizationId":"@","signers":[{"name":"@","email":"@","status":"@"}]}`, "@", `a\u0000b`)
	r, err := newClient(t, testkit.Serve(t, text(reply)), sonarview.Options{Logger: testkit.Quiet}).Status(t.Context(), 1)
	testkit.Must(t, err)
	const s = "a\uFFFDb"
	testkit.Equal(t, r, &sonarview.Request{ID: 1, Organization: s, Envelope: events.Envelope{
		Token: s, ExternalID: s, Status: s, Signers: []events.Signer{{Name: s, Email: s, Status: s}},
	}})
}

func TestATokenStaysInItsPlace(t *testing.T) {
	answer := func(w http.ResponseWriter, token string) {
		fmt.Fprintf(w, `{"token":%q,"status":"sent","signers":[]}`, token)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/solicitação/{token}/estado", func(w http.ResponseWriter, r *http.Request) { answer(w, r.PathValue("token")) })
	mux.HandleFunc("/busca", func(w http.ResponseWriter, r *http.Request) { answer(w, r.FormValue("t")) })
	url := testkit.Serve(t, mux.ServeHTTP)
	byToken := func(route, token string) (*sonarview.Request, error) {
		return newClient(t, url, sonarview.Options{Routes: sonarview.Routes{StatusByToken: route}}).StatusByToken(t.Context(), token)
	}

	for _, route := range []string{"/solicitação/{token}/estado", "/busca?t={token}&x=1"} {
		for _, token := range []string{"a/b", "a?b#c", "a&t=b", "a+b c", "%2e%2e", "ação;1", "{token}"} {
			t.Run(route+" "+token, func(t *testing.T) {
				r, err := byToken(route, token)
				testkit.Must(t, err)
				testkit.Equal(t, r.Token, token)
				testkit.Equal(t, r.ID, 0)
			})
		}
	}
	for _, token := range []string{"", " ", ".", "..", "../busca", `a\..\b`} {
		t.Run("refused "+token, func(t *testing.T) {
			_, err := byToken("/solicitação/{token}/estado", token)
			testkit.Contains(t, err, "the token is empty, or would lead to another route")
		})
	}
}

func TestAReplyAboutAnotherTokenIsRefused(t *testing.T) {
	for asked, answered := range map[string]string{token: strings.Replace(token, "3", "4", 1), "abc": "ABC"} {
		t.Run(asked, func(t *testing.T) {
			c := withProfile(t, `{"routes":{"status_by_token":"/t/{token}"}}`, `{"token":"`+answered+`","status":"completed","signers":[]}`)
			_, err := c.StatusByToken(t.Context(), asked)
			testkit.Equal(t, testkit.ErrorAs[*sonarview.ContractError](t, err).Key, "status.token")
		})
	}
}

package sonarview_test

import (
	"encoding/binary"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
)

func goldenProfile(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile("testdata/profile.golden.json")
	testkit.Must(t, err)
	return string(data)
}

func parse(t *testing.T, profile string) sonarview.Options {
	t.Helper()
	opts, err := sonarview.ParseProfile([]byte(profile))
	testkit.Must(t, err)
	return *opts
}

func inForce(t *testing.T, opts sonarview.Options) sonarview.Options {
	t.Helper()
	return newClient(t, "https://api.example.invalid", opts).Options()
}

// Users keep their profiles, so the golden file must always read the same.
func TestTheProfileFormatIsPinned(t *testing.T) {
	testkit.Equal(t, parse(t, goldenProfile(t)), sonarview.Options{
		Auth:         sonarview.Auth{Header: "X-Chave", Scheme: "Token"},
		Organization: "org-7",
		Routes: sonarview.Routes{
			Secrets: "/api/chaves", Status: "/api/solicitacoes/{id}",
			StatusByToken: "/api/solicitacoes?token={token}", SignedFile: "/api/solicitacoes/{id}/pdf",
		},
		Fields: sonarview.Fields{
			Secrets: sonarview.SecretFields{List: "dados.chaves", KeyID: "codigo", Secret: "valor", Encoding: "base64", Scope: "alcance", Organization: "dono.id"},
			Status: sonarview.StatusFields{
				ID: "dados.numero", Token: "dados.uuid", ExternalID: "dados.referencia", Status: "dados.situacao", Organization: "dados.empresa",
				Signers: "dados.signatarios", SignerName: "pessoa.nome", SignerEmail: "pessoa.correio", SignerStatus: "situacao",
			},
			ResendNumber: "solicitacao.numero", SignedFileURL: "dados.link", EventOrganization: "empresa.id",
		},
		Words: sonarview.Words{
			Scopes:         map[string]events.Scope{"Empresa": events.ScopeOrganization},
			Statuses:       map[string]events.Status{"CONCLUÍDO": events.StatusCompleted},
			SignerStatuses: map[string]events.SignerStatus{"recusou": events.SignerDeclined},
		},
	})
}

// A profile relies on the defaults of the keys that it leaves out.
func TestTheDefaultsArePinned(t *testing.T) {
	const defaults = `{
		"auth": {"header": "Authorization", "scheme": "Bearer"},
		"organization": "",
		"routes": {"secrets": "/v1/webhook/secret", "status": "/v1/requests/{id}", "status_by_token": "", "signed_file": "/v1/requests/{id}/signed-file"},
		"secrets": {"list": "secrets", "key_id": "keyId", "secret": "secret", "encoding": "text", "scope": "scope", "organization": "organizationId"},
		"status": {"id": "id", "token": "token", "external_id": "externalId", "status": "status", "organization": "organizationId",
			"signers": "signers", "signer_name": "name", "signer_email": "email", "signer_status": "status", "signer_reason": "-"},
		"resend": {"number": "requestId"},
		"signed_file": {"url": "url"},
		"event": {"organization": "organization_id"}
	}`
	testkit.Equal(t, inForce(t, parse(t, "{}")), inForce(t, parse(t, defaults)))
}

func TestTheReferenceGivesEveryKeyItsDefault(t *testing.T) {
	page, err := os.ReadFile("../docs/contract.md")
	testkit.Must(t, err)
	rows := regexp.MustCompile("(?m)^\\| `(\\w+)\\.(\\w+)` \\| `(.*?)` \\|").FindAllStringSubmatch(string(page), -1)
	testkit.Equal(t, len(rows), 23) // The other keys have no default.
	for _, row := range rows {
		profile := `{"` + row[1] + `":{"` + row[2] + `":"` + row[3] + `"}}`
		t.Run(profile, func(t *testing.T) {
			testkit.Equal(t, inForce(t, parse(t, profile)), inForce(t, sonarview.Options{}))
		})
	}
}

func TestAProfileReadsTheSameHoweverItIsSaved(t *testing.T) {
	clean := goldenProfile(t)
	wide := func(order binary.AppendByteOrder) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune("\uFEFF" + clean)) {
			data = order.AppendUint16(data, unit)
		}
		return string(data)
	}
	for name, saved := range map[string]string{
		"byte order mark": "\uFEFF" + clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16LE":        wide(binary.LittleEndian),
		"UTF-16BE":        wide(binary.BigEndian),
		"escapes":         strings.ReplaceAll(clean, "Í", `\u00cd`),
		"stray spaces":    strings.ReplaceAll(clean, `": "`, `": " `),
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Equal(t, inForce(t, parse(t, saved)), inForce(t, parse(t, clean)))
		})
	}
}

func TestAFaultInAProfileNamesItsPlace(t *testing.T) {
	for profile, want := range map[string]string{
		" \n":                                                     "is empty",
		`[]`:                                                      "must be a JSON object",
		"{\n\"auth\": {},\n}":                                     "line 3",
		"{}\n{}":                                                  "line 2",
		"{\"organization\":\"a\xe7\xe3o\"}":                       "UTF-8",
		`{"route":{}}`:                                            `"route" is unknown`,
		`{"status":{"externalId":"x"}}`:                           `"status.externalId" is unknown; the names allowed at that level are external_id, id,`,
		`{“organization”: “x”}`:                                   "line 1: it has a curly quote",
		"{\n\"organization\": \"x”\n}":                            "line 2: it has a curly quote",
		"{\u00a0}":                                                "line 1: it has the character U+00A0",
		"// ours\n{}":                                             "line 1: it has a comment",
		`{"organization":"x", }`:                                  "remove the comma",
		`{"status.id":"x"}`:                                       `"status.id" is unknown`,
		`{"status":{},"status":{}}`:                               `"status" is written twice`,
		`{"status":{"id":"a","id":"b"}}`:                          `"status.id" is written twice`,
		`{"status":"x"}`:                                          `"status" must be an object`,
		`{"organization":7}`:                                      `"organization" must be text`,
		`{"organization":"-"}`:                                    `"organization" cannot be "-"`,
		`{"status":{"id":null}}`:                                  `"status.id" must be text`,
		`{"status":{"id":"a..b"}}`:                                `"status.id" must be a field's name`,
		`{"status":{"id":"data[0].id"}}`:                          `"status.id" must be a field's name`,
		`{"status":{"token":"-"}}`:                                `"status.token" cannot be "-"`,
		`{"status":{"status":"-"}}`:                               `"status.status" cannot be "-"`,
		`{"secrets":{"list":"-"}}`:                                `"secrets.list" cannot be "-"`,
		`{"secrets":{"key_id":"-"}}`:                              `"secrets.key_id" cannot be "-"`,
		`{"secrets":{"secret":"-"}}`:                              `"secrets.secret" cannot be "-"`,
		`{"secrets":{"encoding":"rot13"}}`:                        `"secrets.encoding" must be "text"`,
		`{"auth":{"header":"X-Key: PRIVATE"}}`:                    `"auth.header" must be only the name`,
		`{"auth":{"scheme":"Bearer PRIVATE"}}`:                    `"auth.scheme" must be one word`,
		`{"routes":{"secrets":"https://x/keys"}}`:                 `"routes.secrets" must be a path`,
		`{"routes":{"secrets":"/{org}/keys"}}`:                    `"routes.secrets" has a name in braces`,
		`{"routes":{"status_by_token":"/t/{id}"}}`:                `"routes.status_by_token" must contain {token}`,
		`{"words":{"statuses":[]}}`:                               `"words.statuses" must be an object`,
		`{"words":{"statuses":{"ok":"done"}}}`:                    `"words.statuses.ok" must be one of`,
		`{"words":{"statuses":{"":"sent"}}}`:                      `"words.statuses." maps an empty word`,
		`{"words":{"signer_statuses":{"x":true}}}`:                `"words.signer_statuses.x" must be text`,
		`{"words":{"scopes":{"ACCOUNT":"organization"}}}`:         `"words.scopes.ACCOUNT" is one of this SDK's own words`,
		`{"words":{"scopes":{"x":"account","x":"account"}}}`:      `"words.scopes.x" is written twice`,
		`{"words":{"scopes":{"X":"account","x":"organization"}}}`: `"words.scopes.x" is also there in another letter case`,
	} {
		t.Run(profile, func(t *testing.T) {
			_, err := sonarview.ParseProfile([]byte(profile))
			testkit.Contains(t, err, want)
			testkit.Omits(t, err, "PRIVATE")
		})
	}

	_, err := sonarview.ParseProfile([]byte(`{"x":1,"status":{"token":"-"},"words":{"scopes":{"a":"b"}}}`))
	testkit.Contains(t, err, `"x"`, `"status.token"`, `"words.scopes.a"`)
}

func TestOptionsIsACopyThatMakesTheSameClient(t *testing.T) {
	given := parse(t, `{"auth":{"header":"X-Key"},"words":{"statuses":{"Feito":"COMPLETED"}}}`)
	c := newClient(t, "https://api.example.invalid", given)
	given.Words.Statuses["Feito"] = events.StatusCanceled
	c.Options().Words.Statuses["Feito"] = events.StatusExpired

	testkit.Equal(t, c.Options().Words.Statuses["Feito"], events.StatusCompleted)
	testkit.Equal(t, c.Options().Auth.Scheme, "-")
	testkit.Equal(t, inForce(t, c.Options()), c.Options())
}

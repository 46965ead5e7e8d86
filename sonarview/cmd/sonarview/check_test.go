package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/sonarview-go/sonarsign/internal/testkit"
)

const (
	secretsPath = "/v1/webhook/secret"
	statusPath  = "/v1/requests/7"
	filePath    = "/v1/requests/7/signed-file"
	resendPath  = "/v1/webhook/resend"

	checkedToken = "3f6c1a52-8d0e-4b8a-9c61-2f7d5e4a1b90"
	otherUUID    = "9b1f0c7e-52aa-4d13-8e04-6c1d2b7f3a55"
)

// replies maps a path to its body, or to a status and perhaps a body.
type replies map[string]string

// statusWith is a status reply that fits, with some of its text replaced.
func statusWith(oldnew ...string) replies {
	return replies{statusPath: strings.NewReplacer(oldnew...).Replace(`{"id":7,"token":"` + checkedToken + `","externalId":null,` +
		`"status":"COMPLETED","organizationId":"org-1","signers":[{"name":"PRIVATE","email":"PRIVATE@example.com","status":"signed"}]}`)}
}

func keysAre(items string) replies { return replies{secretsPath: `{"secrets":[` + items + `]}`} }

// serve calls resent after it has accepted a resend.
func (changes replies) serve(t *testing.T, resent func()) shell {
	t.Helper()
	all := replies{filePath: "%PDF-1.7\n%%EOF", resendPath: "202"}
	maps.Copy(all, keysAre(`{"keyId":"k1","secret":"PRIVATE-1","scope":"organization","organizationId":"org-1"}`))
	maps.Copy(all, statusWith())
	maps.Copy(all, changes)
	return shell{apiKey: "PRIVATE", baseURL: testkit.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && resent == nil {
			t.Errorf("without -listen, check sent %s %s", r.Method, r.URL.Path)
		}
		body := strings.ReplaceAll(cmp.Or(all[r.URL.Path], "404"), "HOST", r.Host)
		code, rest, _ := strings.Cut(body, " ")
		switch status, _ := strconv.Atoi(code); {
		case status == 999:
			panic(http.ErrAbortHandler)
		case status != 0:
			w.WriteHeader(status)
			body = rest
		}
		_, _ = io.WriteString(w, body)
		if r.URL.Path == resendPath && code == "202" {
			resent()
		}
	})}
}

func (s shell) using(t *testing.T, profile string) shell {
	t.Helper()
	s.profile = filepath.Join(t.TempDir(), "profile.json")
	testkit.Must(t, os.WriteFile(s.profile, []byte(cmp.Or(profile, "{}")), 0o600))
	return s
}

func allMatches(pattern, report string) string {
	var found []string
	for _, m := range regexp.MustCompile(`(?m)`+pattern).FindAllStringSubmatch(report, -1) {
		found = append(found, m[1])
	}
	return strings.Join(found, ", ")
}

func failedRows(report string) string { return allMatches(`^(?:FAILS|MISSING) +(.+)`, report) }

// certainLines and choices leave out the top-level "organization", which has its own test.
func certainLines(report string) string { return allMatches(`^  (\w+\.\S+ = ".*")$`, report) }
func choices(report string) string      { return allMatches(`^Choose (\w+\.\S+)\. `, report) }

func TestCheckBlamesTheRightAssumption(t *testing.T) {
	for name, c := range map[string]struct {
		changes   replies
		row, says string
	}{
		"no answer":           {replies{secretsPath: "999"}, "Host", "SONARVIEW_BASE_URL"},
		"refused":             {replies{secretsPath: "403", statusPath: "403", filePath: "403"}, "Authentication", "set auth.header"},
		"no secrets route":    {replies{secretsPath: "404"}, "Routes", "set routes.secrets"},
		"no status route":     {replies{statusPath: "404"}, "Routes", "set routes.status"},
		"no file route":       {replies{filePath: "404"}, "Routes", "set routes.signed_file"},
		"a web page":          {replies{secretsPath: "<html>"}, "Secrets list", "not JSON"},
		"one bad key":         {keysAre(`{"keyId":"a","secret":"s","scope":"account"},{"kid":"b"}`), "Secrets list", "Key 2 of the list"},
		"another's status":    {statusWith(`"id":7`, `"id":8`), "Number in the status", "does not hold the number"},
		"a signer is no item": {statusWith(`"signed"}`, `"signed"},3`), "Status", "signers.status"},
		"a dead link":         {replies{filePath: `{"url":"http://HOST/file?signature=PRIVATE"}`, "/file": "403"}, "Fresh PDF link", "403"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			stdout, _ := c.changes.serve(t, nil).run(t, 1, "check", "7")
			testkit.Equal(t, failedRows(stdout), c.row)
			testkit.Contains(t, stdout, c.says)
		})
	}
}

func TestCheckIsCertainOnlyOnEvidence(t *testing.T) {
	const key = `"keyId":"k1","secret":"PRIVATE-1"`
	for name, c := range map[string]struct {
		changes                  replies
		profile, certain, choose string
	}{
		"a list under data":      {changes: replies{secretsPath: `{"data":[{` + key + `,"scope":"account"}]}`}, certain: `secrets.list = "data"`},
		"the reply is the list":  {changes: replies{secretsPath: `[{` + key + `,"scope":"account"}]`}, certain: `secrets.list = "."`},
		"only revoked keys list": {changes: replies{secretsPath: `{"current":{` + key + `},"old":[{` + key + `,"scope":"account"}]}`}, choose: "secrets.list"},
		"an empty list beside":   {changes: replies{secretsPath: `{"valid":[],"old":[{` + key + `,"scope":"account"}]}`}, choose: "secrets.list"},
		"a secret or a digest":   {changes: keysAre(`{"keyId":"k1","fingerprint":"PRIVATE-1","scope":"account"}`), choose: "secrets.secret"},
		"a scope word":           {changes: keysAre(`{` + key + `,"scope":"Org","organizationId":"org-1"}`), choose: "words.scopes.org"},
		"who made the key": {changes: keysAre(`{` + key + `,"alcance":"conta","madeBy":"organization","organizationId":1},{` + key + `,"alcance":"conta","madeBy":"account"}`),
			choose: "secrets.scope"},
		"an owner that the status has": {changes: keysAre(`{` + key + `,"scope":"organization","team":"org-1"},{` + key + `,"scope":"organization","team":"org-2"}`),
			certain: `secrets.organization = "team"`},
		"our id on every key": {changes: keysAre(`{` + key + `,"scope":"org","caller":"org-1"},{` + key + `,"scope":"org","caller":"org-1"}`),
			choose: "secrets.organization, words.scopes.org"},
		"a sibling's key despite the profile": {changes: keysAre(`{` + key + `,"scope":"organization","team":"org-1"},{` + key + `,"scope":"organization","team":"org-2"}`),
			profile: `{"organization":"org-1","secrets":{"organization":"-"}}`, choose: "secrets.organization"},

		"a wrapper with its own status": {changes: statusWith(`{"id"`, `{"status":"success","data":{"id"`, `}]}`, `}]}}`),
			certain: `status.id = "data.id", status.token = "data.token", status.status = "data.status", ` +
				`status.organization = "data.organizationId", status.external_id = "data.externalId", status.signers = "data.signers"`},
		"the call's result alone":     {changes: statusWith(`"status":"COMPLETED"`, `"status":"ok","situacao":"feito"`), choose: "status.status"},
		"one UUID":                    {changes: statusWith(`"token"`, `"uuid"`), certain: `status.token = "uuid"`},
		"two UUIDs":                   {changes: statusWith(`"token"`, `"template":"`+otherUUID+`","uuid"`), choose: "status.token"},
		"a count equal to the number": {changes: statusWith(`"id"`, `"pages"`), choose: "status.id"},
		"our word in another field":   {changes: statusWith(`"status":"COMPLETED"`, `"payment":"completed","situacao":"aberta"`), choose: "status.status"},
		"a status word":               {changes: statusWith("COMPLETED", "done"), choose: "words.statuses.done"},
		"a numeric status":            {changes: statusWith(`"COMPLETED"`, "3"), choose: "words.statuses.3"},
		"a signer's word":             {changes: statusWith("signed", "rejected"), choose: "words.signer_statuses.rejected"},
		"no external id":              {changes: statusWith(`"externalId":null,`, ""), choose: "status.external_id"},
		"one e-mail address":          {changes: statusWith(`"email"`, `"mail"`), certain: `status.signer_email = "mail"`},
		"observers and no signers":    {changes: statusWith(`"signers"`, `"cc"`, "signed", "notified"), choose: "status.signers"},
		"one link":                    {changes: replies{filePath: `{"link":"https://example.com/?PRIVATE"}`}, certain: `signed_file.url = "link"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			stdout, _ := c.changes.serve(t, nil).using(t, c.profile).run(t, 1, "check", "7")
			testkit.Equal(t, certainLines(stdout), c.certain)
			testkit.Equal(t, choices(stdout), c.choose)
		})
	}
}

func TestCheckShowsEveryDepthAndNoValue(t *testing.T) {
	sh := replies{
		secretsPath: `{"secrets":[{"keyId":"k1","secret":"PRIVATE-1","scope":"PRIVATE-2"}]}`,
		statusPath: `{"a":{"b":[{"c":[{"d":"PRIVATE","e":[1,null]}]}]},"byEmail":{"PRIVATE@example.com":{"seen":true}},` +
			`"byKey":{"PRIVATE0a1b2c3d4e":1},"\u001b":1,"deep":` + strings.Repeat("[", 500) + strings.Repeat("]", 500) + `}`,
	}.serve(t, nil)
	stdout, _ := sh.run(t, 1, "check", "7") // run looks for PRIVATE and for control characters.
	testkit.Contains(t, strings.Join(strings.Fields(stdout), " "),
		"a.b[].c[].d text", "a.b[].c[].e[] null or number", "byEmail.*.seen true/false", "which are not shown", "The scope is not a word")
}

func TestCheckPassesOnlyWhatItTried(t *testing.T) {
	sh := replies{}.serve(t, nil)
	stdout, _ := sh.run(t, 0, "check", "7")
	testkit.Contains(t, stdout, "Hold: 9. Fail: 0. Missing: 0. Warnings: 1. Not tried: 12.")
	stdout, _ = sh.run(t, 0, "check")
	testkit.Contains(t, stdout, "Hold: 6. Fail: 0. Missing: 0. Warnings: 1. Not tried: 15.")

	stdout, _ = keysAre(`{"keyId":"k1","secret":"PRIVATE-1","scope":"organization"}`).serve(t, nil).run(t, 0, "check", "7")
	testkit.Contains(t, stdout, "WARNING    Owner of a key", "no origin is proven")

	for name, unclear := range map[string]replies{"no keys": keysAre(""), "a bad API call": {statusPath: "400"}} {
		t.Run(name, func(t *testing.T) {
			stdout, stderr := unclear.serve(t, nil).run(t, 1, "check", "7")
			testkit.Equal(t, failedRows(stdout), "")
			testkit.Contains(t, stderr, "incomplete")
		})
	}
}

func TestCheckTakesATokenWhereTheProfileHasThatRoute(t *testing.T) {
	const profile = `{"routes":{"status_by_token":"/t/{token}"}}`
	byToken := "/t/" + checkedToken
	_, stderr := replies{}.serve(t, nil).run(t, 2, "check", checkedToken)
	testkit.Contains(t, stderr, "routes.status_by_token")

	stdout, _ := replies{byToken: statusWith()[statusPath], statusPath: "404"}.serve(t, nil).using(t, profile).run(t, 0, "check", checkedToken)
	testkit.Contains(t, stdout, "WARNING    Number in the status", "A PDF was downloaded")

	stdout, _ = replies{byToken: statusWith()[statusPath], statusPath: statusWith(checkedToken, otherUUID)[statusPath]}.
		serve(t, nil).using(t, profile).run(t, 1, "check", checkedToken)
	testkit.Contains(t, stdout, "the status of another signature request")

	stdout, _ = replies{}.serve(t, nil).using(t, profile).run(t, 1, "check", "7")
	testkit.Contains(t, stdout, "set routes.status_by_token")
}

// The printed profile replaces the user's, so it must lose none of her lines.
func TestCheckKeepsEveryKeyOfTheProfile(t *testing.T) {
	page, err := os.ReadFile("../../../docs/contract.md")
	testkit.Must(t, err)
	keys := regexp.MustCompile("(?m)^\\| `(\\w+)\\.(\\w+)` \\|").FindAllStringSubmatch(string(page), -1)
	if len(keys) == 0 {
		t.Fatal("docs/contract.md lists no keys")
	}
	for _, key := range keys {
		section, name := key[1], key[2]
		value := cmp.Or(map[string]string{
			"routes.secrets": `"` + secretsPath + `"`, "routes.status": `"/a/{id}"`, "routes.status_by_token": `"/a/{token}"`, "routes.signed_file": `"/a/{id}"`,
			"secrets.encoding": `"text"`, "words.scopes": `{"x": "account"}`, "words.statuses": `{"x": "sent"}`, "words.signer_statuses": `{"x": "viewed"}`,
		}[section+"."+name], `"x"`)
		t.Run(section+"."+name, func(t *testing.T) {
			sh := keysAre(`{"keyId":"k1","secret":"PRIVATE-1","scope":"conta"}`).serve(t, nil)
			stdout, _ := sh.using(t, fmt.Sprintf(`{%q:{%q:%s}}`, section, name, value)).run(t, 1, "check")
			testkit.Contains(t, stdout, fmt.Sprintf("\n    %q: ", name))
		})
	}
}

func TestCheckTriesTheFieldOfARefusalsReason(t *testing.T) {
	const profile = `{"status":{"signer_reason":"motivo"}}`
	for name, c := range map[string]struct {
		field  string
		exit   int
		warned bool
	}{
		"it is there":      {`"motivo":"PRIVATE words"`, 0, false},
		"it is null":       {`"motivo":null`, 0, true},
		"another name":     {`"razao":"PRIVATE words"`, 0, true},
		"it holds no text": {`"motivo":{"texto":"PRIVATE words"}`, 1, true},
	} {
		t.Run(name, func(t *testing.T) {
			stdout, _ := statusWith(`"signed"}`, `"signed",`+c.field+`}`).serve(t, nil).using(t, profile).run(t, c.exit, "check", "7")
			testkit.Equal(t, strings.Contains(stdout, "status.signer_reason is"), c.warned)
			testkit.Omits(t, stdout, "PRIVATE")
		})
	}
}

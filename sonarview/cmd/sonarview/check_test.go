package main

import (
	"io"
	"maps"
	"net/http"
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
)

// replies maps a path to its body, or to a status.
type replies map[string]string

func (changes replies) serve(t *testing.T, authHeader string) shell {
	t.Helper()
	all := replies{
		secretsPath: `{"secrets":[{"keyId":"a","secret":"PRIVATE","scope":"organization","organizationId":1}]}`,
		statusPath:  `{"id":7,"token":"t","externalId":null,"status":"COMPLETED","organizationId":1,"signers":[{"email":"PRIVATE","status":"signed"}]}`,
		filePath:    "%PDF-1.7\n%%EOF",
	}
	maps.Copy(all, changes)
	return shell{apiKey: "PRIVATE", baseURL: testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		testkit.Equal(t, r.Method, http.MethodGet)
		reply := strings.ReplaceAll(all[r.URL.Path], "HOST", r.Host)
		status, _ := strconv.Atoi(reply)
		switch {
		case status == 999:
			panic(http.ErrAbortHandler)
		case status != 0:
			w.WriteHeader(status)
		case r.Header.Get(authHeader) == "":
			w.WriteHeader(401)
		default:
			_, _ = io.WriteString(w, reply)
		}
	}))}
}

func failures(report string) (names []string) {
	for _, m := range regexp.MustCompile(`(?m)^FAILS +(\S+(?: \S+)*)`).FindAllStringSubmatch(report, -1) {
		names = append(names, m[1])
	}
	return names
}

func TestCheckFindsEachBrokenAssumption(t *testing.T) {
	for _, c := range []struct {
		changes         replies
		assumption, saw string
	}{
		{replies{secretsPath: "999"}, "Host", "SONARVIEW_BASE_URL"},
		{replies{secretsPath: "403", statusPath: "403"}, "Authentication", "Options.Authorize"},
		{replies{secretsPath: "404"}, "Routes", "GET " + secretsPath},
		{replies{statusPath: "404"}, "Routes", "GET " + statusPath},
		{replies{secretsPath: "<html>"}, "Secrets", "is not JSON"},
		{replies{secretsPath: `{"data":"PRIVATE"}`}, "Secrets", `saw ["data"]`},
		{replies{secretsPath: `{"secrets":[{"keyId":"a","value":"PRIVATE"}]}`}, "Secrets", `saw ["keyId" "value"]`},
		{replies{secretsPath: `{"secrets":[{"keyId":"a","secret":"s","scope":"account"},{"kid":"b"}]}`}, "Secrets", `saw ["kid"]`},
		{replies{secretsPath: `{"secrets":[{"keyId":"a","secret":"s","alcance":"conta"}]}`}, "Scope values", `"alcance"`},
		{replies{secretsPath: `{"secrets":[{"keyId":"a","secret":"s","scope":"conta"}]}`}, "Scope values", `"conta"`},
		{replies{secretsPath: `{"secrets":[{"keyId":"a","secret":"s","scope":"organization","org":1}]}`}, "Scope values", `"org"`},
		{replies{statusPath: `{"uuid":"PRIVATE","\u001b":1}`}, "Status", `"uuid"`},
		{replies{statusPath: `{"token":"t","status":"done","signers":[]}`}, "Status", `"done"`},
		{replies{statusPath: `{"token":"t","status":"sent","signers":[{"name":"n","status":"rejected"}]}`}, "Status", `"rejected"`},
		{replies{statusPath: `{"token":"t","external_id":"x","status":"sent","signers":[]}`}, "Status", `"external_id"`},
		{replies{statusPath: `{"token":"t","externalId":"x","status":"sent","signers":[{"name":"n","mail":"m","status":"viewed"}]}`}, "Status", `"mail"`},
		{replies{statusPath: `{"id":8,"token":"t","status":"sent","signers":[]}`}, "Ids", "not the number"},
		{replies{filePath: `{"link":"PRIVATE"}`}, "Fresh PDF link", `saw ["link"]`},
		{replies{filePath: "404"}, "Fresh PDF link", "Routes.SignedFile"},
		{replies{filePath: `{"url":"http://HOST/file?signature=PRIVATE"}`, "/file": "403"}, "Fresh PDF link", "403"},
	} {
		t.Run(c.assumption+" "+c.saw, func(t *testing.T) {
			t.Parallel()
			stdout, _ := c.changes.serve(t, "Authorization").run(t, 1, "check", "7")
			testkit.Equal(t, failures(stdout), []string{c.assumption})
			testkit.Contains(t, stdout, c.saw, "Override: ")
		})
	}
}

func TestCheckPassesOnlyWhatItTried(t *testing.T) {
	sh := replies{}.serve(t, "Authorization")
	stdout, _ := sh.run(t, 0, "check", "7")
	testkit.Contains(t, stdout, "8 hold, 0 fail, 6 were not tried")
	stdout, _ = sh.run(t, 0, "check")
	testkit.Contains(t, stdout, "5 hold, 0 fail, 9 were not tried")

	for _, unclear := range []replies{{secretsPath: `{"secrets":[]}`}, {statusPath: "400"}} {
		stdout, stderr := unclear.serve(t, "Authorization").run(t, 1, "check", "7")
		testkit.Equal(t, failures(stdout), nil)
		testkit.Contains(t, stderr, "incomplete")
	}
}

func TestCheckTakesOverrides(t *testing.T) {
	sh := replies{secretsPath: "404", "/keys": `{"secrets":[{"keyId":"a","secret":"s","scope":"account"}]}`}.serve(t, "X-Key")
	stdout, _ := sh.run(t, 1, "check", "7")
	testkit.Equal(t, failures(stdout), []string{"Authentication", "Routes"})
	sh.run(t, 0, "check", "7", "-auth-header", "X-Key", "-secrets-route", "/keys")
}

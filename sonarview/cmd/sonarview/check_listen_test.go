package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/internal/testkit"
)

// post is an HTTP request to check's listener.
type post struct{ body, signature string }

// completionWith is the resent delivery, with some of its text replaced.
func completionWith(secret string, oldnew ...string) post {
	body := strings.NewReplacer(oldnew...).Replace(`{"event_type":"doc_completed","token":"` + checkedToken + `","status":"completed",` +
		`"signers":[{"name":"PRIVATE","email":"PRIVATE@example.com","status":"signed"}],"signed_scope":"organization","organization_id":"org-1"}`)
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return post{body, fmt.Sprintf("keyId=k1,sha256=%x", mac.Sum(nil))}
}

// listenFor runs check -listen, and sends the posts once it has asked for a resend.
func listenFor(t *testing.T, changes replies, wait string, posts ...post) (stdout string, exit int) {
	t.Helper()
	var out, stderr testkit.Buffer
	resends := make(chan struct{}, 4)
	sh := changes.serve(t, func() { resends <- struct{}{} })
	done := make(chan int)
	go func() {
		done <- sh.app(&out, &stderr).main(t.Context(), []string{"check", "-listen", "127.0.0.1:0", "-wait", wait, "7"})
	}()

	address := regexp.MustCompile(`on (127\.0\.0\.1:\d+)`)
	for _, p := range posts {
		testkit.Eventually(t, 20*time.Second, "check to listen", func() bool { return address.MatchString(stderr.String()) })
		req, err := http.NewRequest(http.MethodPost, "http://"+address.FindStringSubmatch(stderr.String())[1], strings.NewReader(p.body))
		testkit.Must(t, err)
		req.Header.Set("X-Sonar-Signature", p.signature)
		resp, err := http.DefaultClient.Do(req)
		testkit.Must(t, err)
		testkit.Must(t, resp.Body.Close())
		testkit.Equal(t, resp.StatusCode, 503)
	}
	exit = <-done
	if len(resends) > 1 {
		t.Errorf("check asked for %d resends", len(resends))
	}
	testkit.Omits(t, out.String()+stderr.String(), "PRIVATE")
	return out.String(), exit
}

func TestCheckJudgesTheResentDelivery(t *testing.T) {
	const secret = "PRIVATE-1"
	genuine := completionWith(secret)
	withFingerprint := keysAre(`{"keyId":"k1","value":"PRIVATE-1","print":"public-1","scope":"organization","organizationId":"org-1"}`)
	for name, c := range map[string]struct {
		changes               replies
		posts                 []post
		failed, certain, says string
	}{
		"all is right":     {posts: []post{genuine}, says: "its origin is proven"},
		"both events":      {posts: []post{completionWith(secret, "doc_completed", "doc_signed"), genuine}, says: "Both doc_signed and doc_completed came"},
		"only doc_signed":  {posts: []post{completionWith(secret, "doc_completed", "doc_signed")}, says: "Only doc_signed came"},
		"no signed_scope":  {posts: []post{completionWith(secret, "signed_scope", "x")}, says: "its origin is not proven"},
		"a short digest":   {posts: []post{{genuine.body, "keyId=k1,sha256=abcd"}}, failed: "Digest"},
		"no signature":     {posts: []post{{genuine.body, ""}}, failed: "Digest"},
		"another secret":   {posts: []post{completionWith("other")}, failed: "Secret encoding", says: "No key in the list"},
		"another payload":  {posts: []post{completionWith(secret, `"event_type"`, `"event"`, `"token"`, `"uuid"`)}, failed: "Payload"},
		"another event":    {posts: []post{completionWith(secret, "doc_completed", "envelope.done")}, failed: "Payload"},
		"a scope word":     {posts: []post{completionWith(secret, `"organization"`, `"org"`)}, failed: "Scope in the body", says: "Choose words.scopes.org."},
		"another scope":    {posts: []post{completionWith(secret, `"organization"`, `"account"`)}, failed: "Scope in the body"},
		"another spelling": {posts: []post{completionWith(secret, "org-1", "ORG-1")}, failed: "Spelling of the owner", says: "403"},
		"the owner's field": {posts: []post{completionWith(secret, "organization_id", "organizationId")},
			failed: "Owner in the body", certain: `event.organization = "organizationId"`},
		"a secret in base64": {changes: keysAre(`{"keyId":"k1","secret":"UFJJVkFURS0x","scope":"organization","organizationId":"org-1"}`),
			posts: []post{genuine}, failed: "Secret encoding", certain: `secrets.encoding = "base64"`},
		"a stranger signs with a public field": {changes: withFingerprint,
			posts:  []post{{"junk", ""}, completionWith("public-1", checkedToken, otherUUID), completionWith("public-1", checkedToken, "7"), genuine},
			failed: "Secrets list", certain: `secrets.secret = "value"`},
		"the id as the secret": {changes: withFingerprint, posts: []post{completionWith("k1")}, failed: "Secrets list, Secret encoding"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wait := "3s"
			if name == "both events" {
				wait = "10m" // The second event ends the wait.
			}
			stdout, exit := listenFor(t, c.changes, wait, c.posts...)
			testkit.Equal(t, failedRows(stdout), c.failed)
			testkit.Equal(t, exit != 0, c.failed != "")
			testkit.Equal(t, certainLines(stdout), c.certain)
			testkit.Contains(t, stdout, c.says)
			if c.failed == "" {
				testkit.Omits(t, stdout, "must hold first", "No delivery came", "not finished")
			}
		})
	}
}

func TestCheckStopsWaiting(t *testing.T) {
	stdout, exit := listenFor(t, nil, "10ms")
	testkit.Equal(t, exit, 1)
	testkit.Equal(t, failedRows(stdout), "What a resend sends")
}

func TestCheckFindsNamesInTheResendsError(t *testing.T) {
	for name, reply := range map[string]string{
		"in a sentence":   `400 {"error":"The field 'numero' is required."}`,
		"above messages":  `422 {"errors":{"numero":["can't be blank"]}}`,
		"in a path":       `400 {"issues":[{"path":["numero"],"message":"Required"}]}`,
		"in a 200 saying": `200 {"ok":false,"error":"numero is required"}`,
	} {
		t.Run(name, func(t *testing.T) {
			stdout, _ := listenFor(t, replies{resendPath: reply}, "1m")
			testkit.Equal(t, failedRows(stdout), "Resend body")
			testkit.Equal(t, allMatches(`^Choose resend\.number\..*\n((?:  .*\n)*)`, stdout), "  \"numero\"\n")
		})
	}
}

func TestCheckRefusesWrongUsage(t *testing.T) {
	for line, cause := range map[string]string{
		"check -listen 127.0.0.1:0":           "needs the number",
		"check -listen 127.0.0.1 7":           "needs a free address",
		"check -listen 127.0.0.1:0 -wait 0 7": "-wait",
	} {
		t.Run(line, func(t *testing.T) {
			_, stderr := replies{}.serve(t, nil).run(t, 2, strings.Fields(line)...)
			testkit.Contains(t, stderr, cause)
		})
	}
}

package main

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sonarview-go/sonarsign/internal/testkit"
)

func keyWith(fields string) replies {
	return keysAre(`{"keyId":"k1","secret":"PRIVATE-1",` + fields + `}`)
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	testkit.Must(t, err)
	return string(data)
}

func TestCheckKeepsALineThatMayBeRight(t *testing.T) {
	const dono = `{"secrets":{"organization":"dono"}}`
	for name, c := range map[string]struct {
		changes               replies
		profile, kept, failed string
		offered               bool
	}{
		"null, scope unknown":   {keyWith(`"scope":"conta","dono":null`), dono, "dono", "Scope of a key", false},
		"absent, scope unknown": {keyWith(`"scope":"conta"`), dono, "dono", "Scope of a key", false},
		"under a null":          {keyWith(`"scope":"conta","dono":null`), `{"secrets":{"organization":"dono.id"}}`, "dono.id", "Scope of a key", false},
		"null, own scope":       {keyWith(`"scope":"organization","dono":null`), dono, "dono", "", true},
		"a null scope":          {keyWith(`"alcance":null,"organizationId":"org-1"`), `{"secrets":{"scope":"alcance"}}`, "alcance", "", true},
		"a null owner":          {statusWith(`"organizationId":"org-1"`, `"dono":null`), `{"status":{"organization":"dono"}}`, "dono", "", true},
		"an omitted field":      {statusWith(`"externalId":null,`, ""), `{"status":{"external_id":"ref"}}`, "ref", "Status", true},
		"a null needed field":   {statusWith(`"status":"COMPLETED"`, `"fase":null`), `{"status":{"status":"fase"}}`, "fase", "Status", true},
	} {
		t.Run(name, func(t *testing.T) {
			exit := 0
			if c.failed != "" {
				exit = 1
			}
			stdout, _ := c.changes.serve(t, nil).using(t, c.profile).run(t, exit, "check", "7")
			testkit.Equal(t, failedRows(stdout), c.failed)
			testkit.Contains(t, stdout, `: "`+c.kept+`"`)
			testkit.Equal(t, strings.Contains(stdout, "\n  \""+c.kept+`"  `), c.offered)
			testkit.Equal(t, strings.Contains(stdout, "\n  \"-\"") && !c.offered, false)
		})
	}
}

func TestCheckAsksForTheOrganization(t *testing.T) {
	accountKey := keyWith(`"scope":"account"`)
	noOwner := statusWith(`"organizationId":"org-1",`, "")
	const noOwnerProfile = `{"status":{"organization":"-"}}`
	for name, c := range map[string]struct {
		changes             replies
		profile             string
		exit                int
		line, offered, says string
	}{
		"status and list agree": {line: "org-1"},
		"the status alone":      {changes: accountKey, offered: "org-1"},
		"the list disagrees":    {changes: keyWith(`"scope":"organization","organizationId":"org-2"`), offered: "org-1"},
		"the list alone":        {changes: noOwner, profile: noOwnerProfile, offered: "org-1"},
		"the keys depend on it": {profile: `{"secrets":{"organization":"-"}}`, exit: 1, line: "CHOOSE", offered: "org-1"},
		"nothing shows it": {changes: replies{secretsPath: accountKey[secretsPath], statusPath: noOwner[statusPath]}, profile: noOwnerProfile,
			says: "To find your organization's id"},
		"not an id": {changes: replies{secretsPath: accountKey[secretsPath], statusPath: statusWith("org-1", "PRIVATE@example.com")[statusPath]},
			says: "To find your organization's id"},
	} {
		t.Run(name, func(t *testing.T) {
			stdout, _ := c.changes.serve(t, nil).using(t, c.profile).run(t, c.exit, "check", "7")
			testkit.Contains(t, stdout, "WARNING    Your organization", c.says)
			testkit.Equal(t, allMatches(`^  "organization": "(.*)"`, stdout), c.line)
			testkit.Equal(t, allMatches(`^Choose organization\..*\n(?:The .*\n)?  "(.*?)"`, stdout), c.offered)
		})
	}
	stdout, _ := replies{}.serve(t, nil).using(t, `{"organization":"org-1"}`).run(t, 0, "check", "7")
	testkit.Contains(t, stdout, "holds      Your organization", "Warnings: 0.")
}

func TestCheckWithoutListenEndsWithTheCommandThatFinishes(t *testing.T) {
	sh := replies{}.serve(t, nil)
	path := filepath.Join(t.TempDir(), "my profile.json")
	testkit.Must(t, os.WriteFile(path, []byte(`{"organization":"org-1"}`), 0o600))
	stdout, _ := sh.run(t, 0, "check", "7", "-profile", path, "-auth-header", "X-Key")
	_, end, _ := strings.Cut(stdout, "The profile is not finished until a run with -listen passes.")
	testkit.Equal(t, allMatches(`^  (.*)\n\z`, end), "sonarview check -profile '"+path+"' -auth-header X-Key -listen 127.0.0.1:8080 7")
}

func TestCheckListsTheMeaningsWithNoWord(t *testing.T) {
	const scopes = "words.scopes has no word for: account"
	const statuses = "words.statuses has no word for: draft, sent, in_progress, canceled, expired"
	for name, c := range map[string]struct{ word, profile, want string }{
		"our words": {"completed", "", ""},
		"their words": {"feito", `{"words":{"statuses":{"feito":"completed"},"signer_statuses":{"novo":"pending"}}}`,
			scopes + ", " + statuses + ", words.signer_statuses has no word for: notified, viewed, declined"},
		"no signers": {"feito", `{"status":{"signers":"-"},"words":{"statuses":{"feito":"completed"}}}`, scopes + ", " + statuses},
	} {
		t.Run(name, func(t *testing.T) {
			stdout, _ := statusWith("COMPLETED", c.word).serve(t, nil).using(t, c.profile).run(t, 0, "check", "7")
			testkit.Equal(t, allMatches(`(words\.\w+ has no word for: [^.]*)`, stdout), c.want)
		})
	}
}

func TestCheckWritesThePrintedProfile(t *testing.T) {
	sh := statusWith(`"externalId":null`, `"ref":null`).serve(t, nil).using(t, `{"auth":{"scheme":"Token"}}`)
	before, err := os.Stat(sh.profile)
	testkit.Must(t, err)
	link := filepath.Join(t.TempDir(), "link.json")
	testkit.Must(t, os.Symlink(sh.profile, link))

	stdout, _ := sh.run(t, 1, "check", "-write", link, "7")
	written := contentOf(t, sh.profile)
	testkit.Contains(t, written, `"scheme": "Token"`, `"external_id": "CHOOSE"`)
	testkit.Contains(t, stdout, written)
	after, err := os.Stat(sh.profile)
	testkit.Must(t, err)
	testkit.Equal(t, after.Mode(), before.Mode())

	chosen := strings.Replace(written, "CHOOSE", "ref", 1)
	testkit.Must(t, os.WriteFile(sh.profile, []byte(chosen), 0o600))
	fresh := filepath.Join(t.TempDir(), "new.json")
	sh.run(t, 0, "check", "-write", fresh, "7")
	testkit.Equal(t, contentOf(t, fresh), chosen)

	_, stderr := sh.run(t, 2, "check", "-write", t.TempDir(), "7")
	testkit.Contains(t, stderr, "ordinary file")
}

func TestCheckNeverPassesWithAPlaceholder(t *testing.T) {
	stdout, _ := keyWith(`"scope":"organization"`).serve(t, nil).run(t, 0, "check", "7")
	testkit.Contains(t, stdout, "Choose secrets.organization.", "\n  \"organizationId\"  ")
	testkit.Omits(t, stdout, "CHOOSE")
}

func TestEverySubcommandRefusesAPlaceholder(t *testing.T) {
	_, sh := newProvider(t)
	for key, c := range map[string]struct{ profile, says string }{
		"organization":         {profile: `{"organization":"CHOOSE"}`},
		"secrets.organization": {profile: `{"secrets":{"organization":"CHOOSE"}}`},
		"words.scopes.conta":   {`{"words":{"scopes":{"conta":"CHOOSE"}}}`, "must be one of"},
	} {
		for _, line := range []string{"check", "status 1", "resend 1", "download 1 f", "verify -signature x f", "trigger completed " + sh.baseURL, "sandbox -addr 127.0.0.1:0"} {
			t.Run(key+"/"+strings.Fields(line)[0], func(t *testing.T) {
				_, stderr := sh.using(t, c.profile).run(t, 2, strings.Fields(line)...)
				testkit.Contains(t, stderr, key, cmp.Or(c.says, `"CHOOSE"`))
			})
		}
	}
}

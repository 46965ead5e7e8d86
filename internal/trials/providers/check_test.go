package providers_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sonarview-go/sonarsign/internal/testkit"
)

// rightDefaults are the keys that a provider's profile leaves out, since the
// default is right. Check may ask about them while their list is unknown.
var rightDefaults = profile{"secrets.key_id": "keyId", "secrets.secret": "secret", "secrets.scope": "scope",
	"status.signer_name": "name", "status.signer_email": "email", "status.signer_status": "status"}

func testFollowingCheck(t *testing.T, p provider, command string) {
	right := p.profile(t)
	mine := maps.Clone(right)
	maps.DeleteFunc(mine, func(key, _ string) bool {
		return !strings.HasPrefix(key, "auth.") && !strings.HasPrefix(key, "routes.")
	})
	b := p.start(t)

	for run := 1; ; run++ {
		path := mine.save(t)
		output, passed := terminal{backend: b, command: command, profile: path}.check(t, p.ref)
		t.Logf("run %d:\n%s", run, output)
		if passed {
			if mine["organization"] == "" { // It is only a warning.
				mine = follow(t, output, right)
			}
			testkit.Equal(t, mine, right)
			useLibrary(t, b, mine.save(t)).mustBeClean(t)
			return
		}
		if run == 3 {
			t.Fatal("the third run still fails")
		}
		mine = follow(t, output, right)
	}
}

var (
	printedProfile = regexp.MustCompile(`(?ms)^\{$.*?^\}$`)
	printedChoice  = regexp.MustCompile(`(?m)^Choose (.+?)\. `)
	printedOption  = regexp.MustCompile(`(?m)^  (".*?")(?:  +(.*))?$`)
)

// follow does what check's output says, as a user would who has the provider's
// docs: she recognizes the right candidate, but thinks of nothing herself.
func follow(t *testing.T, output string, right profile) profile {
	t.Helper()
	docs := maps.Clone(rightDefaults)
	maps.Copy(docs, right)

	next := parseProfile(t, []byte(printedProfile.FindString(output)))
	for key, value := range next {
		if value != "CHOOSE" && value != docs[key] {
			t.Errorf("check is certain that %s is %q, but it is %q", key, value, docs[key])
		}
	}
	for paragraph := range strings.SplitSeq(output, "\n\n") {
		for _, choice := range printedChoice.FindAllStringSubmatch(paragraph, -1) {
			key := choice[1]
			for _, option := range printedOption.FindAllStringSubmatch(paragraph, -1) {
				if value, _ := strconv.Unquote(option[1]); value != docs[key] {
					continue
				}
				next[key] = docs[key]
				if strings.Contains(option[2], `also set "organization"`) {
					next["organization"] = docs["organization"]
				}
			}
		}
	}
	for key, value := range next {
		if value == "CHOOSE" {
			t.Fatalf("%q is not among the candidates for %s", docs[key], key)
		}
	}
	return next
}

func testMissingLines(t *testing.T, p provider, command string) {
	whole := p.profile(t)
	for _, key := range slices.Sorted(maps.Keys(whole)) {
		t.Run(key, func(t *testing.T) {
			t.Parallel()
			lacking := maps.Clone(whole)
			delete(lacking, key)
			b, path := p.start(t), lacking.save(t)
			s := useLibrary(t, b, path)
			s.mustNotBeWrong(t)

			named := key
			if strings.HasPrefix(key, "words.") {
				named = key[:strings.LastIndex(key, ".")]
			}
			if strings.Contains(fmt.Sprint(s.errs), strconv.Quote(named)) || len(s.unproven) > 0 {
				return
			}
			output, passed := terminal{backend: b, command: command, profile: path}.check(t, p.ref)
			if passed && key != "organization" { // Its absence is safe, so it is only a warning.
				t.Errorf("the library names no key, and check passes:\n%s", output)
			}
			testkit.Equal(t, follow(t, output, whole), whole)
		})
	}
}

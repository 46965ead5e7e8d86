package newuser_test

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

func snippets(page, language string) (list []string) {
	for _, m := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
		list = append(list, m[1])
	}
	return list
}

// anchors returns the ids that GitHub gives a page's headings.
func anchors(page string) (list []string) {
	for _, m := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		list = append(list, strings.ReplaceAll(regexp.MustCompile(`[^\pL\d _-]`).ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
	}
	return list
}

func fold(code string) string { return strings.Join(strings.Fields(code), " ") }

// Each Go snippet must stand, but for white space, in a file that CI compiles.
func TestSnippetsAreCompiledCodeAndLinksHold(t *testing.T) {
	var code strings.Builder
	pages := map[string]string{}
	for _, name := range files(t) {
		path := filepath.Join(rig.Root(), name)
		switch {
		case strings.HasSuffix(name, ".md"):
			pages[path] = read(t, path)
		case strings.HasSuffix(name, ".go") && name != "doc.go":
			code.WriteString(fold(read(t, path)))
		}
	}

	count := 0
	for path, page := range pages {
		for _, snippet := range snippets(page, "go") {
			if count++; !strings.Contains(code.String(), fold(snippet)) {
				t.Errorf("%s: no Go file holds this snippet:\n%s", path, snippet)
			}
		}
		for _, link := range regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(page, -1) {
			target := filepath.Join(filepath.Dir(path), cmp.Or(link[1], filepath.Base(path)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if link[2] != "" && !slices.Contains(anchors(pages[target]), link[2]) {
				t.Errorf("%s: %s has no heading for #%s", path, target, link[2])
			}
		}
	}
	if count < 10 {
		t.Errorf("found only %d snippets", count)
	}
}

func TestOperationsDescribesEveryTable(t *testing.T) {
	page := read(t, filepath.Join(rig.Root(), "docs", "operations.md"))
	tables := regexp.MustCompile(`CREATE TABLE IF NOT EXISTS (\w+)`).FindAllStringSubmatch(inbox.Schema(dedupe.PostgreSQL), -1)
	testkit.Equal(t, len(tables), 11)
	for _, table := range tables {
		testkit.Contains(t, page, "`"+table[1]+"`")
	}
}

func TestOperationsNamesEveryProblem(t *testing.T) {
	page := read(t, filepath.Join(rig.Root(), "docs", "operations.md"))
	for _, kind := range inbox.ProblemKinds() {
		testkit.Contains(t, page, "`"+string(kind)+"`")
	}
}

func TestTroubleshootingCoversEveryError(t *testing.T) {
	page := read(t, filepath.Join(rig.Root(), "docs", "troubleshooting.md"))
	operations := read(t, filepath.Join(rig.Root(), "docs", "operations.md")) // It has the inbox's outcomes.
	declared := regexp.MustCompile(`\b(Err[A-Z]\w+) += |Outcome += "(\w+)"`)
	for _, name := range files(t) {
		if strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") && !strings.Contains(name, "internal/") {
			for _, m := range declared.FindAllStringSubmatch(read(t, filepath.Join(rig.Root(), name)), -1) {
				if !strings.Contains(page+operations, m[1]+m[2]+"`") {
					t.Errorf("%s%s, from %s, is not on the page", m[1], m[2], name)
				}
			}
		}
	}
}

package console

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

func TestEveryTextHasBothLanguages(t *testing.T) {
	verbs := regexp.MustCompile(`%.?`)
	for name, text := range texts {
		if text.Portuguese == "" || text.English == "" {
			t.Errorf("%s lacks a language", name)
		}
		if !slices.Equal(verbs.FindAllString(text.Portuguese, -1), verbs.FindAllString(text.English, -1)) {
			t.Errorf("%s takes different values in each language", name)
		}
	}
}

// matches returns the first group of each match of a pattern in some source files.
func matches(t *testing.T, files, pattern string) (found []string) {
	paths, _ := filepath.Glob(files)
	for _, path := range paths {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(source, -1) {
			found = append(found, string(match[1]))
		}
	}
	if len(found) == 0 {
		t.Fatalf("nothing in %s matches %s", files, pattern)
	}
	return found
}

func want[T any](t *testing.T, words []T, formats ...string) {
	t.Helper()
	for _, word := range words {
		for _, format := range formats {
			if name := fmt.Sprintf(format, word); texts[name] == (Text{}) {
				t.Errorf("there is no text for %s", name)
			}
		}
	}
}

func TestEverythingHasAText(t *testing.T) {
	want(t, inbox.ProblemKinds(), "problem.%s", "problem.%s.means", "problem.%s.do")
	want(t, inbox.FaultKinds(), "fault.%s", "fault.%s.means", "fault.%s.do")
	want(t, events.Types(), "event.%s")
	want(t, []Role{Viewer, Support, Admin}, "role.%d")
	want(t, matches(t, "../*.go", `\w +Outcome = "(\w+)"`), "outcome.%s")
	want(t, matches(t, "../*.go", `\w +Standing = "(\w+)"`), "standing.%s", "standing.%s.means")
	want(t, matches(t, "../*.go", `\w +ActionKind = "(\w+)"`), "history.%s")
	want(t, matches(t, "pages/*.html", `say(?:Count)? "([\w.-]+)"`), "%s")
	want(t, matches(t, "*.go", `\.say(?:Count)?\("([\w.-]+)"[,)]`), "%s")
	want(t, matches(t, "*.go", `refusal\{http\.\w+, "(\w+)"`), "error.%s", "error.%s.detail")
	want(t, matches(t, "answer.go", ` say\("(\w+)"`), "answer.%s", "answer.%s.detail")
	for name, a := range actions {
		want(t, []string{name}, "action.%s", "action.%s.did")
		if a.role == Admin {
			want(t, []string{name}, "action.%s.means", "action.%s.sure")
		}
		if a.inBulk {
			want(t, []string{name}, "action.%s.means", "action.%s.all")
		}
	}
	for _, kind := range inbox.ProblemKinds() {
		if len(remedies[kind]) == 0 || slices.ContainsFunc(remedies[kind], func(name string) bool { return actions[name].do == nil }) {
			t.Errorf("the remedies of %s are %q, want some actions", kind, remedies[kind])
		}
	}
}

func TestLanguage(t *testing.T) {
	for _, c := range []struct{ browser, cookie, query, want string }{
		{"", "", "", "pt-BR"},
		{"pt-PT,en;q=0.9", "", "", "pt-BR"},
		{"de, en-GB;q=0.9, pt;q=0.8", "", "", "en"},
		{"en", "pt-BR", "", "pt-BR"},
		{"pt", "pt-BR", "en", "en"},
		{"en", "xx", "yy", "en"},
	} {
		header := http.Header{"Accept-Language": {c.browser}, "Cookie": {languageCookie + "=" + c.cookie}}
		if page := ask(as(Viewer), "GET", link("none", "lang", c.query), header).Body.String(); !strings.Contains(page, `<html lang="`+c.want) {
			t.Errorf("%+v gives %.40q", c, page)
		}
	}
}

func TestTimesShowTheirZone(t *testing.T) {
	now := time.Date(2026, 3, 10, 1, 30, 0, 0, time.UTC)
	for _, c := range []struct {
		zone *time.Location
		at   time.Time
		want string
	}{
		{nil, now.Add(-3 * time.Hour), "hoje às 19:30 UTC−3"},
		{time.UTC, now.Add(-3 * time.Hour), "ontem às 22:30 UTC"},
		{time.FixedZone("", 19800), now.AddDate(0, 0, 2), "12/03/2026 às 07:00 UTC+5:30"},
		{time.FixedZone("", -36000), now.AddDate(0, 0, 1), "amanhã às 15:30 UTC−10"},
	} {
		r := New(nil, nil, &Options{Zone: c.zone, Now: func() time.Time { return now }}).(*console).readers[audience{portuguese, Viewer}]
		if got := strings.ReplaceAll(r.when(c.at), "\u00a0", " "); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestAViewerSeesNoLinkInAText(t *testing.T) {
	viewer := &reader{audience: audience{english, Viewer}}
	for _, text := range []string{
		`Get "https://files.example/a.pdf?sig=secret": EOF`, `{"url":"https:\/\/files.example\/secret"}`, "next=HTTPS%3A%2F%2Fsecret",
		"see www.secret.example", "files.example:8443/secret", "GET /a.pdf?sig=secret", strings.Repeat("a ", 190) + "https://secret.example/a",
	} {
		if got := viewer.long(text); strings.Contains(got, "secret") || !strings.Contains(got, "[hidden link]") {
			t.Errorf("%q is shown as %q", text, got)
		}
	}
	for _, text := range []string{"maria@example.com.br", "EMP-12/2026", "Por quê? Não sei."} {
		if got := viewer.long(text); got != text {
			t.Errorf("%q is shown as %q", text, got)
		}
	}
}

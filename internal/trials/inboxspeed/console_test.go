package inboxspeed_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview/inbox/console"
)

const manyViews = 10_000

// consolePages opens each page of the console as an admin. The last open signature request must have manyViews.
func consolePages(s *service, p population) []operation {
	admin := func(http.ResponseWriter, *http.Request) (console.User, bool) {
		return console.User{Name: "support", Role: console.Admin}, true
	}
	handler := console.New(s.Inbox, admin, &console.Options{Logger: testkit.Quiet})
	page := func(name string, query func() string) operation {
		weight := new(int)
		return operation{"page-" + name, func(t testing.TB) {
			w, address := httptest.NewRecorder(), "/?"+query()
			if handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, address, nil)); w.Code == http.StatusSeeOther {
				address, w = "/"+w.Header().Get("Location"), httptest.NewRecorder()
				handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, address, nil))
			}
			if *weight = w.Body.Len(); w.Code != http.StatusOK {
				t.Errorf("%s answered %d", address, w.Code)
			}
		}, weight}
	}
	fixed := func(format string, values ...any) func() string {
		return func() string { return fmt.Sprintf(format, values...) }
	}
	closed, viewed := p.anyClosed(), tokenOf(p.open)
	day := func(ago int) string { return time.Now().AddDate(0, 0, -ago).Format(time.DateOnly) }
	aboutClosed := func(name string) func() string {
		return func() string { return "page=" + name + "&token=" + tokenOf(closed()) }
	}
	return []operation{
		page("overview", fixed("")),
		page("problems", fixed("page=problems&kind=receiver_failed")),
		page("problems-last", fixed("page=problems&kind=receiver_failed&skip=%d", p.problems/4-1)),
		page("search-found", func() string { return fmt.Sprint("q=loan-", closed()) }),
		page("search-unknown", fixed("q=nobody")),
		page("request", aboutClosed("request")),
		page("request-views", fixed("page=request&token=%s", viewed)),
		page("request-views-last", fixed("page=request&token=%s&deliveries=%d", viewed, manyViews-1)),
		page("delivery", aboutClosed("delivery")),
		page("confirm-one", aboutClosed("erase")),
		page("confirm-all", fixed("page=release&kind=imported")),
		page("replay-count", fixed("page=replay-all&type=doc_completed&from=%s&to=%s", day(90), day(0))),
	}
}

func TestEachPageOfTheConsoleWeighsUnder100KB(t *testing.T) {
	p := population{open: 10, problems: 1_000, closed: 1_000}
	s, d := p.serve(t, onSQLite, nil)
	addViews(t, s, d, p.open, manyViews)
	for _, page := range consolePages(s, p) {
		if page.do(t); *page.weight >= 100_000 {
			t.Errorf("%s weighs %d bytes", page.name, *page.weight)
		}
	}
}

package console_test

import (
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

// page is an answer over plain HTTP, in English. Every page is checked for its weight and its texts.
type page struct {
	w      *world
	path   string
	status int
	header http.Header
	body   string
}

func (w *world) fetch(method, address string, form url.Values) page {
	w.t.Helper()
	r, err := http.NewRequest(method, w.url+address, strings.NewReader(form.Encode()))
	w.must(err)
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	r.Header.Set("Accept-Language", "en")
	answer, err := http.DefaultClient.Do(r)
	w.must(err)
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	w.must(err)
	p := page{w, r.URL.Path, answer.StatusCode, answer.Header, string(body)}
	if strings.HasPrefix(p.header.Get("Content-Type"), "text/html") {
		if p.wantNo("missing text", "%!", "ZgotmplZ"); len(body) >= 100_000 {
			w.t.Errorf("%.80s weighs %d bytes", address, len(body))
		}
	}
	return p
}

func (w *world) get(address string) page {
	w.t.Helper()
	return w.fetch("GET", address, nil)
}

// admin opens a page about a token.
func (w *world) admin(name, token string) page {
	w.t.Helper()
	return w.get("/admin/?page=" + name + "&token=" + url.QueryEscape(token))
}

// all returns the first group of each match.
func (p page) all(pattern string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(p.body, -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	return found
}

// submit sends the page's first form that posts, confirmed, with names and values.
func (p page) submit(pairs ...string) page {
	p.w.t.Helper()
	form := url.Values{"confirmed": {"yes"}}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	addresses := p.all(`method="post" action="([^"]+)"`)
	if len(addresses) == 0 {
		p.w.t.Fatalf("the page has no form:\n%s", p.text())
	}
	return p.w.fetch("POST", p.path+addresses[0], form)
}

var markup = regexp.MustCompile(`(?s)<style>.*</style>|<[^>]*>`)

func (p page) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(markup.ReplaceAllString(p.body, " "))), " ")
}

func (p page) want(status int, texts ...string) page {
	p.w.t.Helper()
	if p.status != status {
		p.w.t.Errorf("the status is %d, want %d:\n%.3000s", p.status, status, p.text())
	}
	for _, text := range texts {
		if !strings.Contains(p.text(), text) {
			p.w.t.Errorf("the page lacks %q:\n%.3000s", text, p.text())
		}
	}
	return p
}

func (p page) wantNo(texts ...string) {
	p.w.t.Helper()
	for _, text := range texts {
		if strings.Contains(p.body, text) {
			p.w.t.Errorf("the page has %q:\n%.3000s", text, p.text())
		}
	}
}

// crawl opens all that a role can reach from the overview and from some searches, by links
// and by the buttons that open a delivery.
func (w *world) crawl(path string, visit func(address string, p page), searches ...string) {
	w.t.Helper()
	seen := map[string]bool{"?": true}
	queue := []string{"?"}
	for _, text := range searches {
		queue = append(queue, "?q="+url.QueryEscape(text))
	}
	for ; len(queue) > 0; queue = queue[1:] {
		p := w.get(path + queue[0])
		if p.status != 200 {
			w.t.Errorf("%.80s gives %d: %.300s", queue[0], p.status, p.text())
		}
		visit(path+queue[0], p)
		links := p.all(`href="(\?[^"#]*)`)
		for _, position := range p.all(`name="position" value="(\d+)"`) {
			links = append(links, "?page=delivery&position="+position+"&token="+p.all(`name="token" value="([^"]*)"`)[0])
		}
		for _, link := range links {
			if !seen[link] && !strings.Contains(link, "lang=") {
				seen[link], queue = true, append(queue, link)
			}
		}
	}
}

// deliver sends an event that the fake provider never would, under the key that is in use.
func (w *world) deliver(e events.Event) *httptest.ResponseRecorder {
	key := w.provider.Key("")
	e.Common().ClaimedOrganization, e.Common().SignedScope = "org-1", key.Scope
	answer := httptest.NewRecorder()
	w.box.ServeHTTP(answer, webhooktest.NewRequest(key, e))
	return answer
}

func (w *world) send(e events.Event) {
	w.t.Helper()
	if answer := w.deliver(e); answer.Code != 200 {
		w.t.Fatalf("the delivery got %d: %s", answer.Code, answer.Body)
	}
}

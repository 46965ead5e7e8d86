package console

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"sync"
)

var (
	//go:embed pages/*.html
	pageFiles embed.FS
	//go:embed pages/style.css
	style string

	styleSum = sha256.Sum256([]byte(style))
	policy   = "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(styleSum[:]) + "'; " +
		"img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// audience is all about a visitor that changes how a page is written.
type audience struct {
	language language
	role     Role
}

// reader writes pages for one audience.
type reader struct {
	audience
	options *Options
	pages   func() *template.Template
}

func newReaders(opts *Options) map[audience]*reader {
	readers := map[audience]*reader{}
	for _, language := range []language{portuguese, english} {
		for role := Viewer; role <= Admin; role++ {
			r := &reader{audience: audience{language, role}, options: opts}
			r.pages = sync.OnceValue(r.parse)
			readers[r.audience] = r
		}
	}
	return readers
}

func (r *reader) parse() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"say": r.say, "sayCount": r.sayCount, "sayOr": r.sayOr, "number": r.number, "when": r.when, "day": r.day,
		"quote": r.quote, "short": r.short, "long": r.long, "may": r.may,
		"link": link, "about": about, "encodeToken": encodeToken,
	}).ParseFS(pageFiles, "pages/*.html"))
}

func (r *reader) may(page string) bool { return r.role >= routes[page].role }

// frame is what every page has around its content.
type frame struct {
	Language, OtherLanguage language
	Service, Title          string
	Page, Searched, Switch  string
	User                    *User
	Style                   template.CSS
	Content                 template.HTML
}

// render writes nothing if it fails.
func (v *visit) render(status int, name, title string, data any) error {
	var content, page bytes.Buffer
	if err := v.pages().ExecuteTemplate(&content, name+".html", data); err != nil {
		return err
	}
	err := v.pages().ExecuteTemplate(&page, "frame.html", frame{
		Language: v.language, OtherLanguage: v.language.other(),
		Service: cmp.Or(v.opts.Title, v.say("title")), Title: title,
		Page: name, Searched: v.query.Get("q"), Switch: v.here("lang", string(v.language.other())),
		User: v.user, Style: template.CSS(style), Content: template.HTML(content.String()),
	})
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Security-Policy", policy)
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = page.WriteTo(v.w) // An error means that the browser has gone.
	return nil
}

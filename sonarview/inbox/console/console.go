// Package console is a web page on which support staff can see what an inbox knows, and
// resolve its problems, in Brazilian Portuguese or in English.
//
//	mux.Handle("/admin/sign/", console.New(box, console.Password("suporte", password), nil))
//
// It works under any path, with or without http.StripPrefix, because only the query names
// a page. A link from your own system to "?q=" and an external id opens that signature
// request. It needs no JavaScript, makes the browser fetch nothing else, and uses only the
// inbox's exported API. Serve it over HTTPS.
package console

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// Options tunes the console. Nil, or a zero field, means the default.
type Options struct {
	// Title names your service at the top of each page. Default: "Assinaturas" or "Signatures".
	Title string
	// Processed is your word for what the receiver does with a completion, such as "pago" and
	// "paid". Choose one that is true once the receiver has returned nil. Default: "processado"
	// and "processed".
	Processed Text
	// Zone is the time zone of every time that is shown or typed. Default: UTC−3, Brasília's.
	Zone *time.Location
	// Logger gets the errors that keep a page from being shown. Default: slog.Default().
	Logger *slog.Logger
	// Now must be the inbox's Options.Now, if you have set that. Default: time.Now.
	Now func() time.Time
}

type console struct {
	box       *inbox.Inbox
	authorize Authorize
	opts      Options
	readers   map[audience]*reader
	origins   http.CrossOriginProtection
}

// New returns the console of an inbox. authorize is asked about every request, and if it is
// nil, nobody gets in. New does no I/O and starts no goroutine.
func New(box *inbox.Inbox, authorize Authorize, opts *Options) http.Handler {
	c := &console{box: box, authorize: authorize, opts: *cmp.Or(opts, &Options{})}
	c.opts.Zone = cmp.Or(c.opts.Zone, time.FixedZone("UTC-3", -3*60*60))
	c.opts.Logger = cmp.Or(c.opts.Logger, slog.Default())
	if c.opts.Now == nil {
		c.opts.Now = time.Now
	}
	c.readers = newReaders(&c.opts)
	return c
}

// visit is one request of a browser.
type visit struct {
	*console
	*reader
	ctx   context.Context
	w     http.ResponseWriter
	r     *http.Request
	query url.Values
	user  *User // nil until the login has passed
}

func (c *console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")

	v := &visit{console: c, w: w, r: r, query: r.URL.Query()}
	v.reader = c.readers[audience{v.chooseLanguage(), Viewer}]
	if err := v.serve(); err != nil {
		v.showError(err)
	}
}

const maxFormBytes = 64 << 10

func (v *visit) serve() error {
	if admitted, err := v.logIn(); !admitted {
		return err
	}
	route, known := routes[v.query.Get("page")]
	switch {
	case !known:
		return refusal{http.StatusNotFound, "no_page"}
	case v.user.Role < route.role:
		return refusal{http.StatusForbidden, "role"}
	case v.r.Method == http.MethodGet, v.r.Method == http.MethodHead:
		return route.get(v)
	case v.r.Method != http.MethodPost, route.post == nil:
		return refusal{http.StatusMethodNotAllowed, "no_page"}
	case v.origins.Check(v.r) != nil:
		return refusal{http.StatusForbidden, "origin"}
	}
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxFormBytes)
	if v.r.ParseForm() != nil {
		return errBadForm
	}
	return route.post(v)
}

// refusal is an error that has words of its own in texts.
type refusal struct {
	status int
	name   string
}

func (r refusal) Error() string { return texts["error."+r.name].English }

var (
	errBadForm    = refusal{http.StatusBadRequest, "form"}
	errNoDocument = refusal{http.StatusNotFound, "no_document"}
)

// showError takes any error but a refusal for the database's, since actions report their own.
func (v *visit) showError(err error) {
	var page struct{ Name, Failure string }
	known := refusal{http.StatusServiceUnavailable, "database"}
	if !errors.As(err, &known) {
		page.Failure = err.Error()
		if v.r.Context().Err() == nil {
			v.opts.Logger.ErrorContext(v.r.Context(), "console: a page could not be shown", "error", err)
		}
	}
	page.Name = "error." + known.name
	if err := v.render(known.status, "error", v.say(page.Name), page); err != nil {
		http.Error(v.w, err.Error(), http.StatusInternalServerError)
	}
}

// count reads a position or a total from the query. Anything else counts as 0.
func (v *visit) count(name string) int {
	n, _ := strconv.ParseUint(v.query.Get(name), 10, 30)
	return int(n)
}

// moment reads a time that stamp wrote in the query.
func (v *visit) moment(name string) (time.Time, error) {
	micros, err := strconv.ParseInt(v.query.Get(name), 10, 64)
	if err != nil {
		return time.Time{}, errBadForm
	}
	return time.UnixMicro(micros), nil
}

func stamp(t time.Time) string { return strconv.FormatInt(t.UnixMicro(), 10) }

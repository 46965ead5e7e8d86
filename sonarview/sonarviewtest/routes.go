package sonarviewtest

import (
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/internal/jsonpath"
)

// route matches one of the profile's routes. http.ServeMux cannot: a placeholder
// may stand in a query or in part of a segment, and two routes may differ only in
// whether they take a number or a token.
type route struct {
	method   string
	pattern  *regexp.Regexp
	hasQuery bool
	serve    handler
}

// handler gets what stood for the route's placeholder.
type handler func(w http.ResponseWriter, r *http.Request, value string)

const resendPath = "/v1/webhook/resend"

var placeholders = strings.NewReplacer(`\{id\}`, `(\d+)`, `\{token\}`, `([^/?&]+)`)

func newRoute(method, template string, serve handler) route {
	path, query, hasQuery := strings.Cut(template, "?")
	path, _ = url.PathUnescape(path) // The client has checked the profile.
	if hasQuery {
		path += "?" + query
	}
	return route{method, regexp.MustCompile("^" + placeholders.Replace(regexp.QuoteMeta(path)) + "$"), hasQuery, serve}
}

func (rt route) match(r *http.Request) (value string, ok bool) {
	target := r.URL.Path
	if rt.hasQuery {
		target += "?" + r.URL.RawQuery
	}
	found := rt.pattern.FindStringSubmatch(target)
	if found == nil {
		return "", false
	}
	return found[len(found)-1], true
}

func (s *Server) routes() http.Handler {
	paths := s.profile.Routes
	api := []route{
		newRoute(http.MethodGet, paths.Secrets, s.serveSecrets),
		newRoute(http.MethodPost, resendPath, s.serveResend),
		newRoute(http.MethodGet, paths.SignedFile, s.byNumber(s.serveLink)),
		newRoute(http.MethodGet, paths.Status, s.byNumber(s.serveStatus)),
	}
	if paths.StatusByToken != "" {
		api = append(api, newRoute(http.MethodGet, paths.StatusByToken, s.byToken(s.serveStatus)))
	}
	if s.opts.CreateRoute != "" {
		api = append(api, newRoute(http.MethodPost, s.opts.CreateRoute, s.serveCreate))
	}
	files := []route{newRoute(http.MethodGet, filesPath+"{id}", s.byNumber(s.serveFile))}

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		down := s.outage
		s.mu.Unlock()
		switch {
		case down:
			fail(w, http.StatusServiceUnavailable, "outage")
		case strings.HasPrefix(r.URL.Path, filesPath):
			dispatch(w, r, files)
		case !s.authorized(r):
			fail(w, http.StatusUnauthorized, "wrong API key, or not in the header that the fake provider's profile names")
		default:
			dispatch(w, r, api)
		}
	})
}

func (s *Server) authorized(r *http.Request) bool {
	want := s.APIKey
	if scheme := s.profile.Auth.Scheme; scheme != jsonpath.None {
		want = scheme + " " + want
	}
	return r.Header.Get(s.profile.Auth.Header) == want
}

func dispatch(w http.ResponseWriter, r *http.Request, routes []route) {
	status := http.StatusNotFound
	for _, rt := range routes {
		value, ok := rt.match(r)
		switch {
		case !ok:
		case r.Method == rt.method, r.Method == http.MethodHead && rt.method == http.MethodGet:
			rt.serve(w, r, value)
			return
		default:
			status = http.StatusMethodNotAllowed
		}
	}
	message := "no such route in the fake provider's profile"
	if r.Method == http.MethodPost {
		message += "; if it creates signature requests, name it in the flag -create-route, or in Options.CreateRoute"
	}
	fail(w, status, message)
}

type requestHandler func(http.ResponseWriter, *http.Request, sonarview.Request)

func (s *Server) byNumber(serve requestHandler) handler {
	return func(w http.ResponseWriter, r *http.Request, number string) {
		id, _ := strconv.ParseInt(number, 10, 64) // One that is too long finds nothing.
		s.serveRequest(w, r, sonarview.RequestID(id), "", serve)
	}
}

func (s *Server) byToken(serve requestHandler) handler {
	return func(w http.ResponseWriter, r *http.Request, token string) { s.serveRequest(w, r, 0, token, serve) }
}

func (s *Server) serveRequest(w http.ResponseWriter, r *http.Request, id sonarview.RequestID, token string, serve requestHandler) {
	request, found := s.Lookup(id, token)
	if !found {
		fail(w, http.StatusNotFound, "no such request")
		return
	}
	serve(w, r, request)
}

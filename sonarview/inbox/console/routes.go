package console

import (
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

// route is what the query's "page" names. Its get changes nothing.
type route struct {
	role      Role
	get, post func(*visit) error
}

var routes map[string]route

func init() { // Pages look up the roles of their buttons here, so this cannot be an initializer.
	routes = map[string]route{
		"":             {Viewer, (*visit).showHome, nil},
		"problems":     {Viewer, (*visit).showProblems, nil},
		"request":      {Viewer, (*visit).showRequest, nil},
		"delivery":     {Support, (*visit).showDelivery, nil},
		"pdf":          {Support, (*visit).sendPDF, nil},
		"export":       {Support, (*visit).backToRequest, (*visit).sendExport},
		"erase-claims": {Admin, (*visit).confirmEraseClaims, (*visit).eraseClaims},
		"replay-all":   {Admin, (*visit).confirmReplayAll, (*visit).replayAll},
	}
	for name, a := range actions {
		routes[name] = route{a.role, a.confirm, a.perform}
	}
}

// link is the address of a page, relative to wherever the console is mounted.
func link(page string, pairs ...string) string {
	return withQuery(url.Values{}, append(pairs, "page", page)...)
}

// here is the address of this page with some values changed.
func (v *visit) here(pairs ...string) string {
	query := maps.Clone(v.query)
	query.Del("did")
	query.Del("lang")
	return withQuery(query, pairs...)
}

// withQuery sets each name to the value after it, and leaves out those that are empty.
func withQuery(query url.Values, pairs ...string) string {
	for i := 0; i < len(pairs); i += 2 {
		if query.Set(pairs[i], pairs[i+1]); pairs[i+1] == "" {
			query.Del(pairs[i])
		}
	}
	return "?" + query.Encode()
}

// about is the address of a page about one token.
func about(page, token string, pairs ...string) string {
	return link(page, append(pairs, "token", encodeToken(token))...)
}

// redirect does without http.Redirect, which would put the stripped path before the query.
func (v *visit) redirect(address string) error {
	v.w.Header().Set("Location", address)
	v.w.WriteHeader(http.StatusSeeOther)
	return nil
}

func (v *visit) backToRequest() error { return v.redirect(about("request", v.token("token"))) }

var plainToken = regexp.MustCompile(`^[\w.-]*$`)

// encodeToken keeps any sender's token short in an address, and whole in a form, where a
// browser would change its line breaks.
func encodeToken(token string) string {
	if plainToken.MatchString(token) {
		return token
	}
	return "~" + base64.RawURLEncoding.EncodeToString([]byte(token))
}

// token reads what encodeToken wrote in the query.
func (v *visit) token(name string) string {
	text, encoded := strings.CutPrefix(v.query.Get(name), "~")
	if !encoded {
		return text
	}
	token, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil {
		return ""
	}
	return string(token)
}

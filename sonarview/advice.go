package sonarview

import (
	"errors"
	"fmt"
	"net/http"
)

// advice returns what to look at after an [APIError], as the end of a message.
// The same status has other causes on the API than on a PDF link.
func (c *call) advice(err error) string {
	var api *APIError
	if !errors.As(err, &api) {
		return ""
	}
	code := api.StatusCode
	denied := code == http.StatusUnauthorized || code == http.StatusForbidden
	malformed := code == http.StatusBadRequest || code == http.StatusUnprocessableEntity
	notThere := code == http.StatusNotFound || code == http.StatusMethodNotAllowed || code/100 == 3

	switch {
	case c.link && (denied || malformed || code == http.StatusNotFound || code == http.StatusGone):
		return "; the link may have expired, and with the signature request's number the client asks for a fresh one"
	case c.link:
		return ""
	case denied && c.opts.Authorize != nil:
		return "; check the credentials that Options.Authorize sets"
	case denied && c.routeKey != "": // Some gateways answer so to a route that they do not know.
		return fmt.Sprintf(`; check the credentials, and the profile keys "auth.header", "auth.scheme" and %q`, c.routeKey)
	case denied:
		return `; check the credentials, and the profile keys "auth.header" and "auth.scheme"`
	case (malformed || code/100 == 2) && c.bodyKey != "":
		return "; check the signature request's number" + andKey(c.bodyKey)
	case code == http.StatusNotFound && (c.bodyKey != "" || c.routeKey != "" && c.routeKey != "routes.secrets"):
		return "; check that the signature request exists; check also the base URL" + andKey(c.routeKey+c.bodyKey)
	case notThere, malformed && c.routeKey != "":
		return "; check the base URL" + andKey(c.routeKey)
	}
	return ""
}

func andKey(key string) string {
	if key == "" {
		return ""
	}
	return fmt.Sprintf(" and the profile key %q", key)
}

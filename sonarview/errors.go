package sonarview

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ErrTooLarge is a reply over 8 MiB, or a PDF over Options.MaxDownloadBytes.
var ErrTooLarge = errors.New("the reply is over the size limit")

// APIError is an answer other than 2xx. Find it with errors.As.
type APIError struct {
	StatusCode int
	// Message is the "message" or "error" of a JSON reply, cut to 300
	// characters and cleared of credentials. It may name a signer, so Error
	// leaves it out.
	Message string
	// RetryAfter is the wait that the server asked for, or 0.
	RetryAfter time.Duration
}

// Error gives the status and what to look at.
func (e *APIError) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("answered %d %s", e.StatusCode, http.StatusText(e.StatusCode)))
	switch {
	case e.RetryAfter > 0:
		return fmt.Sprintf("%s; retry after %v", text, e.RetryAfter)
	case e.StatusCode == http.StatusUnauthorized, e.StatusCode == http.StatusForbidden:
		return text + "; check the credentials"
	case e.StatusCode == http.StatusNotFound:
		return text + "; check the address and the request's number"
	case e.StatusCode/100 == 3:
		return text + "; the redirect was not followed, so check the base URL"
	}
	return text
}

// ContractError is a 2xx reply that does not fit what this SDK assumes of the
// API. docs/contract.md gives the override for each route. Find it with errors.As.
type ContractError struct {
	// Route is the method and path, such as "GET /v1/requests/42".
	Route string
	// Field is the one at fault, or empty if the whole reply is.
	Field   string
	Problem string
	// Seen lists the names, never the values, of the fields beside it.
	Seen []string
}

// Error names the route, the field and the fields that were there.
func (e *ContractError) Error() string {
	subject := "the reply"
	if e.Field != "" {
		subject = "field " + strconv.Quote(e.Field)
	}
	text := fmt.Sprintf("sonarview: %s: %s %s", e.Route, subject, e.Problem)
	if len(e.Seen) > 0 {
		text += fmt.Sprintf(" (saw %.40q)", e.Seen)
	}
	return text + "; see docs/contract.md for the override"
}

func newAPIError(req *http.Request, resp *http.Response) *APIError {
	var reply struct{ Message, Error string }
	// An error page of another shape has no message.
	_ = json.NewDecoder(io.LimitReader(resp.Body, 16<<10)).Decode(&reply)
	message := redact(cmp.Or(reply.Message, reply.Error), cmp.Or(resp.Request, req))
	return &APIError{
		StatusCode: resp.StatusCode,
		Message:    fmt.Sprintf("%.300s", message),
		RetryAfter: parseRetryAfter(resp.Header.Get("Retry-After")),
	}
}

func parseRetryAfter(value string) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 64); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(min(seconds, math.MaxInt32)) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}

// redact removes from a server's text what it may have echoed of req: the
// query, and the headers that Authorize set.
func redact(text string, req *http.Request) string {
	secrets := []string{req.URL.RawQuery}
	for _, values := range req.URL.Query() {
		// Short values, such as "host", are common words rather than signatures.
		secrets = append(secrets, slices.DeleteFunc(values, func(v string) bool { return len(v) < 8 })...)
	}
	for name, values := range req.Header {
		if name == "Accept" || name == "Content-Type" {
			continue
		}
		for _, value := range values {
			secrets = append(secrets, value[strings.LastIndexByte(value, ' ')+1:])
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) }) // One may hold another.
	for _, secret := range secrets {
		if len(secret) >= 4 { // A shorter one guards nothing, and matches everywhere.
			text = strings.ReplaceAll(text, secret, "REDACTED")
		}
	}
	return text
}

// networkError drops the URL that net/http puts in its errors. An error that
// still quotes a credential keeps only its redacted text.
func networkError(err error, req *http.Request) error {
	var withURL *url.Error
	for errors.As(err, &withURL) {
		err = withURL.Err
	}
	if text := redact(err.Error(), req); text != err.Error() {
		return redactedError{text: text, is: func(target error) bool { return errors.Is(err, target) }}
	}
	return err
}

type redactedError struct {
	text string
	is   func(error) bool
}

func (e redactedError) Error() string        { return e.text }
func (e redactedError) Is(target error) bool { return e.is(target) }

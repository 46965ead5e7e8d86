package sonarview

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/sonarview-go/sonarsign/sonarview/internal/jsonpath"
)

// ErrTooLarge is a reply over 8 MiB, or a PDF over Options.MaxDownloadBytes.
var ErrTooLarge = errors.New("the reply is over the size limit")

// APIError is an answer other than 2xx, or a 2xx answer whose body says that the
// call failed. Find it with errors.As.
type APIError struct {
	StatusCode int
	// Message is the text under "message", "error", "errors" or "detail" in a JSON
	// reply, even inside arrays and objects. It is cut to 300 characters and cleared
	// of credentials. It may name a signer, so Error leaves it out.
	Message string
	// RetryAfter is the wait that the server asked for, or 0.
	RetryAfter time.Duration
}

// Error gives the status, and the wait if the server asked for one.
func (e *APIError) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("answered %d %s", e.StatusCode, http.StatusText(e.StatusCode)))
	switch e.StatusCode / 100 {
	case 2:
		text += ", but its reply says that the call failed"
	case 3:
		text += ", and the redirect was not followed"
	}
	if e.RetryAfter > 0 {
		text += fmt.Sprintf("; retry after %v", e.RetryAfter)
	}
	return text
}

// RetryDelay returns RetryAfter. A [webhook.SecretCache] waits that long before
// it asks for the secrets again.
func (e *APIError) RetryDelay() time.Duration { return e.RetryAfter }

// ContractError is a 2xx reply that does not fit the profile. Find it with errors.As.
type ContractError struct {
	// Route is the method and path, such as "GET /v1/requests/42".
	Route string
	// Field is the dotted path of the field at fault, or empty if the whole reply is.
	Field string
	// Problem says what is wrong with it.
	Problem string
	// Seen lists the names, never the values, of the fields beside it.
	Seen []string
	// Key is the profile key that would fix it, such as "status.token". It is
	// empty for [Client.Do], and for an HTML page in answer to [Client.Resend].
	Key string
}

// Error names the route, the field, the fields that were there and the profile key.
func (e *ContractError) Error() string {
	subject := "the reply"
	if e.Field != "" {
		subject = "the field " + strconv.Quote(e.Field)
	}
	text := fmt.Sprintf("sonarview: %s: %s %s", e.Route, subject, e.Problem)
	if len(e.Seen) > 0 {
		text += fmt.Sprintf(" (saw %.40q)", e.Seen)
	}
	if e.Key != "" {
		text += fmt.Sprintf("; check the profile key %q, which docs/contract.md explains", e.Key)
	}
	return text
}

// readAPIError consumes an answer other than 2xx. An error page that is cut, or
// is not JSON, has no message.
func (c *call) readAPIError(resp *http.Response) *APIError {
	data, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10))
	reply, _ := jsonpath.Parse(data)
	return c.apiError(resp, reply)
}

func (c *call) apiError(resp *http.Response, reply jsonpath.Value) *APIError {
	message := redact(strings.Join(messages(reply), "; "), cmp.Or(resp.Request, c.request.Request))
	return &APIError{
		StatusCode: resp.StatusCode,
		Message:    fmt.Sprintf("%.300s", storable(message)),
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

package sonarview

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/sonarview-go/sonarsign/sonarview/internal/cleartext"
)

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
		// A short one guards nothing, and matches everywhere. The sandbox's is public, and may be its host's name.
		if len(secret) >= 4 && secret != cleartext.SandboxKey {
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

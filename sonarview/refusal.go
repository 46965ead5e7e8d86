package sonarview

import (
	"bytes"
	"errors"
	"net/http"
	"regexp"
	"strings"

	"github.com/go-faster/jx"

	"github.com/sonarview-go/sonarsign/sonarview/internal/jsonpath"
)

// readAcknowledgement consumes a 2xx answer from which no field is needed. Some
// back ends answer 200 to a call that failed, and a gateway or a web site answers
// 200 with a page of its own.
func (c *call) readAcknowledgement(resp *http.Response) error {
	data, err := readReply(resp.Body)
	reply, isJSON := jsonpath.Parse(data)
	switch {
	case errors.Is(err, ErrTooLarge): // No refusal is that long.
		return nil
	case err != nil:
		return err
	case saysNo(reply):
		return c.apiError(resp, reply)
	case !isJSON && isHTML(resp.Header.Get("Content-Type"), data):
		return &ContractError{Route: c.route, Problem: "is an HTML page, so the call may not have reached the API; check the base URL"}
	}
	return nil
}

// pageStart may follow other text, such as a warning that PHP printed.
var pageStart = regexp.MustCompile(`(?i)<(!doctype html|html|head|body)\b`)

// isHTML does not trust the type alone, since Express and PHP give text/html to
// any text, even to "OK" and to JSON.
func isHTML(contentType string, body []byte) bool {
	body = bytes.TrimLeft(body, "\uFEFF \t\r\n")
	return pageStart.Match(body) ||
		bytes.HasPrefix(body, []byte("<")) && strings.Contains(strings.ToLower(contentType)+http.DetectContentType(body), "html")
}

// saysNo reports whether a reply has a false "ok" or "success", or an "error"
// that is not empty.
func saysNo(reply jsonpath.Value) bool {
	return isFalse(reply.Get("ok")) || isFalse(reply.Get("success")) || !isEmpty(reply.Get("error"))
}

func isFalse(v jsonpath.Value) bool {
	word := strings.Trim(string(v.Raw()), `"`)
	return word == "0" || strings.EqualFold(word, "false")
}

func isEmpty(v jsonpath.Value) bool {
	if v.Type() == jx.Object || v.Type() == jx.Array {
		return len(bytes.Trim(v.Raw(), "{}[] \t\r\n")) == 0
	}
	text, ok := v.Text()
	return ok && strings.TrimSpace(text) == "" || isFalse(v)
}

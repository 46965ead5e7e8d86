package sonarview

import (
	"bytes"
	"errors"
	"net/http"
	"strings"

	"github.com/go-faster/jx"

	"github.com/sonarview-go/sonarsign/internal/jsonpath"
)

// readAcknowledgement consumes a 2xx answer from which no field is needed. Some
// back ends answer 200 to a call that failed, and a gateway or a web site answers
// 200 with a page of its own.
func (c *call) readAcknowledgement(resp *http.Response) error {
	data, err := readReply(resp.Body)
	switch {
	case errors.Is(err, ErrTooLarge): // No refusal is that long.
		return nil
	case err != nil:
		return err
	case isHTML(resp.Header.Get("Content-Type"), data):
		return &ContractError{Route: c.route, Problem: "is an HTML page, so the call may not have reached the API; check the base URL"}
	}
	if reply, _ := jsonpath.Parse(data); saysNo(reply) {
		return c.apiError(resp, reply)
	}
	return nil
}

// isHTML does not trust the type alone, since Express and PHP give text/html to
// any text, even to "OK" and to JSON.
func isHTML(contentType string, body []byte) bool {
	body = bytes.TrimLeft(body, "\uFEFF \t\r\n")
	return bytes.HasPrefix(body, []byte("<")) && strings.Contains(strings.ToLower(contentType)+http.DetectContentType(body), "html")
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

// maxMessageDepth bounds the work on a reply that is nested without end.
const maxMessageDepth = 6

// messages returns what a reply says of its failure: the texts under the first
// of the usual names that has any. Inside such a field, an object with none of
// those names maps each faulty input to its texts, as Laravel's and Rails's do.
func messages(v jsonpath.Value, depth int) (texts []string) {
	if depth > maxMessageDepth {
		return nil
	}
	for _, name := range []string{"message", "error", "errors", "detail"} {
		if field := v.Get(name); field.Exists() && field.Type() != jx.Null {
			if texts = messages(field, depth+1); len(texts) > 0 {
				return texts
			}
		}
	}
	for item := range v.Items() {
		texts = append(texts, messages(item, depth+1)...)
	}
	if depth == 0 {
		return texts
	}
	for name, member := range v.Members() {
		for _, text := range messages(member, depth+1) {
			texts = append(texts, name+": "+text)
		}
	}
	if text, _ := v.Text(); text != "" && v.Type() == jx.String {
		texts = append(texts, text)
	}
	return texts
}

package check

import (
	"context"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/sonarview-go/sonarsign/sonarview"
)

// resend asks for one resend, and reports whether the API accepted it.
func (c *checker) resend(ctx context.Context, id sonarview.RequestID) bool {
	a := c.tap.answer(c.api.Resend(ctx, id))
	switch {
	case a.err == nil:
		c.note(resendBody, holds, "The API accepted the resend.")
	case a.succeeded(), a.status == http.StatusBadRequest, a.status == http.StatusUnprocessableEntity:
		c.note(resendBody, fails, "%s", Explain(a.err))
		c.show(resendBody, a.json)
		// To try a name would be to send another resend, so none is ever certain.
		ch := choice{key: "resend.number", ask: "Which field of the resend's body takes the number? The API's error has these names."}
		for _, name := range fieldNamesIn(a.json) {
			if name != c.current[ch.key] && !strings.Contains(c.APIKey, name) && !slices.Contains(ch.options, option{value: name}) {
				ch.options = append(ch.options, option{value: name})
			}
		}
		c.offer(ch)
	case a.noRoute():
		c.note(resendBody, fails, "%s", Explain(a.err))
		c.note(resendBody, fails, "The provider documents this route, so check the number, resend.number and SONARVIEW_BASE_URL.")
	default:
		c.reached(resendBody, "", a)
	}
	return a.err == nil
}

// In a message, a field's name is in camelCase or snake_case, is quoted, or is
// the word before "must", "should" or "is required".
var nameInMessage = regexp.MustCompile(`\b([a-z]+(?:[A-Z][a-z]*|_[a-z]+)+)\b|["'` + "`" + `]([a-zA-Z_]+)["'` + "`" + `]|^([a-z]+) (?:must|should|is required)`)

// fieldNamesIn finds what an API's error may be calling a field. Validators
// put the name in a message, in a path, or above a list of messages.
func fieldNamesIn(value any) (names []string) {
	switch value := value.(type) {
	case string:
		for _, match := range nameInMessage.FindAllStringSubmatch(value, 10) {
			names = append(names, match[1]+match[2]+match[3])
		}
	case []any:
		for _, item := range value[:min(len(value), 10)] {
			names = append(names, fieldNamesIn(item)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			list, isList := value[key].([]any)
			last := value[key]
			if len(list) > 0 {
				last = list[len(list)-1]
			}
			switch text, _ := last.(string); {
			case slices.Contains([]string{"loc", "path", "field", "param", "property", "campo"}, key) && isName(text):
				names = append(names, text)
			case isList && text != "" && isName(key) && !slices.Contains([]string{"message", "messages", "errors", "erros"}, key):
				names = append(names, key)
			default:
				names = append(names, fieldNamesIn(value[key])...)
			}
		}
	}
	return names[:min(len(names), 10)]
}

package console

import (
	"fmt"
	"html/template"
	"regexp"
	"strings"
	"unicode"
)

// linkLike finds a word that holds an address, also one that JSON or a query has escaped.
var linkLike = regexp.MustCompile(`(?i)[^\s"]*(:\\*/\\*/|%3a%2f|www\.|\?\S+=|\w\.[a-z]{2,}(:\d+)?\\*/)[^\s"]*`)

// quote prepares a text that someone else wrote. It shows by their codes the characters that
// would reorder or hide the page's own words, and hides links from a Viewer. It cuts the
// text where it would weigh more than a number of bytes on the page.
func (r *reader) quote(weight int, text string) string {
	const lookAhead = 1000 // so that a link which the cut divides is still found
	if text = text[:min(len(text), weight+lookAhead)]; r.role == Viewer {
		text = linkLike.ReplaceAllLiteralString(text, r.say("hidden_link"))
	}
	var out strings.Builder
	for _, c := range text {
		shown := string(c)
		if unicode.Is(unicode.Bidi_Control, c) || unicode.In(c, unicode.Cc, unicode.Zl, unicode.Zp) && !strings.ContainsRune("\t\r\n", c) {
			shown = fmt.Sprintf("[%U]", c)
		}
		if weight -= len(template.HTMLEscaper(shown)); c == '+' {
			weight -= len("&#43;") - 1 // Only a template escapes this one.
		}
		if weight < 0 {
			return out.String() + "…"
		}
		out.WriteString(shown)
	}
	return out.String()
}

// short is for a name or an id, and long for a reason, a note or an error in a list.
func (r *reader) short(text string) string { return r.quote(100, text) }
func (r *reader) long(text string) string  { return r.quote(400, text) }

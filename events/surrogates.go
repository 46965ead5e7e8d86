package events

import (
	"bytes"
	"regexp"
)

// garbled reports whether decoded text may have lost a character: jx pairs a lone
// surrogate with whichever escape follows, even the first half of a valid pair.
func garbled(text []byte) bool { return bytes.Contains(text, []byte("\uFFFD\uFFFD\uFFFD")) }

// escapes matches a surrogate pair, a lone surrogate, or any escape's start.
var escapes = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\ud[89a-f]..|\\.`)

// replaceLoneSurrogates returns a document that jx does not garble.
func replaceLoneSurrogates(document []byte) []byte {
	return escapes.ReplaceAllFunc(document, func(escape []byte) []byte {
		if len(escape) == len(`\ud800`) {
			return []byte(`\ufffd`)
		}
		return escape
	})
}

package events

import (
	"bytes"
	"regexp"
)

// needsRepair reports whether decoded text holds U+0000, or may have lost a
// character: jx pairs a lone surrogate with whichever escape follows, even the
// first half of a valid pair.
func needsRepair(text []byte) bool {
	return bytes.IndexByte(text, 0) >= 0 || bytes.Contains(text, []byte("\uFFFD\uFFFD\uFFFD"))
}

// escapes matches a surrogate pair, a lone surrogate, U+0000, or the start of
// any other escape.
var escapes = regexp.MustCompile(`\\(?i:ud[89ab]..\\ud[c-f]..|ud[89a-f]..|u0000|.)`)

// repairEscapes returns a copy of document with U+FFFD in place of each lone
// surrogate and each U+0000. PostgreSQL refuses both, in text and in jsonb.
func repairEscapes(document []byte) []byte {
	replacement := []byte(`\ufffd`)
	return escapes.ReplaceAllFunc(document, func(escape []byte) []byte {
		if len(escape) == len(replacement) {
			return replacement
		}
		return escape
	})
}

package main

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/sonarview-go/sonarsign/events"
)

// say prints one line of results, and warn one of anything else.
func (a *app) say(format string, args ...any)  { printLine(a.stdout, format, args) }
func (a *app) warn(format string, args ...any) { printLine(a.stderr, format, args) }

// printLine escapes what a terminal would obey, since signers and servers write
// much of what we print. The escapes are valid inside a JSON string too.
func printLine(w io.Writer, format string, args []any) {
	var line strings.Builder
	for _, r := range fmt.Sprintf(format, args...) {
		if unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&line, `\u%04x`, r)
		} else {
			line.WriteRune(r)
		}
	}
	_, _ = io.WriteString(w, line.String()+"\n") // checkedWriter keeps the error.
}

// checkedWriter makes lost output, as on a full disk, a failure.
type checkedWriter struct {
	io.Writer
	err error
}

func (w *checkedWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if err != nil {
		w.err = err
	}
	return n, err
}

// sayEnvelope prints a heading and the envelope, then a line for each signer.
func (a *app) sayEnvelope(heading string, e events.Envelope) {
	a.say("%s: %s, token %s, external id %q", heading, e.Status, e.Token, e.ExternalID)
	for _, s := range e.Signers {
		a.say("  %-9s %s <%s>", s.Status, s.Name, s.Email)
	}
}

// shellQuote makes text one word of a command line that the user will paste.
func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

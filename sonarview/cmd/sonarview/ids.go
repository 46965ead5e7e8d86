package main

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/sonarview-go/sonarsign/internal/eventkey"
	"github.com/sonarview-go/sonarsign/sonarview"
)

// ref names a signature request, by its number or else by its token.
type ref struct {
	id    sonarview.RequestID
	token string
}

// A spreadsheet may show a whole number with one or two zero decimals.
var numberPattern = regexp.MustCompile(`^#?(\d+)([.,]00?)?$`)

// parseRef reads one value: an argument, an item of a list or a table's cell.
func parseRef(text string) (ref, error) {
	text = strings.TrimFunc(text, isPadding)
	if eventkey.IsUUID(text) {
		return ref{token: strings.ToLower(text)}, nil
	}
	if match := numberPattern.FindStringSubmatch(text); match != nil {
		if n, err := strconv.ParseInt(match[1], 10, 64); err == nil && n > 0 {
			return ref{id: sonarview.RequestID(n)}, nil
		}
	}
	return ref{}, fmt.Errorf("%.40q is not the number or the token of a signature request", text)
}

// isPadding reports whether r may stand around a value without changing it.
func isPadding(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune("\"'`“”‘’\uFEFF\u200B", r)
}

// reading is what the input held.
type reading struct {
	refs   []ref    // in the order given, each once
	notes  []string // about what was skipped or could not be read
	unread int
	seen   map[ref]bool
}

func (r *reading) add(refs ...ref) {
	if r.seen == nil {
		r.seen = make(map[ref]bool)
	}
	for _, found := range refs {
		if !r.seen[found] {
			r.seen[found], r.refs = true, append(r.refs, found)
		}
	}
}

func (r *reading) note(place string, n int, text string) {
	r.notes = append(r.notes, fmt.Sprintf("%s %d: %s", place, n, text))
}

func (r *reading) fail(place string, n int, err error) {
	r.note(place, n, err.Error())
	r.unread++
}

// readRefs returns the signature requests named in args or else on standard
// input. It reports each part that it cannot read, and counts it in unread.
// Ambiguous input is an error, so that no call is made for any of it.
func (a *app) readRefs(args []string, column string) (refs []ref, unread int, err error) {
	var r *reading
	switch {
	case len(args) == 0, len(args) == 1 && args[0] == "-":
		if r, err = a.readInput(column); err != nil {
			return nil, 0, usagef("standard input: %w", err)
		}
	case column != "":
		return nil, 0, usagef("-column is for a table on standard input, so give no arguments with it")
	default:
		r = readArguments(args)
	}
	for _, note := range r.notes {
		a.warn("%s", note)
	}
	if len(r.refs) == 0 {
		return nil, 0, usagef("no signature request was named")
	}
	return r.refs, r.unread, nil
}

func (a *app) readInput(column string) (*reading, error) {
	if isTerminal(a.stdin) {
		a.warn("Paste the numbers of the signature requests, then press Ctrl-D.")
	}
	input, err := readAtMost(a.stdin, 16<<20)
	if err != nil {
		return nil, err
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(string(input), "\uFEFF"))
	if first, _, _ := strings.Cut(text, "\n"); strings.Contains(first, "\x00") {
		return nil, errors.New("it is not UTF-8 text; save it as CSV or plain text in UTF-8")
	}

	t, err := findTable(text, column)
	switch {
	case err != nil:
		return nil, err
	case t != nil:
		return t.read()
	}
	return readList(text)
}

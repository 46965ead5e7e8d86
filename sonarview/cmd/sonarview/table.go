package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// maxTitleLines is how far down a table's heading may stand.
const maxTitleLines = 100

// table is CSV with one column of signature requests.
type table struct {
	lines     []string
	separator rune
	heading   []string
	column    int
	firstRow  int // an index into lines
}

// findTable looks for the line that heads the column. The separator is the one
// that makes the column's name a cell of its own. With no such line and no name
// from the user, the text is no table and the result is nil.
func findTable(text, column string) (*table, error) {
	wanted := []string{"envelopeid", "requestid"}
	if column != "" {
		wanted = []string{foldHeading(column)}
	}
	isWanted := func(cell string) bool { return slices.Contains(wanted, foldHeading(cell)) }

	lines := strings.Split(text, "\n")
	for n, line := range lines[:min(len(lines), maxTitleLines)] {
		for _, separator := range ";,\t|" {
			t := &table{lines: lines, separator: separator, firstRow: n + 1}
			t.heading = t.cells(line)
			if t.column = slices.IndexFunc(t.heading, isWanted); t.column < 0 {
				continue
			}
			if len(t.heading) == 1 { // A single column is a plain list.
				return nil, nil
			}
			if slices.ContainsFunc(t.heading[t.column+1:], isWanted) {
				return nil, fmt.Errorf("line %d has more than one column that may hold the numbers; choose one with -column, or remove the others", n+1)
			}
			return t, nil
		}
	}
	if column != "" {
		return nil, fmt.Errorf("no column is headed %q; check the name, and that commas, semicolons, tabs or | separate the columns", column)
	}
	return nil, nil
}

// foldHeading makes envelopeId, envelope_id and "Envelope ID" the same.
func foldHeading(cell string) string {
	return strings.Map(func(r rune) rune {
		if isPadding(r) || r == '_' || r == '-' {
			return -1
		}
		return unicode.ToLower(r)
	}, cell)
}

func (t *table) reader(text string) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord = t.separator, -1
	r.TrimLeadingSpace = t.separator != '\t' // It would swallow empty cells.
	return r
}

// cells splits one line, and takes a stray quote for text. That is safe only
// line by line: in a whole table, such a quote could swallow the rows below it.
func (t *table) cells(line string) []string {
	r := t.reader(line)
	r.LazyQuotes = true
	cells, _ := r.Read() // With LazyQuotes, only an empty line fails.
	return cells
}

func (t *table) read() (*reading, error) {
	r := new(reading)
	rows := t.reader(strings.Join(t.lines[t.firstRow:], "\n"))
	for {
		cells, err := rows.Read()
		var (
			line   int
			syntax *csv.ParseError
		)
		switch {
		case errors.Is(err, io.EOF):
			return r, nil
		case !errors.As(err, &syntax):
			line, _ = rows.FieldPos(0)
		case syntax.StartLine == syntax.Line && errors.Is(err, csv.ErrBareQuote):
			line, cells = syntax.Line, t.cells(t.lines[t.firstRow+syntax.Line-1])
		default:
			return nil, fmt.Errorf("line %d has a quote that does not close its cell; correct the line, or export the table again", t.firstRow+syntax.StartLine)
		}
		t.readRow(r, t.firstRow+line, cells)
	}
}

var (
	// decoration is an empty row, a rule, a code fence, or the count that psql prints.
	decoration = regexp.MustCompile(`^[-+=:\x60\s]*$|^\(\d+ \pL+\)$`)
	total      = regexp.MustCompile(`(?i)^\s*((sub)?total( geral)?|grand total|soma|sum):?\s*$`)
)

func (t *table) readRow(r *reading, line int, cells []string) {
	for len(cells) > len(t.heading) && strings.TrimSpace(cells[len(cells)-1]) == "" {
		cells = cells[:len(cells)-1]
	}
	switch {
	case decoration.MatchString(strings.Join(cells, "")), slices.Equal(cells, t.heading):
	case total.MatchString(cells[0]):
		r.note("line", line, "skipped as a total")
	case len(cells) != len(t.heading):
		r.fail("line", line, fmt.Errorf("the row has %d cells and the heading has %d, so its columns may have moved", len(cells), len(t.heading)))
	default:
		if found, err := parseRef(cells[t.column]); err != nil {
			r.fail("line", line, err)
		} else {
			r.add(found)
		}
	}
}

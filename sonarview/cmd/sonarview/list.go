package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

func readArguments(args []string) *reading {
	r := new(reading)
	for i, arg := range args {
		refs, err := parseLine(arg, false)
		if err != nil {
			r.fail("argument", i+1, err)
		}
		r.add(refs...)
	}
	return r
}

// readList reads a plain list, which has one value on each line or all its
// values on one line. Any other shape may be a table, whose other columns hold
// numbers that name no signature request.
func readList(text string) (*reading, error) {
	r := new(reading)
	rows := 0         // lines that may be a table's heading or rows
	inColumn := false // under a heading that is not the start of a sentence
	var several error // about the first line with several values
	for i, line := range strings.Split(text, "\n") {
		values := splitLine(line)
		refs, err := parseLine(line, inColumn)
		switch {
		case len(values) == 0, decoration.MatchString(strings.TrimSpace(line)):
			continue
		case err != nil && len(r.refs) == 0 && !strings.ContainsAny(line, "0123456789"):
			r.note("line", i+1, "skipped as a heading")
			inColumn = !strings.HasSuffix(strings.TrimSpace(line), ":")
			if inColumn && len(values) > 1 {
				rows++
			}
			continue
		case err != nil:
			r.fail("line", i+1, err)
		}
		r.add(refs...)
		rows++
		if several == nil && len(values) > 1 && slices.ContainsFunc(values, isRef) {
			several = fmt.Errorf("line %d, %.40q, may be a row of a table, and no column is headed envelopeId or requestId; "+
				"give the column's heading with -column, or put only one number on each line", i+1, line)
		}
		if several != nil && rows > 1 {
			return nil, several
		}
	}
	return r, nil
}

func isRef(text string) bool {
	_, err := parseRef(text)
	return err == nil
}

var (
	// 1,234 may be one number or two. 101,102 is taken as a list.
	thousands = regexp.MustCompile(`(^|[^\d,])(\d{1,2}(,\d{3})+|\d{3}(,\d{3})*,0\d\d(,\d{3})*)($|[^\d,])|\d[\x{a0}\x{2009}\x{202f}'’]\d{3}\b`)
	// In a column, 1 234 and 101,102 may each be one number too.
	grouped = regexp.MustCompile(`^\D*\d{1,3}([\pZ,]\d{3})+\D*$`)
	bullet  = regexp.MustCompile(`^\s*(•|[-*]+(\s|$))`)
)

// parseLine reads one line of a list. A line with anything else on it gives
// nothing, since its numbers may be prices, dates or the list's own numbering.
func parseLine(line string, inColumn bool) ([]ref, error) {
	values := splitLine(line)
	refs := make([]ref, len(values))
	for i, value := range values {
		var err error
		if refs[i], err = parseRef(value); err != nil {
			return nil, err
		}
	}
	// Beside other numbers, one with decimals is a price.
	decimals := strings.Contains(line, ".") || strings.Contains(line, ",") && strings.ContainsAny(line, ";\t")
	oneNumber := thousands.MatchString(line) || inColumn && grouped.MatchString(line)
	if len(values) > 1 && (decimals || refs[0].token == "" && oneNumber) {
		return nil, fmt.Errorf("%.40q can be read in more than one way; write whole numbers in digits alone, with a comma and a space between them", line)
	}
	return refs, nil
}

// splitLine drops a bullet and the brackets around a whole line. Brackets
// around a part of it stay, so that "1) 4" and "[1] 4" are not two numbers.
func splitLine(line string) []string {
	line = strings.TrimFunc(bullet.ReplaceAllString(line, ""), isSeparator)
	for _, pair := range []string{"[]", "()"} {
		if strings.HasPrefix(line, pair[:1]) && strings.HasSuffix(line, pair[1:]) || len(line) == 1 {
			line = strings.Trim(line, pair)
		}
	}
	return strings.FieldsFunc(line, isSeparator)
}

func isSeparator(r rune) bool { return isPadding(r) || strings.ContainsRune(",;|#", r) }

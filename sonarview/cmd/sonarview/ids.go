package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/sonarview-go/sonarsign/sonarview"
)

const maxInputBytes = 16 << 20

// readIDs returns the requests named in args or else on standard input, each
// once. It reports each line that it cannot read, and counts it in bad.
func (a *app) readIDs(args []string) (ids []sonarview.RequestID, bad int, err error) {
	lines, place := args, "argument"
	if len(args) == 0 || len(args) == 1 && args[0] == "-" {
		if isTerminal(a.stdin) {
			a.warn("Paste request numbers, then press Ctrl-D.")
		}
		input, err := readAtMost(a.stdin, maxInputBytes)
		if err != nil {
			return nil, 0, fmt.Errorf("standard input: %w", err)
		}
		lines, place = lineBreak.Split(string(input), -1), "line"
	}

	seen := make(map[sonarview.RequestID]bool)
	for i, line := range lines {
		found, err := parseIDs(line)
		switch {
		case err == nil:
		case place == "line" && len(ids) == 0 && !strings.ContainsAny(line, "0123456789"):
			a.warn("line %d: skipped as a heading", i+1)
		default:
			a.warn("%s %d: %v", place, i+1, err)
			bad++
		}
		for _, id := range found {
			if !seen[id] {
				seen[id], ids = true, append(ids, id)
			}
		}
	}
	if len(ids) == 0 {
		return nil, 0, usagef("no request numbers were given")
	}
	return ids, bad, nil
}

var (
	lineBreak = regexp.MustCompile(`\r\n?|\n`)
	// 1,234 may be one number or two. 101,102 is taken as a list.
	thousands = regexp.MustCompile(`(^|[^\d,])(\d{1,2}(,\d{3})+|\d{3}(,\d{3})*,0\d\d(,\d{3})*)($|[^\d,])|\d[\x{a0}\x{202f}]\d{3}\b`)
	token     = regexp.MustCompile(`(?i)^[\da-f]{8}-[\da-f-]{27}$`)
)

// parseIDs reads one line as people paste it from a spreadsheet, a query or a
// chat. A line with anything else on it gives none: its other numbers may be
// prices or dates.
func parseIDs(line string) ([]sonarview.RequestID, error) {
	if strings.Contains(line, "\x00") {
		return nil, errors.New("the text is not UTF-8; save it as UTF-8")
	}
	fields := strings.FieldsFunc(line, func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune(",;|\"'`“”‘’[]()#•\uFEFF\u200B", r)
	})

	var ids []sonarview.RequestID
	for i, field := range fields {
		if i == 0 && strings.Trim(field, "-*") == "" { // a bullet or a rule
			continue
		}
		if len(fields) == 1 { // A spreadsheet's column. Beside other numbers, it is a price.
			field = strings.TrimSuffix(strings.TrimSuffix(field, ".0"), ".00")
		}
		n, err := strconv.ParseInt(field, 10, 64)
		switch {
		case err == nil && n > 0:
			ids = append(ids, sonarview.RequestID(n))
		case token.MatchString(field):
			return nil, fmt.Errorf("%s is a token; the API needs the request's number, shown as envelopeId in the delivery logs", field)
		default:
			return nil, fmt.Errorf("%.40q is not a request's number", field)
		}
	}
	if strings.Contains(line, ",") && strings.ContainsAny(line, ";\t") && len(ids) > 1 {
		return nil, fmt.Errorf("%.40q looks like a table's row; give only the column of request numbers", line)
	}
	if strings.ContainsAny(line, ",\u00a0\u202f") && thousands.MatchString(line) {
		return nil, fmt.Errorf("%.40q could be one number or several; remove the separator, or put a space after each comma", line)
	}
	return ids, nil
}

// parseID reads an argument that names one request.
func parseID(arg string) (sonarview.RequestID, error) {
	ids, err := parseIDs(arg)
	if err != nil {
		return 0, usageError{err}
	}
	if len(ids) != 1 {
		return 0, usagef("%.40q is not one request's number", arg)
	}
	return ids[0], nil
}

func readAtMost(r io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(data) > limit {
		return nil, fmt.Errorf("it is over the limit of %d MiB", limit>>20)
	}
	return data, err
}

func isTerminal(r io.Reader) bool {
	file, ok := r.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

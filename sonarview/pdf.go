package sonarview

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
)

// ErrNotPDF is a link that answered with something else, such as an error page.
var ErrNotPDF = errors.New("the answer is not a PDF")

// maxPDFOffset is how many bytes PDF readers accept before the header.
const maxPDFOffset = 1024

var (
	pdfHeader = regexp.MustCompile(`%PDF-\d`)
	// otherFormat is JSON, a web page or a ZIP file, which may quote or hold a PDF.
	otherFormat = regexp.MustCompile(`(?i)^[\s\x{FEFF}]*(\{\s*"|<!doctype|<html|<\?xml|PK\x03\x04)`)
)

// sniffPDF looks at the start of body without consuming it.
func sniffPDF(body *bufio.Reader) error {
	head, err := body.Peek(maxPDFOffset + len("%PDF-1"))
	if err != nil && !errors.Is(err, io.EOF) {
		return transient{fmt.Errorf("the transfer was cut: %w", err)}
	}
	if !pdfHeader.Match(head) || otherFormat.Match(head) {
		return ErrNotPDF
	}
	return nil
}

const (
	endMarker = "%%EOF"
	padding   = "\x00\t\n\f\r " // PDF's white space
	// maxTrailing is how much of what follows the last marker is looked at. A
	// revision shows its first object long before that.
	maxTrailing = 64 << 10
)

var (
	// nextObject is the start of an object, or the end of one whose stream held the
	// marker, as a font or an attached file may.
	nextObject = regexp.MustCompile(`\d\s+\d+\s+obj|endstream`)
	// nextRevision is, after any comments, a cross-reference table, or the first
	// bytes of that or of an object with nothing after them.
	nextRevision = regexp.MustCompile(`^(%.*[\r\n]\s*)*(xref|(x|xr|xre|\d+(\s+(\d+(\s+(o|ob)?)?)?)?)$)`)
)

// pdfEnding watches a PDF go by, in constant memory, to tell if it was cut. Each
// signature appends a revision that ends in a marker of its own, so a file that
// has a marker may still have lost the last signature.
type pdfEnding struct {
	window   []byte // the latest bytes, after enough earlier ones to join a split marker
	marked   bool
	trailing []byte // what follows the last marker and its padding
}

func (e *pdfEnding) see(b []byte) {
	kept := e.window[max(len(e.window)-len(endMarker)+1, 0):]
	e.window = append(append(e.window[:0], kept...), b...)
	for rest, found := e.window, true; found; { // bytes.LastIndex is several times slower.
		if _, rest, found = bytes.Cut(rest, []byte(endMarker)); found {
			e.marked, e.trailing, b = true, e.trailing[:0], rest
		}
	}
	if !e.marked {
		return
	}
	if len(e.trailing) == 0 {
		b = bytes.TrimLeft(b, padding)
	}
	e.trailing = append(e.trailing, b[:min(len(b), maxTrailing-len(e.trailing))]...)
}

func (e *pdfEnding) whole() bool {
	return e.marked && !nextObject.Match(e.trailing) && !nextRevision.Match(e.trailing)
}

package sonarview

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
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
	// linearization is the dictionary that starts a file made for viewing on the web.
	linearization = regexp.MustCompile(`<<[^<>]*/Linearized\s[^<>]*>>`)
	fileLength    = regexp.MustCompile(`/L\s+(\d+)`)
)

// maxHead covers a linearization dictionary, which lies within 1,024 bytes of the header.
const maxHead = maxPDFOffset + 1024

// pdfEnding watches a PDF go by, in constant memory, to tell if it was cut. Each
// signature appends a revision that ends in a marker of its own, so a file that
// has a marker may still have lost the last signature.
type pdfEnding struct {
	head     []byte
	size     int64
	window   []byte // the latest bytes, after enough earlier ones to join a split marker
	markers  int
	trailing []byte // what follows the last marker and its padding
}

func (e *pdfEnding) see(b []byte) {
	e.head = append(e.head, b[:min(len(b), maxHead-len(e.head))]...)
	e.size += int64(len(b))
	kept := e.window[max(len(e.window)-len(endMarker)+1, 0):]
	e.window = append(append(e.window[:0], kept...), b...)
	for rest, found := e.window, true; found; { // bytes.LastIndex is several times slower.
		if _, rest, found = bytes.Cut(rest, []byte(endMarker)); found {
			e.markers, e.trailing, b = e.markers+1, e.trailing[:0], rest
		}
	}
	if e.markers == 0 {
		return
	}
	if len(e.trailing) == 0 {
		b = bytes.TrimLeft(b, padding)
	}
	e.trailing = append(e.trailing, b[:min(len(b), maxTrailing-len(e.trailing))]...)
}

func (e *pdfEnding) whole() bool {
	return e.markers > 0 && !e.onlyFirstPage() && !nextObject.Match(e.trailing) && !nextRevision.Match(e.trailing)
}

// onlyFirstPage reports whether a linearized file stops at the marker that comes
// with its first page. After a second marker the stated length is not trusted,
// since a tool that rewrites the file may leave it stale.
func (e *pdfEnding) onlyFirstPage() bool {
	stated := fileLength.FindSubmatch(linearization.Find(e.head))
	if e.markers > 1 || stated == nil {
		return false
	}
	length, _ := strconv.ParseInt(string(stated[1]), 10, 64) // An overflow gives the largest number.
	return e.size < length
}

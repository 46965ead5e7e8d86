package sonarview

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// ErrNotPDF is a link that answered with something else, such as an error page.
var ErrNotPDF = errors.New("the answer is not a PDF")

// sniffPDF looks at the start of body without consuming it.
func sniffPDF(body *bufio.Reader) error {
	head, err := body.Peek(64)
	if err != nil && !errors.Is(err, io.EOF) {
		return transient{fmt.Errorf("the transfer was cut: %w", err)}
	}
	if !bytes.HasPrefix(bytes.TrimLeft(head, "\uFEFF \t\r\n"), []byte("%PDF-")) {
		return ErrNotPDF
	}
	return nil
}

// pdfWriter passes one PDF to the user's writer.
type pdfWriter struct {
	w       io.Writer
	limit   int64
	started bool // no other attempt may follow
	written int64
	tail    []byte // the last bytes written
	err     error  // of writing, as opposed to reading
}

// trailerWindow is how far from its end a PDF's %%EOF may stand.
const trailerWindow = 1024

func (p *pdfWriter) copy(resp *http.Response, body *bufio.Reader) error {
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%w: its status is %d", ErrNotPDF, resp.StatusCode)
	}
	if resp.ContentLength > p.limit {
		return p.tooLarge()
	}
	if err := sniffPDF(body); err != nil {
		return err
	}

	p.started = true
	// The wrapper hides bufio's WriteTo, which would copy in 4 KiB steps.
	_, err := io.Copy(p, struct{ io.Reader }{body})
	switch {
	case p.err != nil:
		return p.err
	case err != nil:
		return fmt.Errorf("the transfer was cut after %d bytes: %w", p.written, err)
	case resp.ContentLength < 0 && !bytes.Contains(p.tail, []byte("%%EOF")):
		// With no stated length, a cut upstream of a proxy looks like the end.
		return fmt.Errorf("the transfer was cut after %d bytes: %w", p.written, io.ErrUnexpectedEOF)
	}
	return nil
}

func (p *pdfWriter) Write(b []byte) (int, error) {
	if int64(len(b)) > p.limit-p.written {
		p.err = p.tooLarge()
		return 0, p.err
	}
	n, err := p.w.Write(b)
	if err != nil {
		p.err = fmt.Errorf("writing the PDF: %w", err)
	}
	p.written += int64(n)
	p.tail = append(p.tail, b[max(len(b)-trailerWindow, 0):]...)
	p.tail = append(p.tail[:0], p.tail[max(len(p.tail)-trailerWindow, 0):]...)
	return n, err
}

func (p *pdfWriter) tooLarge() error {
	return fmt.Errorf("%w of %d bytes; see Options.MaxDownloadBytes", ErrTooLarge, p.limit)
}

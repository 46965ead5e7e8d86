package sonarview

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
)

// destination takes one PDF, over as many attempts as it can.
type destination struct {
	w io.Writer
	// empty, if set, discards what w has been given, so that a transfer can start over.
	empty func() error
	limit int64

	written int64
	failed  bool // in a way that another attempt would repeat
	ending  pdfEnding
}

// open reports whether another attempt may follow.
func (d *destination) open() bool { return !d.failed && (d.written == 0 || d.empty != nil) }

// receive copies the PDF in an answer.
func (d *destination) receive(resp *http.Response, body *bufio.Reader) error {
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%w: its status is %d", ErrNotPDF, resp.StatusCode)
	}
	if resp.ContentLength > d.limit {
		return d.tooLarge()
	}
	if err := sniffPDF(body); err != nil {
		return err
	}
	if d.written > 0 {
		if err := d.empty(); err != nil {
			return d.fail(err)
		}
		d.written, d.ending = 0, pdfEnding{}
	}

	// The wrapper hides bufio's WriteTo, which would copy in 4 KiB steps.
	_, err := io.Copy(d, struct{ io.Reader }{body})
	if err == nil && !d.ending.whole() {
		// A cut upstream of a proxy or a cache arrives with a length that matches.
		err = fmt.Errorf("the PDF stops before its final %s: %w", endMarker, io.ErrUnexpectedEOF)
	}
	if err == nil || d.failed {
		return err
	}
	if err = fmt.Errorf("the transfer was cut after %d bytes: %w", d.written, err); d.open() {
		return transient{err}
	}
	return err
}

func (d *destination) Write(b []byte) (int, error) {
	if int64(len(b)) > d.limit-d.written {
		return 0, d.tooLarge()
	}
	n, err := d.w.Write(b)
	d.written += int64(n)
	if err != nil {
		return n, d.fail(err)
	}
	d.ending.see(b)
	return n, nil
}

func (d *destination) fail(err error) error {
	d.failed = true
	return fmt.Errorf("writing the PDF: %w", err)
}

func (d *destination) tooLarge() error {
	d.failed = true
	return fmt.Errorf("%w of %d bytes; raise Options.MaxDownloadBytes to accept it", ErrTooLarge, d.limit)
}

package sonarview

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/hashicorp/go-retryablehttp"
)

// ErrNotPDF is a link that answered with something else, such as an error page.
var ErrNotPDF = errors.New("the answer is not a PDF")

// Download streams a signed PDF to w, in constant memory, up to
// Options.MaxDownloadBytes. It tries link, an event's SignedFile, first. If that
// is empty or gives no PDF, and id is not 0, it asks the API for a fresh link,
// once.
//
// Nothing is written unless the answer starts as a PDF does. A transfer that is
// cut later is an error and leaves part of the file in w, so write to a
// temporary file and rename it.
//
// A link is fetched directly, with no credentials and no proxy, over https, and
// only from public addresses; see [ErrForbiddenLink]. Loopback is allowed if
// the base URL is on loopback too.
func (c *Client) Download(ctx context.Context, w io.Writer, link string, id RequestID) error {
	if link == "" && id == 0 {
		return errors.New("sonarview: Download needs a link or a request's number")
	}
	p := c.private()
	ctx, cancel := context.WithTimeout(ctx, p.DownloadTimeout)
	defer cancel()
	pdf := &pdfWriter{w: w, limit: p.MaxDownloadBytes}

	var linkErr error
	if link != "" {
		linkErr = c.fetchLink(ctx, pdf, link)
		if linkErr == nil || id == 0 || pdf.started || ctx.Err() != nil || errors.Is(linkErr, ErrTooLarge) {
			return linkErr
		}
	}
	err := c.fetchFresh(ctx, pdf, id)
	if err != nil && linkErr != nil {
		return fmt.Errorf("%w (before that, %s)", err, linkErr.Error())
	}
	return err
}

func (c *Client) fetchLink(ctx context.Context, pdf *pdfWriter, link string) error {
	const route = "GET of the PDF link"
	req, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, link, nil)
	if err != nil {
		return fmt.Errorf("sonarview: %s: %w: it is not a URL", route, ErrForbiddenLink)
	}
	p := c.private()
	call := call{route: route, client: p.files, request: req, repeatable: true}
	call.accept = func(resp *http.Response) error { return pdf.copy(resp, bufio.NewReader(resp.Body)) }
	return call.run(&p.Options)
}

// fetchFresh asks the download route, which may answer with a link in JSON, a
// redirect, or the PDF itself.
func (c *Client) fetchFresh(ctx context.Context, pdf *pdfWriter, id RequestID) error {
	if err := checkID(id); err != nil {
		return err
	}
	p := c.private()
	call, err := c.newCall(ctx, http.MethodGet, withID(p.Routes.SignedFile, id), nil)
	if err != nil {
		return err
	}
	call.request.Header.Set("Accept", "application/json, application/pdf")

	var fresh linkReply
	call.repeatable = true
	call.accept = func(resp *http.Response) error {
		body := bufio.NewReader(resp.Body)
		if err := sniffPDF(body); !errors.Is(err, ErrNotPDF) {
			if err != nil {
				return err
			}
			return pdf.copy(resp, body)
		}
		return decodeReply(call.route, body, &fresh)
	}
	call.redirect = func(resp *http.Response) error {
		to, err := resp.Location()
		if err != nil {
			return &ContractError{Route: call.route, Problem: "is a redirect with no valid Location"}
		}
		fresh.URL = to.String()
		return nil
	}
	if err := call.run(&p.Options); err != nil || pdf.started {
		return err
	}
	return c.fetchLink(ctx, pdf, fresh.URL)
}

type linkReply struct {
	URL string `json:"url"`
}

func (r *linkReply) check() *misfit {
	if r.URL == "" {
		return missing("url")
	}
	return nil
}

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

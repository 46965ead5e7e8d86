package sonarview

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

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
	call := call{route: route, request: req, repeatable: true, link: true}
	call.accept = func(resp *http.Response) error { return pdf.copy(resp, bufio.NewReader(resp.Body)) }
	return call.run(p.files, &p.Options)
}

// fetchFresh asks the download route, which may answer with a link in JSON, a
// redirect, or the PDF itself.
func (c *Client) fetchFresh(ctx context.Context, pdf *pdfWriter, id RequestID) error {
	if err := checkID(id); err != nil {
		return err
	}
	// The route has an API call's time, unless it turns out to send the PDF.
	p := c.private()
	routeCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := time.AfterFunc(p.Timeout, func() { cancel(context.DeadlineExceeded) })
	defer timeout.Stop()
	call := &call{repeatable: true, routeKey: "routes.signed_file"}
	if err := c.prepare(routeCtx, call, http.MethodGet, withID(p.Routes.SignedFile, id), nil); err != nil {
		return err
	}
	call.request.Header.Set("Accept", "application/json, application/pdf")

	var fresh string
	call.accept = func(resp *http.Response) error {
		body := bufio.NewReader(resp.Body)
		switch err := sniffPDF(body); {
		case errors.Is(err, ErrNotPDF):
			return call.readFields(resp, body, func(reply object) (misfit *ContractError) {
				fresh, misfit = reply.requiredText(field{"signed_file.url", p.Fields.SignedFileURL})
				return misfit
			})
		case err != nil:
			return err
		}
		timeout.Stop()
		return pdf.copy(resp, body)
	}
	call.redirect = func(resp *http.Response) error {
		to, err := resp.Location()
		if err != nil {
			return &ContractError{Route: call.route, Key: call.routeKey, Problem: "is a redirect with no valid Location"}
		}
		fresh = to.String()
		return nil
	}
	if err := call.run(p.api, &p.Options); err != nil || pdf.started {
		return err
	}
	return c.fetchLink(ctx, pdf, fresh)
}

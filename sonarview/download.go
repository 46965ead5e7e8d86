package sonarview

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/sonarview-go/sonarsign/sonarview/internal/pacing"
)

// Download streams a signed PDF to w, in constant memory, up to
// Options.MaxDownloadBytes. It tries link, an event's SignedFile, first. If that
// is empty or gives no PDF, and id is not 0, it asks the API for a fresh link.
//
// Nothing is written unless the answer starts as a PDF does, and a failure is
// retried while nothing is written. A transfer that is cut or stalls later is an
// error, and leaves part of the file in w. To save a file, use
// [Client.DownloadFile], which starts over instead. A PDF counts as cut if it has
// no %%EOF, or if an object follows the last one. A cut that falls between an
// earlier %%EOF and the next object cannot be seen, unless the server stated the
// true length.
//
// A link is fetched with no credentials, over https, and only from public
// addresses; see [ErrForbiddenLink]. Loopback is allowed if the base URL is on
// loopback too. If the API is reached through a proxy, a link that the API gave
// uses that proxy. An event's link never does, since whoever holds a key chooses
// it. In that case Download needs id, and goes straight to a fresh link.
func (c *Client) Download(ctx context.Context, w io.Writer, link string, id RequestID) error {
	return c.download(ctx, &destination{w: w}, link, id)
}

func (c *Client) download(ctx context.Context, to *destination, link string, id RequestID) error {
	if link = strings.TrimSpace(link); link == "" && id == 0 {
		return errors.New("sonarview: a download needs an event's link or the signature request's number, and both are missing")
	}
	p := c.private()
	ctx, cancel := context.WithTimeout(ctx, p.DownloadTimeout)
	defer cancel()
	to.limit = p.MaxDownloadBytes

	var linkErr error
	if link != "" {
		linkErr = c.fetchLink(ctx, p.eventLinks, to, link)
		if linkErr == nil || id == 0 || !to.open() || ctx.Err() != nil {
			return linkErr
		}
	}
	err := c.fetchFresh(ctx, to, id)
	if err != nil && linkErr != nil && !errors.Is(linkErr, errNeedsProxy) {
		return fmt.Errorf("%w (before that, %s)", err, linkErr.Error())
	}
	return err
}

func (c *Client) fetchLink(ctx context.Context, client *http.Client, to *destination, link string) error {
	const route = "GET of the PDF link"
	req, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, escapeStray(link), nil)
	if err != nil {
		return fmt.Errorf("sonarview: %s: %w: it is not a URL", route, ErrForbiddenLink)
	}
	call := call{route: route, request: req, repeatable: true, link: true}
	call.accept = func(resp *http.Response) error { return to.receive(resp, bufio.NewReader(resp.Body)) }
	if err := call.run(client, &c.private().Options); err != nil {
		return pacing.OneFile{Err: err}
	}
	return nil
}

// fetchFresh asks the download route, which may answer with a link in JSON, a
// redirect, or the PDF itself.
func (c *Client) fetchFresh(ctx context.Context, to *destination, id RequestID) error {
	if err := checkID(id); err != nil {
		return err
	}
	// The route has an API call's time to answer. What it then sends may be the PDF.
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
		timeout.Stop()
		body := bufio.NewReader(resp.Body)
		switch err := sniffPDF(body); {
		case err == nil:
			return to.receive(resp, body)
		case !errors.Is(err, ErrNotPDF):
			return err
		}
		return call.readFields(resp, body, func(reply object) (misfit *ContractError) {
			fresh, misfit = reply.requiredText(field{"signed_file.url", p.Fields.SignedFileURL})
			return misfit
		})
	}
	call.redirect = func(resp *http.Response) error {
		location, err := resp.Location()
		if err != nil {
			return &ContractError{Route: call.route, Key: call.routeKey, Problem: "is a redirect with no valid Location"}
		}
		fresh = location.String()
		return nil
	}
	err := call.run(p.fileRoute, &p.Options)
	if api := new(APIError); errors.As(err, &api) && api.StatusCode == http.StatusServiceUnavailable {
		return pacing.OneFile{Err: err} // It may say only that this PDF is not ready.
	}
	if err != nil || fresh == "" {
		return err
	}
	return c.fetchLink(ctx, p.freshLinks, to, strings.TrimSpace(fresh))
}

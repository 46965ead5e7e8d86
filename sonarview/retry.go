package sonarview

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/sonarview-go/sonarsign/internal/option"
	"github.com/sonarview-go/sonarsign/sonarview/internal/pacing"
)

const firstRetryWait = 250 * time.Millisecond

// call is one HTTP request with its retries. It replaces each default of
// go-retryablehttp: no log of URLs, jitter, a cap on Retry-After, and the last
// answer kept when giving up.
type call struct {
	route      string // names the call in errors and logs; it has no query
	request    *retryablehttp.Request
	repeatable bool
	// routeKey and bodyKey are the profile's keys that shaped the call, if any.
	routeKey, bodyKey string
	// link is set when the call goes to a PDF link rather than to the API.
	link bool
	// accept consumes a 2xx answer. Its error ends the call, unless it is a
	// [transient].
	accept func(*http.Response) error
	// redirect, if set, consumes a 3xx answer in the same way.
	redirect func(*http.Response) error

	opts *Options
	last error // of the last attempt that ran its course
}

// transient marks a failure that another attempt may not meet.
type transient struct{ error }

func (t transient) Unwrap() error { return t.error }

func (c *call) run(client *http.Client, opts *Options) error {
	c.opts = opts
	c.request.SetResponseHandler(c.consume)
	retrier := retryablehttp.Client{
		HTTPClient:   client,
		RetryMax:     opts.MaxAttempts - 1,
		CheckRetry:   c.shouldRetry,
		Backoff:      c.backoff,
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
	_, err := retrier.Do(c.request) //nolint:bodyclose // consume has closed it.
	if err == nil {
		return nil
	}

	// The library's own error may hold the URL, so c.last stands for it.
	switch cause := context.Cause(c.request.Context()); {
	case cause == nil || errors.Is(c.last, cause):
		err = c.last
	case c.last == nil:
		err = cause
	default:
		err = fmt.Errorf("%w; before that, the last attempt failed: %w", cause, c.last)
	}
	if errors.As(err, new(*ContractError)) {
		return err
	}
	return fmt.Errorf("sonarview: %s: %w%s", c.route, err, c.advice(err))
}

// consume turns an answer into the attempt's result.
func (c *call) consume(resp *http.Response) error {
	defer func() { _ = resp.Body.Close() }()
	switch class := resp.StatusCode / 100; {
	case class == 2:
		return c.accept(resp)
	case class == 3 && c.redirect != nil:
		return c.redirect(resp)
	case class == 5, resp.StatusCode == http.StatusRequestTimeout, resp.StatusCode == http.StatusTooManyRequests:
		return transient{c.readAPIError(resp)}
	}
	return c.readAPIError(resp)
}

// shouldRetry is asked when an HTTP request ends and, if an answer came, again
// with the result of consume.
func (c *call) shouldRetry(ctx context.Context, resp *http.Response, err error) (bool, error) {
	if err == nil || ctx.Err() != nil {
		return false, nil
	}
	if resp == nil || errors.Is(err, ErrForbiddenLink) { // A refused redirect comes with its answer.
		if err = networkError(err, c.request.Request); !permanent(err) {
			err = transient{err}
		}
	}
	c.last = err
	return c.repeatable && errors.As(err, new(transient)) && c.mayWait(ctx), nil
}

// mayWait reports whether the wait that the server asked for is ours to make.
func (c *call) mayWait(ctx context.Context) bool {
	var api *APIError
	if !errors.As(c.last, &api) {
		return true
	}
	if pacing.SlowDown(api.StatusCode, api.RetryAfter) && pacing.IsByCaller(ctx) {
		return false
	}
	deadline, ok := ctx.Deadline()
	return api.RetryAfter <= c.opts.MaxRetryWait && (!ok || api.RetryAfter < time.Until(deadline))
}

// backoff returns the pause before the next attempt, and logs it.
func (c *call) backoff(_, _ time.Duration, retries int, _ *http.Response) time.Duration {
	ceiling := min(firstRetryWait<<min(retries, 16), c.opts.MaxRetryWait)
	wait := ceiling - rand.N(ceiling/2+1)
	var api *APIError
	if errors.As(c.last, &api) {
		wait = min(wait+api.RetryAfter, c.opts.MaxRetryWait)
	}
	option.Logger(c.opts.Logger).DebugContext(c.request.Context(), "sonarsign: retrying", "route", c.route, "error", c.last, "wait", wait)
	return wait
}

func permanent(err error) bool {
	var certificate *tls.CertificateVerificationError
	return errors.As(err, &certificate) || errors.Is(err, http.ErrSchemeMismatch) || errors.Is(err, ErrForbiddenLink)
}

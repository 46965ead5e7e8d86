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
	"github.com/sonarview-go/sonarsign/internal/pacing"
)

const firstRetryWait = 250 * time.Millisecond

// call is one request with its retries. It replaces each default of
// go-retryablehttp: no log of URLs, jitter, a cap on Retry-After, and the last
// answer kept when giving up.
type call struct {
	route      string // names the call in errors and logs; it has no query
	client     *http.Client
	request    *retryablehttp.Request
	repeatable bool
	// accept consumes a 2xx answer. Its error ends the call, unless it is a
	// [transient].
	accept func(*http.Response) error
	// redirect, if set, consumes a 3xx answer in the same way.
	redirect func(*http.Response) error

	opts     *Options
	attempts int
	wait     time.Duration
	err      error // of the last attempt that ran its course
}

// transient marks a failure that another attempt may not meet.
type transient struct{ error }

func (c *call) run(opts *Options) error {
	c.opts = opts
	retrier := retryablehttp.Client{
		HTTPClient: c.client,
		RetryMax:   opts.MaxAttempts,
		CheckRetry: c.check,
		Backoff:    func(_, _ time.Duration, _ int, _ *http.Response) time.Duration { return c.wait },
	}
	_, err := retrier.Do(c.request) //nolint:bodyclose // check has closed it.
	if err != nil && c.request.Context().Err() != nil {
		c.interrupted(context.Cause(c.request.Context()))
	}

	if c.err == nil || errors.As(c.err, new(*ContractError)) {
		return c.err
	}
	return fmt.Errorf("sonarview: %s: %w", c.route, c.err)
}

// check consumes one attempt's result, and decides whether to make another.
func (c *call) check(ctx context.Context, resp *http.Response, err error) (bool, error) {
	c.attempts++
	if err == nil {
		err = c.consume(resp)
	} else if err = networkError(err, c.request.Request); !permanent(err) {
		err = transient{err}
	}
	if err == nil {
		c.err = nil
		return false, nil
	}
	if ctx.Err() != nil {
		c.interrupted(context.Cause(ctx))
		return false, nil
	}

	var again transient
	if !errors.As(err, &again) {
		c.err = err
		return false, nil
	}
	c.err = again.error
	if !c.repeatable || c.attempts >= c.opts.MaxAttempts || !c.planWait(ctx) {
		return false, nil
	}
	option.Logger(c.opts.Logger).DebugContext(ctx, "sonarsign: retrying", "route", c.route, "error", c.err, "wait", c.wait)
	return true, nil
}

func (c *call) consume(resp *http.Response) error {
	defer func() { _ = resp.Body.Close() }()
	switch class := resp.StatusCode / 100; {
	case class == 2:
		return c.accept(resp)
	case class == 3 && c.redirect != nil:
		return c.redirect(resp)
	case class == 5, resp.StatusCode == http.StatusRequestTimeout, resp.StatusCode == http.StatusTooManyRequests:
		return transient{newAPIError(c.request.Request, resp)}
	}
	return newAPIError(c.request.Request, resp)
}

// planWait sets the pause before the next attempt, unless there is no time for it.
func (c *call) planWait(ctx context.Context) bool {
	ceiling := min(firstRetryWait<<min(c.attempts-1, 16), c.opts.MaxRetryWait)
	c.wait = ceiling - rand.N(ceiling/2+1)

	var api *APIError
	if errors.As(c.err, &api) {
		if api.RetryAfter > c.opts.MaxRetryWait || api.StatusCode == http.StatusTooManyRequests && pacing.IsByCaller(ctx) {
			return false
		}
		c.wait = min(c.wait+api.RetryAfter, c.opts.MaxRetryWait)
	}
	deadline, ok := ctx.Deadline()
	return !ok || time.Until(deadline) > c.wait
}

// interrupted records that the context ended, beside what had gone wrong before.
func (c *call) interrupted(cause error) {
	switch {
	case c.err == nil:
		c.err = cause
	case !errors.Is(c.err, cause):
		c.err = fmt.Errorf("%w, after: %w", cause, c.err)
	}
}

func permanent(err error) bool {
	var certificate *tls.CertificateVerificationError
	return errors.As(err, &certificate) || errors.Is(err, http.ErrSchemeMismatch) || errors.Is(err, ErrForbiddenLink)
}

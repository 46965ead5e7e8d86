package sweep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/internal/pacing"
)

const (
	triesPerRequest = 6                // against a call to wait, before the signature request fails
	maxPauses       = 12               // in a row with no success, before the run stops
	longestPause    = 15 * time.Minute // a longer Retry-After stops the run
	maxForbidden    = 25               // answers of 403 with no success, before the run stops
	maxOutages      = 25               // queries in a row that the API did not serve, before the run stops
)

// ErrStopped is a query that was not made, or was cut short, because the run stopped.
var ErrStopped = errors.New("the check stopped before the API answered")

// pacer makes a run's status queries. It pauses them all when one is told to
// wait, and stops the run when no query can succeed.
type pacer struct {
	queries context.Context // ends when the run stops
	stop    context.CancelCauseFunc

	mu        sync.Mutex
	resume    time.Time
	pauses    int
	forbidden int
	outages   int
	succeeded bool
}

// Ask makes one status query, when the run may.
func (p *pacer) Ask(query func(context.Context) (*sonarview.Request, error)) (*sonarview.Request, error) {
	ctx := pacing.ByCaller(p.queries)
	for try := 1; ; try++ {
		if p.wait(ctx); p.Stopped() {
			return nil, ErrStopped
		}
		request, err := query(ctx)
		if err != nil && p.Stopped() {
			return nil, ErrStopped
		}
		if throttled := p.note(err); !throttled || try == triesPerRequest {
			return request, err
		}
	}
}

// Stopped reports whether the run makes no more queries.
func (p *pacer) Stopped() bool { return p.queries.Err() != nil }

func (p *pacer) wait(ctx context.Context) {
	for ctx.Err() == nil {
		p.mu.Lock()
		left := time.Until(p.resume)
		p.mu.Unlock()
		if left <= 0 {
			return
		}
		select {
		case <-time.After(left):
		case <-ctx.Done():
		}
	}
}

func (p *pacer) note(err error) (throttled bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	api := new(sonarview.APIError)
	errors.As(err, &api)

	switch status := api.StatusCode; {
	case err == nil:
		p.succeeded, p.pauses = true, 0
	case pacing.SlowDown(status, api.RetryAfter):
		p.pause(api.RetryAfter, err)
		return true
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout, unreachable(err):
		if p.outages++; p.outages >= maxOutages {
			p.stop(fmt.Errorf("the API seems to be down, since %d queries in a row failed: %w", maxOutages, err))
		}
		return false
	case status == http.StatusUnauthorized:
		p.stop(fmt.Errorf("the credentials were refused: %w", err))
	case status == http.StatusForbidden:
		// One 403 may concern one signature request, which must not block the others each day.
		if p.forbidden++; p.forbidden >= maxForbidden && !p.succeeded {
			p.stop(fmt.Errorf("the credentials were refused: %w", err))
		}
	}
	p.outages = 0
	return false
}

// unreachable is true of a timeout too, since context.DeadlineExceeded is a net.Error.
func unreachable(err error) bool {
	return errors.As(err, new(net.Error)) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

func (p *pacer) pause(retryAfter time.Duration, cause error) {
	now := time.Now()
	if !now.Before(p.resume) { // Queries that were already under way count as one.
		p.pauses++
	}
	if p.pauses > maxPauses || retryAfter > longestPause {
		p.stop(fmt.Errorf("the API keeps asking us to wait: %w", cause))
		return
	}
	backoff := min(time.Second<<max(p.pauses-1, 0), time.Minute)
	if until := now.Add(max(retryAfter, backoff)); until.After(p.resume) {
		p.resume = until
	}
}

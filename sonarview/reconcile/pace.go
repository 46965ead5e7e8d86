package reconcile

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/sonarview-go/sonarsign/internal/pacing"
	"github.com/sonarview-go/sonarsign/sonarview"
)

const (
	triesPerRequest = 6                // against 429, before the request fails
	maxPauses       = 12               // in a row with no success, before the run stops
	longestPause    = 15 * time.Minute // a longer Retry-After stops the run
	maxForbidden    = 25               // answers of 403 with no success, before the run stops
)

// pacer makes a run's status queries. It pauses them all when one gets 429, and
// stops the run when no query can succeed.
type pacer struct {
	status StatusFunc
	stop   context.CancelCauseFunc

	mu        sync.Mutex
	resume    time.Time
	pauses    int
	forbidden int
	succeeded bool
}

func (p *pacer) ask(ctx context.Context, id sonarview.RequestID) (*sonarview.Request, error) {
	ctx = pacing.ByCaller(ctx)
	for try := 1; ; try++ {
		if err := p.wait(ctx); err != nil {
			return nil, err
		}
		request, err := p.status.ask(ctx, id)
		if throttled := p.note(err); !throttled || try == triesPerRequest {
			return request, err
		}
	}
}

func (p *pacer) wait(ctx context.Context) error {
	for ctx.Err() == nil {
		p.mu.Lock()
		left := time.Until(p.resume)
		p.mu.Unlock()
		if left <= 0 {
			return nil
		}
		select {
		case <-time.After(left):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (p *pacer) note(err error) (throttled bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil {
		p.succeeded, p.pauses = true, 0
		return false
	}
	var api *sonarview.APIError
	if !errors.As(err, &api) {
		return false
	}

	switch api.StatusCode {
	case http.StatusUnauthorized:
		p.stop(fmt.Errorf("the credentials were refused: %w", err))
	case http.StatusForbidden:
		// One 403 may concern one request, which must not block the others each day.
		if p.forbidden++; p.forbidden >= maxForbidden && !p.succeeded {
			p.stop(fmt.Errorf("the credentials were refused: %w", err))
		}
	case http.StatusTooManyRequests:
		p.pause(api.RetryAfter, err)
		return true
	}
	return false
}

func (p *pacer) pause(retryAfter time.Duration, cause error) {
	now := time.Now()
	if !now.Before(p.resume) { // Queries that were already under way count as one.
		p.pauses++
	}
	if p.pauses > maxPauses || retryAfter > longestPause {
		p.stop(fmt.Errorf("the API keeps limiting the rate: %w", cause))
		return
	}
	backoff := min(time.Second<<max(p.pauses-1, 0), time.Minute)
	if until := now.Add(max(retryAfter, backoff)); until.After(p.resume) {
		p.resume = until
	}
}

package sweep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"

	"github.com/sonarview-go/sonarsign/sonarview"
)

const (
	maxForbidden = 25 // answers of 403 with no success, before the run stops
	maxOutages   = 25 // queries in a row that the API did not serve, before the run stops
)

// ErrStopped is a query that was not made, or was cut short, because the run stopped.
var ErrStopped = errors.New("the check stopped before the API answered")

// breaker makes a run's status queries, and stops the run when none can succeed.
type breaker struct {
	pause   *Pause
	queries context.Context // ends when the run stops
	stop    context.CancelCauseFunc

	mu        sync.Mutex
	forbidden int
	outages   int
	succeeded bool
}

// Ask makes one status query, when the run may.
func (b *breaker) Ask(rank Rank, query func(context.Context) error) error {
	if b.Stopped() {
		return ErrStopped
	}
	err := b.pause.Do(b.queries, rank, query)
	if err != nil && b.Stopped() {
		return ErrStopped
	}
	b.note(err)
	return err
}

// Stopped reports whether the run makes no more queries.
func (b *breaker) Stopped() bool { return b.queries.Err() != nil }

func (b *breaker) note(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	api := new(sonarview.APIError)
	errors.As(err, &api)

	switch status := api.StatusCode; {
	case err == nil:
		b.succeeded = true
	case errors.Is(err, ErrLimited):
		b.stop(err)
	case Throttled(err):
		return
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout, unreachable(err):
		if b.outages++; b.outages >= maxOutages {
			b.stop(fmt.Errorf("the API seems to be down, since %d queries in a row failed: %w", maxOutages, err))
		}
		return
	case status == http.StatusUnauthorized:
		b.stop(fmt.Errorf("the credentials were refused: %w", err))
	case status == http.StatusForbidden:
		// One 403 may concern one signature request, which must not block the others each day.
		if b.forbidden++; b.forbidden >= maxForbidden && !b.succeeded {
			b.stop(fmt.Errorf("the credentials were refused: %w", err))
		}
	}
	b.outages = 0
}

// unreachable is true of a timeout too, since context.DeadlineExceeded is a net.Error.
func unreachable(err error) bool {
	return errors.As(err, new(net.Error)) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

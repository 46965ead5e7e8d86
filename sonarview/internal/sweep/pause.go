package sweep

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/internal/pacing"
)

// Rank says who calls the API first while it limits us.
type Rank int

// The ranks, in order of right.
const (
	Live    Rank = iota // a delivery that waits for its answer
	Stored              // a stored delivery, or a person who waits
	Routine             // a status check or a PDF
)

const (
	triesPerCall = 6                // against a request to wait, unless the call is Live
	maxPauses    = 12               // in a row with no success
	longestPause = 15 * time.Minute // the patience of work for which nobody waits
)

// ErrLimited is a call that was given up, because the pause would outlast it.
var ErrLimited = errors.New("the API keeps asking us to wait")

// Throttled reports whether err says only that the API wants fewer calls.
func Throttled(err error) bool {
	var api *sonarview.APIError
	return errors.As(err, &api) && pacing.SlowDown(api.StatusCode, api.RetryAfter) && !errors.As(err, new(pacing.OneFile))
}

// Pause makes every call to the API wait when one is told to. Its zero value is ready.
type Pause struct {
	mu      sync.Mutex
	until   time.Time
	cause   error
	inARow  int
	callers [Routine + 1]int
}

// Do makes a call once the pause is over, and again if it starts another. It waits for
// half of the time that ctx has left, or for 15 minutes if that is less.
func (p *Pause) Do(ctx context.Context, rank Rank, call func(context.Context) error) error {
	p.count(rank, 1)
	defer p.count(rank, -1)
	for try := 1; ; try++ {
		if err := p.wait(ctx, rank); err != nil {
			return err
		}
		err := call(pacing.ByCaller(ctx))
		switch inARow := p.note(err); {
		case !Throttled(err):
			return err
		case inARow > maxPauses:
			return fmt.Errorf("%w: %w", ErrLimited, err)
		case try == triesPerCall && rank != Live:
			return err
		}
	}
}

func (p *Pause) count(rank Rank, n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.callers[rank] += n
}

func (p *Pause) wait(ctx context.Context, rank Rank) error {
	patience := longestPause
	if deadline, ok := ctx.Deadline(); ok {
		patience = min(patience, time.Until(deadline)/2)
	}
	for giveUp := time.Now().Add(patience); ; {
		left, cause := p.left(rank)
		switch {
		case left <= 0:
			return nil
		case left > time.Until(giveUp):
			return fmt.Errorf("%w: %w", ErrLimited, cause)
		case rank != Live: // Without jitter, every worker of every replica would call at the same moment.
			left += rand.N(min(left, time.Second)/4 + 1)
		}
		select {
		case <-time.After(left):
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), cause)
		}
	}
}

// left returns how long a caller must still wait. For a minute after a pause, the
// limit is probably near, so it also waits while anyone of a better rank is calling.
func (p *Pause) left(rank Rank) (time.Duration, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	left := time.Until(p.until)
	if left > 0 || left < -time.Minute {
		return left, p.cause
	}
	for _, callers := range p.callers[:rank] {
		if callers > 0 {
			return 50 * time.Millisecond, p.cause
		}
	}
	return 0, nil
}

// note starts a pause if err asks for one, and returns how many have come in a row.
func (p *Pause) note(err error) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	var api *sonarview.APIError
	if !Throttled(err) || !errors.As(err, &api) {
		p.inARow = 0
		return 0
	}
	now := time.Now()
	if !now.Before(p.until) { // Calls that were already under way count as one.
		p.inARow++
	}
	backoff := min(time.Second<<min(max(p.inARow-1, 0), 6), time.Minute)
	// The cap lets a call try again after an absurd Retry-After.
	if until := now.Add(min(max(api.RetryAfter, backoff), 4*longestPause)); until.After(p.until) {
		p.until, p.cause = until, err
	}
	return p.inARow
}

package webhook

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/sonarview-go/sonarsign/internal/option"
	"github.com/sonarview-go/sonarsign/internal/usercode"
)

// A real new key gets 503 until a backoff ends, so our own is short, and the one
// that the API asks for has a limit.
const (
	maxBackoff    = 15 * time.Second
	maxRetryDelay = 15 * time.Minute
)

// replace starts the fetch that follows old, or joins the one under way. There
// is one flight key and no Forget, so results land in the order they began.
func (c *SecretCache) replace(old *cacheState) <-chan singleflight.Result {
	return c.flight.DoChan("", func() (any, error) {
		if c.state.Load() == old {
			time.Sleep(time.Until(old.began.Add(c.opts.MinInterval)))
			next := c.fetchState(old)
			if next.err != nil {
				option.Logger(c.opts.Logger).Warn("sonarsign: fetching the webhook secrets failed",
					"error", next.err, "keys_kept", len(next.keys))
			}
			c.state.Store(next)
		}
		return nil, nil
	})
}

func (c *SecretCache) fetchState(old *cacheState) *cacheState {
	next := &cacheState{number: c.begun.Add(1), began: time.Now()}
	keys, err := c.fetchKeys()
	if err == nil {
		next.keys, next.fetchedAt = keys, next.began
		return next
	}

	next.keys, next.fetchedAt = old.keys, old.fetchedAt
	next.err = fmt.Errorf("%w: %w", ErrSecretsUnavailable, err)
	next.backoff = max(min(2*old.backoff, maxBackoff), c.opts.MinInterval)
	// Lambda freezes a fetch between calls. Its failure, seen long after its
	// timeout, says nothing of the API now and must not delay the next one.
	took := min(time.Since(next.began), c.opts.FetchTimeout)
	wait := next.backoff
	var told interface{ RetryDelay() time.Duration }
	if errors.As(err, &told) && told.RetryDelay() > 0 {
		wait, next.toldToWait = max(wait, min(told.RetryDelay(), maxRetryDelay)), true
	}
	next.retryAt = next.began.Add(took + wait)
	return next
}

// fetchKeys calls the user's function. One that outlives its timeout is
// abandoned, so that it cannot block every later rotation.
func (c *SecretCache) fetchKeys() (keyring, error) {
	ctx, cancel := context.WithTimeout(context.Background(), c.opts.FetchTimeout)
	defer cancel()

	var list []Secret
	done := make(chan error, 1)
	go func() {
		done <- usercode.Catch(func() (err error) {
			list, err = c.fetch(ctx)
			return err
		})
	}()
	select {
	case err := <-done:
		if err != nil {
			return nil, err
		}
	case <-ctx.Done():
		return nil, fmt.Errorf("the API gave no answer in %v: %w", c.opts.FetchTimeout, ctx.Err())
	}

	keys := newKeyring(list)
	if len(list) > 0 && !keys.usable() {
		return nil, fmt.Errorf("none of the %d listed keys has both an id and a value: %w", len(list), ErrUnusableSecret)
	}
	return keys, nil
}

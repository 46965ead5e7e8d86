package webhook

import (
	"context"
	"fmt"
)

var (
	errSlowFetch = fmt.Errorf("%w: the API has not answered in %v; the fetch goes on, and a later delivery will use it", ErrSecretsUnavailable, maxWait)
	errCrowded   = fmt.Errorf("%w: %d deliveries already wait for the list", ErrSecretsUnavailable, maxWaiters)
)

// awaitBriefly is await for a delivery, which waits maxWait at most. A suspect
// one also counts against maxWaiters.
func (c *SecretCache) awaitBriefly(ctx context.Context, suspect bool, enough func(*cacheState) bool) (*cacheState, error) {
	if state := c.state.Load(); enough(state) {
		return state, nil
	}
	if suspect {
		if !c.waiters.TryAcquire(1) {
			return nil, errCrowded
		}
		defer c.waiters.Release(1)
	}

	brief, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	state, err := c.await(brief, enough)
	if err != nil && ctx.Err() == nil {
		state.overdue.Store(true)
		c.refreshInBackground(state)
		err = errSlowFetch
	}
	return state, err
}

// await fetches until the state is enough, and returns the last one that it saw.
// singleflight lets a caller join a fetch that began before it did, so one round
// may not do.
func (c *SecretCache) await(ctx context.Context, enough func(*cacheState) bool) (*cacheState, error) {
	for {
		state := c.state.Load()
		if enough(state) {
			return state, nil
		}
		select {
		case <-c.replace(state):
		case <-ctx.Done():
			return state, fmt.Errorf("%w: %w", ErrSecretsUnavailable, ctx.Err())
		}
	}
}

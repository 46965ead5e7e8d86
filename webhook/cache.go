package webhook

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/sonarview-go/sonarsign/internal/option"
)

const maxWaiters = 1024

// CacheOptions tunes a [SecretCache]. Nil, or a zero field, means the default.
type CacheOptions struct {
	// MinInterval is the least time between the starts of two fetches, however
	// many unknown key ids arrive. Default: 1 second.
	MinInterval time.Duration
	// MaxAge is how long a list is used without a refresh, and so how long a
	// revoked key can still pass while the API is up. Default: 5 minutes.
	MaxAge time.Duration
	// MaxStale is the age up to which a list is used while refreshes fail.
	// Default: 24 hours.
	MaxStale time.Duration
	// FetchTimeout bounds one fetch. Default: 5 seconds.
	FetchTimeout time.Duration
	// Logger gets each failed fetch. Default: slog.Default().
	Logger *slog.Logger
}

// SecretCache is a [SecretStore] that follows the provider's list of secrets.
//
// Known keys are served with no lock and no allocation, and the list is
// refreshed in the background while deliveries arrive. An unknown key id waits
// for a fetch that begins after it arrived, so a new key passes on its first
// delivery; all that wait share that fetch, and past 1,024 of them the rest
// fail with [ErrSecretsUnavailable]. While fetches fail, known keys still pass
// and unknown ones fail the same way, at once.
type SecretCache struct {
	fetch func(context.Context) ([]Secret, error)
	opts  CacheOptions

	state   atomic.Pointer[cacheState]
	begun   atomic.Uint64 // how many fetches have begun
	flight  singleflight.Group
	waiters *semaphore.Weighted
}

// cacheState is what the fetches so far have left. Each one replaces it whole.
type cacheState struct {
	keys      keyring
	fetchedAt time.Time // when the fetch of keys began

	number  uint64    // of the last fetch, counted by begun
	began   time.Time // of the last fetch
	err     error     // of the last fetch
	backoff time.Duration
	retryAt time.Time

	refreshing atomic.Bool // a background fetch has been asked to replace this state
}

// NewSecretCache returns a cache over fetch, which is usually the API client's
// Secrets method. It does no I/O: the first delivery, or Refresh, fetches.
//
// fetch returns the whole list or an error. An empty list with no error
// revokes every key. Its context carries no request's values.
func NewSecretCache(fetch func(context.Context) ([]Secret, error), opts *CacheOptions) *SecretCache {
	if fetch == nil {
		panic("webhook: NewSecretCache needs a fetch function")
	}
	c := &SecretCache{fetch: fetch, waiters: semaphore.NewWeighted(maxWaiters)}
	if opts != nil {
		c.opts = *opts
	}
	option.Default(&c.opts.MinInterval, time.Second)
	option.Default(&c.opts.MaxAge, 5*time.Minute)
	option.Default(&c.opts.MaxStale, 24*time.Hour)
	option.Default(&c.opts.FetchTimeout, 5*time.Second)
	c.state.Store(new(cacheState))
	return c
}

// Secret implements [SecretStore].
func (c *SecretCache) Secret(ctx context.Context, keyID string) (Secret, error) {
	if s := c.current(c.state.Load(), keyID); s != nil {
		return *s, nil
	}

	before := c.begun.Load()
	state, err := c.await(ctx, func(state *cacheState) bool {
		return c.current(state, keyID) != nil || state.number > before || state.backingOff()
	})
	if err != nil {
		return Secret{}, err
	}
	s, err := state.keys.Secret(ctx, keyID)
	if state.err != nil && (err != nil || time.Since(state.fetchedAt) > max(c.opts.MaxStale, c.opts.MaxAge)) {
		return Secret{}, state.err
	}
	return s, err
}

// Refresh waits for a fetch that begins after the call, and returns an error
// unless it gave usable keys. Use it to warm up, or to learn at start that the
// credentials are wrong. It respects MinInterval, so it may wait that long.
func (c *SecretCache) Refresh(ctx context.Context) error {
	before := c.begun.Load()
	state, err := c.await(ctx, func(state *cacheState) bool { return state.number > before })
	switch {
	case err != nil:
		return err
	case state.err == nil && len(state.keys) == 0:
		return errEmptyList
	}
	return state.err
}

// FetchedAt returns when the list in use was fetched, or the zero time if
// there is none yet. An idle receiver's list grows old without harm.
func (c *SecretCache) FetchedAt() time.Time { return c.state.Load().fetchedAt }

// current returns the key if state lists it and is within MaxAge. In the last
// quarter of that time it starts a refresh, so that a busy receiver never waits.
func (c *SecretCache) current(state *cacheState, keyID string) *Secret {
	s := state.keys[keyID]
	age := time.Since(state.fetchedAt)
	if s == nil || s.key == nil || age > c.opts.MaxAge {
		return nil
	}
	if age > c.opts.MaxAge-c.opts.MaxAge/4 && !state.refreshing.Load() && !state.backingOff() &&
		state.refreshing.CompareAndSwap(false, true) {
		go c.refreshAhead(state)
	}
	return s
}

func (c *SecretCache) refreshAhead(state *cacheState) {
	for c.state.Load() == state {
		<-c.replace(state)
	}
}

// await fetches until the state is enough. singleflight lets a caller join a
// fetch that began before it did, so one round may not do.
func (c *SecretCache) await(ctx context.Context, enough func(*cacheState) bool) (*cacheState, error) {
	state := c.state.Load()
	if enough(state) {
		return state, nil
	}
	if !c.waiters.TryAcquire(1) {
		return nil, fmt.Errorf("%w: %d deliveries already wait for the list", ErrSecretsUnavailable, maxWaiters)
	}
	defer c.waiters.Release(1)

	for {
		select {
		case <-c.replace(state):
		case <-ctx.Done():
			return nil, fmt.Errorf("%w: %w", ErrSecretsUnavailable, ctx.Err())
		}
		if state = c.state.Load(); enough(state) {
			return state, nil
		}
	}
}

func (s *cacheState) backingOff() bool { return s.err != nil && time.Now().Before(s.retryAt) }

package webhook

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/sonarview-go/sonarsign/internal/option"
)

const (
	// maxWait is how long a delivery waits for the list. The fetch runs on.
	maxWait = 5 * time.Second
	// maxWaiters bounds the deliveries that wait with an unknown key id or a
	// signature that does not match, since anyone can send those.
	maxWaiters = 1024
	// recheckAge is how old the last fetch must be for a mismatch to cause another.
	recheckAge = 30 * time.Second
)

// CacheOptions tunes a [SecretCache]. Nil, or a zero field, means the default.
type CacheOptions struct {
	// MinInterval is the least time between the starts of two fetches, however
	// many unknown key ids arrive. Default: 1 second.
	MinInterval time.Duration
	// MaxAge is how long a list is used without a refresh, and so how long a
	// revoked key can still pass while the API answers in time. Default: 5 minutes.
	MaxAge time.Duration
	// MaxStale is the age up to which a list is used while refreshes fail.
	// Default: 24 hours.
	MaxStale time.Duration
	// FetchTimeout bounds one fetch. A delivery waits for it 5 seconds at most.
	// Default: 30 seconds.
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
//
// A signature that does not match causes a fetch too, if the last one is more
// than 30 seconds old, because the provider may have changed the secret and kept
// its id.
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

	number     uint64    // of the last fetch, counted by begun
	began      time.Time // of the last fetch
	err        error     // of the last fetch
	backoff    time.Duration
	retryAt    time.Time
	toldToWait bool // retryAt is the API's own Retry-After

	refreshing atomic.Bool // a background fetch has been asked to replace this state
	overdue    atomic.Bool // a delivery has waited in vain for the next state
}

// NewSecretCache returns a cache over fetch, which is usually the API client's
// Secrets method. It does no I/O: the first delivery, or Refresh, fetches.
//
// fetch returns the whole list or an error. An empty list with no error
// revokes every key. Its context carries no delivery's values. If its error has
// a method RetryDelay() time.Duration, as the client's has, the cache makes no
// fetch for that long, up to 15 minutes.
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
	option.Default(&c.opts.FetchTimeout, 30*time.Second)
	c.state.Store(new(cacheState))
	return c
}

// Secret implements [SecretStore].
func (c *SecretCache) Secret(ctx context.Context, keyID string) (Secret, error) {
	state := c.state.Load()
	if ctx.Value(mismatchKey{}) != nil {
		return c.recheck(ctx, state, keyID)
	}
	if s := c.current(state, keyID); s != nil {
		return *s, nil
	}

	// A listed key waits only to learn whether it was revoked, so junk must not
	// take its place, and a slow API must not fail it.
	before, listed := c.begun.Load(), c.fallback(state, keyID) != nil
	state, err := c.awaitBriefly(ctx, !listed, func(state *cacheState) bool {
		return c.current(state, keyID) != nil || state.number > before || state.backingOff() || listed && state.overdue.Load()
	})
	if err == nil {
		err = state.err
	} else if !errors.Is(err, errSlowFetch) {
		return Secret{}, err
	}
	if err == nil {
		return state.keys.Secret(ctx, keyID)
	}
	if s := c.fallback(state, keyID); s != nil {
		return *s, nil
	}
	return Secret{}, err
}

// recheck returns the key from a list that is at most recheckAge old. However
// many forgeries arrive, they cause one fetch in that time.
func (c *SecretCache) recheck(ctx context.Context, state *cacheState, keyID string) (Secret, error) {
	if state.overdue.Load() {
		return Secret{}, errSlowFetch
	}
	recent := time.Now().Add(-recheckAge)
	state, err := c.awaitBriefly(ctx, true, func(state *cacheState) bool {
		return state.began.After(recent) || state.backingOff()
	})
	switch {
	case err != nil:
		return Secret{}, err
	case state.err != nil && !state.fetchedAt.After(recent):
		return Secret{}, state.err
	}
	return state.keys.Secret(ctx, keyID)
}

// Refresh waits for a fetch that begins after the call, and returns an error
// unless it gave usable keys. Use it to warm up, or to learn at start that the
// credentials are wrong. It respects MinInterval, so it may wait that long.
// While the API's Retry-After lasts, it returns the API's last error at once.
func (c *SecretCache) Refresh(ctx context.Context) error {
	before := c.begun.Load()
	state, err := c.await(ctx, func(state *cacheState) bool {
		return state.number > before || state.toldToWait && state.backingOff()
	})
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
	if age > c.opts.MaxAge-c.opts.MaxAge/4 && !state.refreshing.Load() && !state.backingOff() {
		c.refreshInBackground(state)
	}
	return s
}

func (c *SecretCache) refreshInBackground(state *cacheState) {
	if state.refreshing.CompareAndSwap(false, true) {
		go func() {
			for c.state.Load() == state {
				<-c.replace(state)
			}
		}()
	}
}

// fallback returns the key if state lists it and may stand in for a newer list.
func (c *SecretCache) fallback(state *cacheState, keyID string) *Secret {
	s := state.keys[keyID]
	if s == nil || s.key == nil || time.Since(state.fetchedAt) > max(c.opts.MaxStale, c.opts.MaxAge) {
		return nil
	}
	return s
}

func (s *cacheState) backingOff() bool { return s.err != nil && time.Now().Before(s.retryAt) }

package webhook_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/webhook"
)

func hang(context.Context) error { time.Sleep(time.Minute); return nil }

func TestCacheOutlastsASlowRoute(t *testing.T) {
	withCache(t, func(t *testing.T, a *api) {
		a.latency = 6 * time.Second
		testkit.Equal(t, a.expect("k1", webhook.ErrSecretsUnavailable), 5*time.Second)
		time.Sleep(2 * time.Second)
		testkit.Equal(t, a.expect("k1", nil), 0)
		testkit.Equal(t, a.fetches(), 1)

		// The old list serves a known key until the slow fetch revokes it.
		a.set("k2")
		time.Sleep(time.Hour)
		testkit.Equal(t, a.expect("k1", nil), 5*time.Second)
		testkit.Equal(t, a.expect("k1", nil), 0)
		time.Sleep(2 * time.Second)
		a.expect("k2", nil)
		a.expect("k1", webhook.ErrSecretsUnavailable)
	})
}

func TestCacheAbandonsAFetchThatHangs(t *testing.T) {
	withCache(t, func(t *testing.T, a *api) {
		a.fail(hang)
		start := time.Now()
		testkit.Contains(t, a.Refresh(t.Context()), "no answer in 30s")
		testkit.Equal(t, time.Since(start), 30*time.Second)
		a.set("k1")
		time.Sleep(time.Second)
		a.expect("k1", nil)
	})
}

func TestJunkDoesNotCrowdOutKnownKeys(t *testing.T) {
	withCache(t, func(t *testing.T, a *api) {
		a.expect("k1", nil)
		a.fail(hang)
		time.Sleep(6 * time.Minute)
		var wg sync.WaitGroup
		for i := range 500 * 40 {
			wg.Go(func() { a.expect(fmt.Sprint("junk", i), webhook.ErrSecretsUnavailable) })
			if i%50 == 0 {
				wg.Go(func() {
					if waited := a.expect("k1", nil); waited > 5*time.Second {
						t.Errorf("a known key waited %v", waited)
					}
				})
			}
			time.Sleep(time.Second / 500)
		}
		wg.Wait()
	})
}

type retryAfter time.Duration

func (retryAfter) Error() string               { return "429" }
func (r retryAfter) RetryDelay() time.Duration { return time.Duration(r) }

func TestCacheHeedsRetryAfter(t *testing.T) {
	for asked, pause := range map[time.Duration]time.Duration{time.Minute: time.Minute, 1<<63 - 1: 15 * time.Minute} {
		t.Run(asked.String(), func(t *testing.T) {
			withCache(t, func(t *testing.T, a *api) {
				a.expect("k1", nil)
				a.fail(func(context.Context) error { return fmt.Errorf("listing: %w", retryAfter(asked)) })
				a.expect("k2", webhook.ErrSecretsUnavailable)
				a.set("k1", "k2")
				for range pause / time.Second {
					a.expect("k1", nil)
					a.expect("k2", webhook.ErrSecretsUnavailable)
					testkit.ErrorIs(t, a.Refresh(t.Context()), retryAfter(asked))
					time.Sleep(time.Second)
				}
				testkit.Equal(t, a.fetches(), 2)
				a.expect("k2", nil)
			})
		})
	}
}

// frozen stops the fetch's goroutine for an hour, as Lambda does between calls,
// just before the cache looks at the clock.
type frozen struct{ once *sync.Once }

func (f frozen) Error() string {
	f.once.Do(func() { time.Sleep(time.Hour) })
	return "the connection was lost"
}

func TestFailureFromBeforeAFreezeDelaysNoFetch(t *testing.T) {
	withCache(t, func(t *testing.T, a *api) {
		a.fail(func(context.Context) error { return frozen{new(sync.Once)} })
		testkit.ErrorIs(t, a.Refresh(t.Context()), webhook.ErrSecretsUnavailable)
		a.set("k1")
		a.expect("k1", nil)
	})
}

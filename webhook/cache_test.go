package webhook_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

const latency = 100 * time.Millisecond

// api is a secrets route. It reads its list when a fetch begins and answers
// after a latency, so an answer can be out of date when it lands.
type api struct {
	*webhook.SecretCache
	t   *testing.T
	log testkit.Buffer

	mu      sync.Mutex
	latency time.Duration
	list    []webhook.Secret
	fault   func(context.Context) error
	began   []time.Time
	running atomic.Int32
}

// withCache runs test on a fake clock, with a cache over a list that holds k1.
func withCache(t *testing.T, test func(*testing.T, *api)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		a := &api{t: t, latency: latency}
		a.set("k1")
		a.SecretCache = webhook.NewSecretCache(a.fetch, &webhook.CacheOptions{Logger: a.log.Logger()})
		test(t, a)
		time.Sleep(2 * time.Minute) // Let a fetch that nobody awaits end.
		for i := 1; i < a.fetches(); i++ {
			if gap := a.began[i].Sub(a.began[i-1]); gap < time.Second {
				t.Errorf("fetches began %v apart", gap)
			}
		}
	})
}

func (a *api) fetch(ctx context.Context) ([]webhook.Secret, error) {
	if a.running.Add(1) > 1 {
		a.t.Error("two fetches ran at once")
	}
	a.mu.Lock()
	list, fault, latency := a.list, a.fault, a.latency
	a.began = append(a.began, time.Now())
	a.mu.Unlock()
	time.Sleep(latency)
	a.running.Add(-1)
	if fault != nil {
		return nil, fault(ctx)
	}
	return list, ctx.Err()
}

func (a *api) set(ids ...string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.list, a.fault = nil, nil
	for _, id := range ids {
		a.list = append(a.list, webhook.NewSecret(id, "value of "+id))
	}
}

func (a *api) fail(fault func(context.Context) error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.fault = fault
}

func (a *api) fetches() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.began)
}

// expect looks id up, checks the result and returns how long it took.
func (a *api) expect(id string, want error) time.Duration {
	a.t.Helper()
	start := time.Now()
	s, err := a.Secret(a.t.Context(), id)
	testkit.ErrorIs(a.t, err, want)
	if err == nil {
		testkit.Equal(a.t, s.Reveal(), "value of "+id)
	}
	return time.Since(start)
}

func outage(context.Context) error { return errors.New("the API is down") }

func TestCacheReplacesTheListWhole(t *testing.T) {
	withCache(t, func(t *testing.T, a *api) {
		testkit.Equal(t, a.fetches(), 0)
		testkit.Equal(t, a.FetchedAt().IsZero(), true)
		a.expect("k1", nil)
		testkit.Equal(t, a.expect("k1", nil), 0)
		testkit.Equal(t, time.Since(a.FetchedAt()), latency)
		a.set("k2")
		a.expect("k2", nil)
		a.expect("k1", webhook.ErrUnknownKey)
	})
}

func TestCacheFetchIsDetachedFromItsCallers(t *testing.T) {
	withCache(t, func(t *testing.T, a *api) {
		first, cancel := context.WithTimeout(t.Context(), latency/2)
		defer cancel()
		var wg sync.WaitGroup
		wg.Go(func() {
			_, err := a.Secret(first, "k1")
			testkit.ErrorIs(t, err, webhook.ErrSecretsUnavailable)
		})
		synctest.Wait()
		testkit.Equal(t, a.expect("k1", nil), latency)
		wg.Wait()
		testkit.Equal(t, a.fetches(), 1)
	})
}

func TestCacheKeepsKeysThroughFailedFetches(t *testing.T) {
	for cause, breakAPI := range map[string]func(*api){
		"the API is down": func(a *api) { a.fail(outage) },
		"panic: boom":     func(a *api) { a.fail(func(context.Context) error { panic("boom") }) },
		"none of the 2":   func(a *api) { a.list = []webhook.Secret{webhook.NewSecret("k1", ""), webhook.NewSecret("", "v")} },
		"not in the":      func(a *api) { a.fail(func(context.Context) error { return webhook.ErrUnknownKey }) },
	} {
		t.Run(cause, func(t *testing.T) {
			withCache(t, func(t *testing.T, a *api) {
				a.expect("k1", nil)
				breakAPI(a)
				_, err := a.Secret(t.Context(), "k2")
				testkit.Equal(t, webhook.StatusCode(err), 503)
				testkit.Contains(t, err, cause)
				testkit.Contains(t, &a.log, cause)
				testkit.Equal(t, a.expect("k2", webhook.ErrSecretsUnavailable), 0)
				testkit.Equal(t, a.expect("k1", nil), 0)

				a.set("k1", "k2")
				time.Sleep(time.Second)
				a.expect("k2", nil)
			})
		})
	}
}

func TestCacheBacksOff(t *testing.T) {
	withCache(t, func(t *testing.T, a *api) {
		a.fail(outage)
		for range 1000 {
			a.expect("k1", webhook.ErrSecretsUnavailable)
			time.Sleep(100 * time.Millisecond)
		}
		testkit.Equal(t, a.fetches(), 10) // after 1, 2, 4 and 8 seconds, then every 15
		testkit.ErrorIs(t, a.Refresh(t.Context()), webhook.ErrSecretsUnavailable)
		a.set("k1")
		testkit.Must(t, a.Refresh(t.Context()))
		a.expect("k1", nil)
	})
}

func TestCacheDoesNotTrustAFetchThatBeganEarlier(t *testing.T) {
	withCache(t, func(t *testing.T, a *api) {
		go a.expect("junk", webhook.ErrUnknownKey)
		time.Sleep(latency / 2)
		a.set("k1", "k2") // The fetch under way has already read the old list.
		a.expect("k2", nil)
		testkit.Equal(t, a.fetches(), 2)
	})
}

func TestCacheEmptyListRevokesEverything(t *testing.T) {
	withCache(t, func(t *testing.T, a *api) {
		a.expect("k1", nil)
		a.set()
		testkit.ErrorIs(t, a.Refresh(t.Context()), webhook.ErrSecretsUnavailable)
		a.expect("k1", webhook.ErrSecretsUnavailable)
		a.set("k2")
		a.expect("k2", nil)
	})
}

func TestCacheRefreshesAnOldListBeforeUse(t *testing.T) {
	withCache(t, func(_ *testing.T, a *api) {
		a.expect("k1", nil)
		a.set("k2")
		time.Sleep(5 * time.Minute)
		a.expect("k1", webhook.ErrUnknownKey)
	})
}

func TestCacheRefreshesAheadUnderTraffic(t *testing.T) {
	withCache(t, func(t *testing.T, a *api) {
		a.expect("k1", nil)
		for range 3600 {
			time.Sleep(time.Second)
			testkit.Equal(t, a.expect("k1", nil), 0)
		}
		testkit.Equal(t, a.fetches(), 16)
	})
}

func TestCacheUsesAStaleListUpToMaxStale(t *testing.T) {
	withCache(t, func(_ *testing.T, a *api) {
		a.expect("k1", nil)
		a.fail(outage)
		time.Sleep(24*time.Hour - time.Minute)
		a.expect("k1", nil)
		time.Sleep(time.Minute)
		a.expect("k1", webhook.ErrSecretsUnavailable)
	})
}

func TestCacheBoundsWaiters(t *testing.T) {
	withCache(t, func(t *testing.T, a *api) {
		a.expect("k1", nil)
		var wg sync.WaitGroup
		for i := range 1024 {
			wg.Go(func() { a.expect(fmt.Sprint("junk", i), webhook.ErrUnknownKey) })
		}
		synctest.Wait()
		testkit.Equal(t, a.expect("one more", webhook.ErrSecretsUnavailable), 0)
		testkit.Equal(t, a.expect("k1", nil), 0)
		wg.Wait()
		testkit.Equal(t, a.fetches(), 2)
	})
}

// withCache checks that the fetches are a second apart.
func TestJunkKeyIDsDoNotHarmRealDeliveries(t *testing.T) {
	withCache(t, func(t *testing.T, a *api) {
		h := webhook.NewVerifier(a, &webhook.Options{Logger: testkit.Quiet}).Handler(accept)
		deliver := func(id string) int {
			return serve(h, webhooktest.NewRawRequest(webhook.NewSecret(id, "value of "+id), body)).Code
		}
		testkit.Equal(t, deliver("k1"), 200)
		start := time.Now()
		var wg sync.WaitGroup
		for i := range 1000 {
			wg.Go(func() {
				for round := range 5 {
					testkit.Equal(t, deliver(fmt.Sprint("junk", i, round)), 401)
				}
			})
		}
		for _, id := range []string{"k2", "k3", "k4"} {
			time.Sleep(950 * time.Millisecond)
			before := time.Now()
			testkit.Equal(t, deliver("k1"), 200)
			testkit.Equal(t, time.Since(before), 0)
			a.set("k1", id)
			testkit.Equal(t, deliver(id), 200)
		}
		wg.Wait()
		if most := 2 + int(time.Since(start)/time.Second); a.fetches() > most {
			t.Errorf("%d fetches, want at most %d", a.fetches(), most)
		}
	})
}

func TestAListedKeyIsNeverCalledUnknown(t *testing.T) {
	for seed := range uint64(40) {
		withCache(t, func(t *testing.T, a *api) {
			random := rand.New(rand.NewPCG(seed, 7))
			upTo := func(d time.Duration) time.Duration { return time.Duration(random.Int64N(int64(d))) }
			listed := []string{"k1"}
			var passed atomic.Int32
			var wg sync.WaitGroup
			for step := range 300 {
				time.Sleep(upTo([]time.Duration{latency / 2, latency, time.Second, 3 * time.Minute}[random.IntN(4)]))
				id, patience := listed[random.IntN(len(listed))], upTo(3*time.Second)
				switch random.IntN(8) {
				case 0:
					a.fail(outage)
				case 1, 2:
					id = fmt.Sprint("key", step)
					listed = append(slices.Clone(listed), id)
					a.set(listed...)
				case 3:
					id = "junk"
				}
				wg.Go(func() {
					ctx, cancel := context.WithTimeout(t.Context(), patience)
					defer cancel()
					switch _, err := a.Secret(ctx, id); {
					case id == "junk" && err == nil, id != "junk" && errors.Is(err, webhook.ErrUnknownKey):
						t.Errorf("seed %d: %s gave %v", seed, id, err)
					case err == nil:
						passed.Add(1)
					}
				})
			}
			wg.Wait()
			if passed.Load() < 100 {
				t.Errorf("seed %d: only %d lookups passed", seed, passed.Load())
			}
		})
	}
}

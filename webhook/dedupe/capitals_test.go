package dedupe_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

const (
	lower    = "3f6c1a52-8d0e-4b8a-9c61-2f7d5e4a1b90"
	capitals = "3F6C1A52-8D0E-4B8A-9C61-2F7D5E4A1B90"
	mixed    = "3F6C1A52-8d0e-4b8a-9c61-2f7d5e4a1b90"
)

// refusal is the hardest case, since the token is also in the digest of its signer.
func refusal(token string) events.Event {
	return &events.DocRefused{Base: events.Base{Envelope: events.Envelope{Token: token}}, Signer: events.Person{Name: "Ana"}}
}

// runs gives Once the same refusal under each token, and counts the receiver's runs.
func runs(t *testing.T, l dedupe.Ledger, tokens ...string) (n int) {
	t.Helper()
	once := dedupe.Once(l, webhook.ReceiverFunc(func(context.Context, events.Event) error { n++; return nil }))
	for _, token := range tokens {
		testkit.Must(t, once.Receive(t.Context(), refusal(token)))
	}
	return n
}

func TestOnlyAUUIDIsTheSameInAnyLetterCase(t *testing.T) {
	testkit.Equal(t, runs(t, dedupe.NewMemory(nil), lower, capitals, mixed), 1)
	testkit.Equal(t, runs(t, dedupe.NewMemory(nil), capitals, lower, mixed), 1)
	testkit.Equal(t, runs(t, dedupe.NewMemory(nil), mixed, capitals, lower), 1)
	testkit.Equal(t, runs(t, dedupe.NewMemory(nil), "abc", "ABC"), 2)
}

func TestTwoSpellingsThatArriveTogetherRunOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var n atomic.Int32
		once := dedupe.Once(dedupe.NewMemory(nil), webhook.ReceiverFunc(func(context.Context, events.Event) error {
			n.Add(1)
			time.Sleep(time.Second)
			return nil
		}))
		var arrivals sync.WaitGroup
		for _, token := range []string{lower, capitals} {
			arrivals.Go(func() { testkit.ErrorIs(t, once.Receive(t.Context(), refusal(token)), nil) })
		}
		arrivals.Wait()
		testkit.Equal(t, n.Load(), 1)
	})
}

func TestAStoredKeyCountsUntilItIsForgotten(t *testing.T) {
	for name, c := range map[string]struct{ stored, given string }{
		"capitals":                  {capitals, capitals},
		"capitals, then lower case": {capitals, lower},
		"lower case, then capitals": {lower, capitals},
		"mixed":                     {mixed, mixed},
	} {
		t.Run(name, func(t *testing.T) {
			l := dedupe.NewMemory(nil)
			key, _ := dedupe.KeyOf(refusal(c.stored))
			testkit.Equal(t, key.Token, c.stored)
			testkit.Must(t, l.Do(t.Context(), key, func(context.Context) error { return nil }))
			testkit.Equal(t, runs(t, l, c.given), 0)

			testkit.Must(t, l.Forget(t.Context(), c.given))
			testkit.Equal(t, runs(t, l, c.given), 1)
		})
	}
}

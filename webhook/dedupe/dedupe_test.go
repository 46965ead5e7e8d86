package dedupe_test

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
	"github.com/sonarview-go/sonarsign/webhook/dedupe/dedupetest"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

// The SQL ledger is tested on real databases, in internal/trials.

func TestMemoryConforms(t *testing.T) {
	testkit.Must(t, dedupetest.CheckLedger(t.Context(), dedupe.NewMemory(nil)))
}

// marksFirst has the classic fault: it marks, then works.
type marksFirst struct{ dedupe.Ledger }

func (l marksFirst) Do(ctx context.Context, key dedupe.Key, fn func(context.Context) error) error {
	fresh := false
	if err := l.Ledger.Do(ctx, key, func(context.Context) error { fresh = true; return nil }); err != nil || !fresh {
		return err
	}
	return fn(ctx)
}

// forgetful remembers nothing.
type forgetful struct{ dedupe.Ledger }

func (forgetful) Do(ctx context.Context, _ dedupe.Key, fn func(context.Context) error) error {
	return fn(ctx)
}

func TestCheckLedgerFindsFaults(t *testing.T) {
	testkit.Contains(t, dedupetest.CheckLedger(t.Context(), marksFirst{dedupe.NewMemory(nil)}), "leaves no mark", "while the first was running")
	testkit.Contains(t, dedupetest.CheckLedger(t.Context(), forgetful{dedupe.NewMemory(nil)}), "each key runs once", "ran 16 times", "Forget")
}

func TestMemoryForgetsTheOldest(t *testing.T) {
	l := dedupe.NewMemory(&dedupe.MemoryOptions{MaxMarks: 2})
	var ran string
	for _, step := range []string{"a1", "a2", "a1", "b1", "a2", "a1", "b1", "a2"} {
		testkit.Must(t, l.Do(t.Context(), dedupe.Key{Token: step[:1], Event: step[1:]}, func(context.Context) error {
			ran += step + " "
			return nil
		}))
	}
	testkit.Equal(t, ran, "a1 a2 b1 a1 a2 ")
}

// Keys are stored, so these values may never change. The digests come from:
// printf 't\n%s' "$detail" | sha256sum | cut -c-32
func TestKeysAreStable(t *testing.T) {
	base := events.Base{Envelope: events.Envelope{Token: "t"}}
	for want, same := range map[string][]events.Event{
		"doc_completed": {&events.DocCompleted{Base: base}, &events.DocCompleted{Base: base, SignedFile: "new link"}},
		"doc_signed":    {&events.DocSigned{Base: base}},
		"doc_canceled":  {&events.DocCanceled{Base: base}},
		"doc_expired":   {&events.DocExpired{Base: base}},
		"doc_refused:1414a66cee355856473f5c64076d01d0": {
			&events.DocRefused{Base: base, Signer: events.Person{Name: "A", Email: "a@example.com"}, Reason: "no"},
			&events.DocRefused{Base: base, Signer: events.Person{Name: "B", Email: " A@Example.com"}},
		},
		"doc_refused:8da23a55005eebc9b7e62ca38ac8594e": {&events.DocRefused{Base: base, Signer: events.Person{Name: "Ana  Lima"}}},
	} {
		for i, e := range same {
			if key, _ := dedupe.KeyOf(e); key != (dedupe.Key{Token: "t", Event: want}) {
				t.Errorf("event %d of %s has the key %#v", i, want, key)
			}
		}
	}
	testkit.Equal(t, dedupe.Key{Token: "t", Event: "doc_completed"}.String(), "a582db0f1d473ddb0d3abbc0666a34dd")

	for _, e := range []events.Event{&events.DocViewed{Base: base}, &events.Unknown{Base: base}, &events.DocRefused{Base: base}} {
		if key, ok := dedupe.KeyOf(e); ok {
			t.Errorf("a %T with no identity has the key %#v", e, key)
		}
	}
}

func TestOnceBehindHandler(t *testing.T) {
	secret := webhook.NewSecret("k", "v")
	var outcome webhook.Outcome
	v := webhook.NewVerifier(webhook.StaticSecrets(secret), &webhook.Options{
		Logger:  testkit.Quiet,
		Observe: func(_ context.Context, o webhook.Observation) { outcome = o.Outcome },
	})
	var result error
	h := v.Handler(dedupe.Once(dedupe.NewMemory(nil), webhook.ReceiverFunc(func(ctx context.Context, _ events.Event) error {
		_, err := dedupe.Tx(ctx)
		testkit.ErrorIs(t, err, dedupe.ErrNoTx)
		return result
	})))

	for _, step := range []struct {
		name   string
		event  events.Event
		result error
		want   webhook.Outcome
	}{
		{"a failure", &events.DocCompleted{}, errors.New("down"), "receiver_failed"},
		{"a skip", &events.DocCompleted{}, webhook.ErrSkip, "skipped"},
		{"a success", &events.DocCompleted{}, nil, "processed"},
		{"a resend", &events.DocCompleted{SignedFile: "other bytes"}, errors.New("must not run"), "duplicate"},
		{"a view", &events.DocViewed{}, nil, "processed"},
		{"the same view", &events.DocViewed{}, nil, "processed"},
	} {
		result = step.result
		h.ServeHTTP(httptest.NewRecorder(), webhooktest.NewRequest(secret, step.event))
		if outcome != step.want {
			t.Errorf("%s: the outcome is %s, want %s", step.name, outcome, step.want)
		}
	}
}

func TestKeysOfSignersWhoLookAlikeAreStable(t *testing.T) {
	declined := func(name string) events.Signer {
		return events.Signer{Name: name, Email: "a@example.com", Status: events.SignerDeclined}
	}
	for name, c := range map[string]struct {
		signers []events.Signer
		want    string
	}{
		"one address": {[]events.Signer{declined("B"), declined("A")}, "f2a7b3ed1cb72effced53b7e6ab83643"},
		"second twin": {[]events.Signer{declined("A"), declined("A")}, "158a60fe976aafb0cfb2de08d6bdbdf6"},
	} {
		t.Run(name, func(t *testing.T) {
			key, _ := dedupe.KeyOf(&events.DocRefused{Base: events.Base{Envelope: events.Envelope{Token: "t", Signers: c.signers}}, Signer: declined("A").Person()})
			testkit.Equal(t, key.Event, "doc_refused:"+c.want)
		})
	}
}

// deliver posts a completion to r, and returns the error that the handler saw.
func deliver(r webhook.Receiver) (failure error) {
	secret := webhook.NewSecret("k", "v")
	v := webhook.NewVerifier(webhook.StaticSecrets(secret), &webhook.Options{
		Logger:  testkit.Quiet,
		Observe: func(_ context.Context, o webhook.Observation) { failure = o.Err },
	})
	v.Handler(r).ServeHTTP(httptest.NewRecorder(), webhooktest.NewRequest(secret, &events.DocCompleted{}))
	return failure
}

func returning(err error) webhook.Receiver {
	return webhook.ReceiverFunc(func(context.Context, events.Event) error { return err })
}

func TestTwoOncesMustNotShareALedger(t *testing.T) {
	inTurn := func(first, second dedupe.Ledger) webhook.Receiver {
		return webhook.ReceiverFunc(func(ctx context.Context, e events.Event) error {
			return errors.Join(dedupe.Once(first, returning(nil)).Receive(ctx, e), dedupe.Once(second, returning(nil)).Receive(ctx, e))
		})
	}
	shared, nested := dedupe.NewMemory(nil), dedupe.NewMemory(nil)
	testkit.Contains(t, deliver(inTurn(shared, shared)), "SQLOptions.Name")
	testkit.Contains(t, deliver(inTurn(shared, shared)), "SQLOptions.Name") // The retry is no success either.
	testkit.Contains(t, deliver(dedupe.Once(nested, dedupe.Once(nested, returning(nil)))), "inside another", "SQLOptions.Name")
	testkit.ErrorIs(t, deliver(inTurn(dedupe.NewMemory(nil), dedupe.NewMemory(nil))), nil)
}

func TestTwoOncesThatRunTogetherMustNotShareALedger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := dedupe.NewMemory(nil)
		slow := webhook.ReceiverFunc(func(context.Context, events.Event) error { time.Sleep(time.Second); return nil })
		err := deliver(webhook.ReceiverFunc(func(ctx context.Context, e events.Event) error {
			var effects errgroup.Group
			for range 2 {
				effects.Go(func() error { return dedupe.Once(shared, slow).Receive(ctx, e) })
			}
			return effects.Wait()
		}))
		testkit.Contains(t, err, "SQLOptions.Name")
	})
}

func TestAOnceThatSkipsLeavesTheMarkToTheNext(t *testing.T) {
	shared := dedupe.NewMemory(nil)
	testkit.Must(t, deliver(webhook.ReceiverFunc(func(ctx context.Context, e events.Event) error {
		testkit.ErrorIs(t, dedupe.Once(shared, returning(webhook.ErrSkip)).Receive(ctx, e), webhook.ErrSkip)
		return dedupe.Once(shared, returning(nil)).Receive(ctx, e)
	})))
}

func BenchmarkMemory(b *testing.B) {
	for _, size := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			l, n := dedupe.NewMemory(&dedupe.MemoryOptions{MaxMarks: size}), 0
			mark := func() {
				n++
				if err := l.Do(b.Context(), dedupe.Key{Token: fmt.Sprint(n), Event: "doc_completed"}, func(context.Context) error { return nil }); err != nil {
					b.Fatal(err)
				}
			}
			grown := testkit.PeakHeap(func() {
				for range size {
					mark()
				}
			})
			for b.Loop() {
				mark()
			}
			b.ReportMetric(float64(grown)/float64(size), "heap-B/mark")
		})
	}
}

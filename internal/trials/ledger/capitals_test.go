package ledger_test

import (
	"context"
	"strings"
	"testing"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

func TestAUUIDInEitherLetterCasePaysOnce(t *testing.T) {
	const fresh, stored = "3f6c1a52-8d0e-4b8a-9c61-2f7d5e4a1b90", "9b1f0c7e-52aa-4d13-8e04-6c1d2b7f3a55"
	onEachDriver(t, func(t *testing.T, r replica) {
		testkit.Must(t, r.Do(t.Context(), keyOf(strings.ToUpper(stored)), nothing))
		once := dedupe.Once(r, webhook.ReceiverFunc(func(ctx context.Context, _ events.Event) error { return pay(ctx) }))
		tokens := []string{fresh, strings.ToUpper(fresh), stored, strings.ToUpper(stored)}
		burst(t, 16, func(ctx context.Context, i int) error {
			return once.Receive(ctx, &events.DocCompleted{Base: events.Base{Envelope: events.Envelope{Token: tokens[i%len(tokens)]}}})
		})
		testkit.Equal(t, r.counts(t), rows{Marks: 2, Payments: 1})

		testkit.Must(t, r.Forget(t.Context(), strings.ToUpper(fresh)))
		testkit.Must(t, r.Forget(t.Context(), stored))
		testkit.Equal(t, r.counts(t).Marks, 0)
	})
}

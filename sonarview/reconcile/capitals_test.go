package reconcile_test

import (
	"context"
	"strings"
	"testing"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/reconcile"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

const token = "3f6c1a52-8d0e-4b8a-9c61-2f7d5e4a1b90"

func completedInCapitals(_ context.Context, n id) (*sonarview.Request, error) {
	r := state(n, events.StatusCompleted)
	r.Token = strings.ToUpper(token)
	return r, nil
}

func deliveredCompletion() events.Event {
	return &events.DocCompleted{Base: events.Base{Type: events.TypeDocCompleted, Envelope: events.Envelope{Token: token}}}
}

func TestACompletionRunsOnceThoughTheAPIWritesCapitals(t *testing.T) {
	var got inbox
	receiver := dedupe.Once(dedupe.NewMemory(nil), &got)
	testkit.Must(t, receiver.Receive(t.Context(), deliveredCompletion()))

	report, err := reconcile.Run(t.Context(), completedInCapitals, upTo(1), receiver, nil)
	testkit.Must(t, err)
	testkit.Equal(t, report.Duplicates, 1)
	testkit.Equal(t, len(got.take()), 1)
}

func TestAnAPIThatWritesCapitalsConfirms(t *testing.T) {
	var got inbox
	lookup := func(context.Context, events.Event) (reconcile.Record, error) {
		return reconcile.Record{RequestID: 1}, nil
	}
	testkit.Must(t, reconcile.Confirm(completedInCapitals, lookup, &got).Receive(t.Context(), deliveredCompletion()))
	testkit.Equal(t, got.take()[0].Common().Token, token)
}

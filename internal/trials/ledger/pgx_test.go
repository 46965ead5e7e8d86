package ledger_test

import (
	"context"
	"fmt"
	"io"
	"testing"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview/inbox/pgxstore"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
	"github.com/sonarview-go/sonarsign/webhook/dedupe/dedupetest"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

func newPgxStore(t *testing.T, database rig.Database, connections int) *pgxstore.Store {
	t.Helper()
	store := pgxstore.New(database.Pool(t, connections), "default")
	testkit.Must(t, store.Migrate(t.Context()))
	return store
}

func payOnPgx(ctx context.Context) error {
	tx, err := pgxstore.Tx(ctx)
	if err == nil {
		_, err = tx.Exec(ctx, `INSERT INTO payments VALUES ('x')`)
	}
	return err
}

func TestPgxStoreConforms(t *testing.T) {
	for _, connections := range []int{1, 4} {
		t.Run(fmt.Sprint("a pool of ", connections), func(t *testing.T) {
			testkit.Must(t, dedupetest.CheckLedger(t.Context(), newPgxStore(t, rig.NewDatabase(t, dedupe.PostgreSQL), connections)))
		})
	}
}

func TestOnceOnPgxStore(t *testing.T) {
	r := newReplica(t, rig.NewDatabase(t, dedupe.PostgreSQL), 4)
	stores := []*pgxstore.Store{newPgxStore(t, r.database, 4), newPgxStore(t, r.database, 4)}
	receive := func(ctx context.Context, store int, kind events.Type, then func(context.Context) error) error {
		return dedupe.Once(stores[store], webhook.ReceiverFunc(func(ctx context.Context, _ events.Event) error {
			if err := payOnPgx(ctx); err != nil {
				return err
			}
			return then(ctx)
		})).Receive(ctx, webhooktest.Event(kind))
	}

	testkit.ErrorIs(t, receive(t.Context(), 0, events.TypeDocCompleted, func(context.Context) error { return io.EOF }), io.EOF)
	testkit.Contains(t, receive(t.Context(), 0, events.TypeDocCompleted, func(ctx context.Context) error {
		tx, _ := pgxstore.Tx(ctx)
		return tx.Rollback(ctx)
	}), "must not commit or roll back")
	testkit.Contains(t, receive(t.Context(), 0, events.TypeDocCompleted, func(ctx context.Context) error {
		tx, _ := pgxstore.Tx(ctx)
		_, _ = tx.Exec(ctx, `SELECT 1/0`) // The receiver swallows this error.
		return nil
	}), "committing")
	testkit.Equal(t, r.counts(t), rows{})

	burst(t, 20, func(ctx context.Context, i int) error { return receive(ctx, i%2, events.TypeDocCompleted, nothing) })
	testkit.Equal(t, r.counts(t), rows{Marks: 1, Payments: 1})

	testkit.Must(t, r.Do(t.Context(), keyOf(webhooktest.Token), pay)) // database/sql sees the same mark.
	testkit.Must(t, receive(t.Context(), 0, events.TypeDocViewed, nothing))
	testkit.Equal(t, r.counts(t), rows{Marks: 1, Payments: 2})
}

func TestEachStoreHasItsOwnTx(t *testing.T) {
	r := newReplica(t, rig.NewDatabase(t, dedupe.PostgreSQL), 4)
	testkit.ErrorIs(t, payOnPgx(t.Context()), dedupe.ErrNoTx)
	testkit.ErrorIs(t, r.Do(t.Context(), keyOf("a"), payOnPgx), dedupe.ErrNoTx)
	testkit.ErrorIs(t, newPgxStore(t, r.database, 4).Do(t.Context(), keyOf("a"), pay), dedupe.ErrNoTx)
}

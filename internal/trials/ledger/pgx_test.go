package ledger_test

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
	"github.com/sonarview-go/sonarsign/webhook/dedupe/dedupetest"
)

// This ledger is the one that docs/guarantees.md shows.

const pgxSchema = `CREATE TABLE marks (token bytea, event text, PRIMARY KEY (token, event))`

type pgxLedger struct{ pool *pgxpool.Pool }

type txKey struct{} // In the receiver: ctx.Value(txKey{}).(pgx.Tx)

func (l pgxLedger) Do(ctx context.Context, key dedupe.Key, fn func(context.Context) error) error {
	return pgx.BeginFunc(ctx, l.pool, func(tx pgx.Tx) error {
		// A duplicate waits here until the first commits or rolls back.
		tag, err := tx.Exec(ctx, `INSERT INTO marks VALUES ($1, $2) ON CONFLICT DO NOTHING`, []byte(key.Token), key.Event)
		if err != nil || tag.RowsAffected() == 0 {
			return err
		}
		return fn(context.WithValue(ctx, txKey{}, tx))
	})
}

func (l pgxLedger) Forget(ctx context.Context, token string) error {
	_, err := l.pool.Exec(ctx, `DELETE FROM marks WHERE token = $1`, []byte(token))
	return err
}

func TestPgxLedgerConforms(t *testing.T) {
	ctx := t.Context()
	pool, err := pgxpool.New(ctx, rig.NewDatabase(t, dedupe.PostgreSQL).Source)
	testkit.Must(t, err)
	defer pool.Close()
	_, err = pool.Exec(ctx, pgxSchema)
	testkit.Must(t, err)

	if err := dedupetest.CheckLedger(ctx, pgxLedger{pool}); err != nil {
		t.Fatal(err)
	}
}

package ledger_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

// BenchmarkLedger compares marking a new event with a transaction that inserts
// one row into a small table with no index, on the same database and pool.
func BenchmarkLedger(b *testing.B) {
	for _, dialect := range rig.Dialects {
		for _, stored := range []int{0, 1_000_000} {
			b.Run(fmt.Sprintf("%s/%d-marks", dialect, stored), func(b *testing.B) {
				// One connection is SQLite's fastest setting for the bare transaction.
				r := newReplica(b, rig.NewDatabase(b, dialect), map[dedupe.Dialect]int{dedupe.PostgreSQL: 65, dedupe.SQLite: 1}[dialect])
				fill(b, r, stored)
				var next atomic.Int64
				ours := func() { testkit.Must(b, r.Do(b.Context(), keyOf(next.Add(1)), nothing)) }
				bare := func() { testkit.Must(b, r.bareTransaction(b.Context())) }
				for _, writers := range []int{1, 64} {
					b.Run(fmt.Sprint(writers, "-writers"), func(b *testing.B) {
						rig.Compare(b, writers, 200*time.Millisecond, ours, rig.Contender{Name: "bare", Do: bare})
					})
				}
			})
		}
	}
}

func (r replica) bareTransaction(ctx context.Context) error {
	tx, err := r.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if _, err := tx.ExecContext(ctx, `INSERT INTO payments VALUES ($1)`, "3f0c1a52-0000-4000-8000-000000000001"); err != nil {
		return err
	}
	return tx.Commit()
}

func fill(b *testing.B, r replica, n int) {
	if n == 0 {
		return
	}
	random := map[dedupe.Dialect]string{dedupe.PostgreSQL: `sha256(i::text::bytea)`, dedupe.SQLite: `randomblob(32)`}[r.database.Dialect]
	rig.Exec(b, r.db, fmt.Sprintf(`WITH RECURSIVE n (i) AS (SELECT -1 UNION ALL SELECT i - 1 FROM n WHERE i > -%d)
		INSERT INTO sonarsign_marks (name, envelope, event) SELECT 'default', %s, 'doc_completed' FROM n`, n, random))
}

package ledger_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/stdlib"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

func TestAPoolBehindThePoolNeverDeadlocks(t *testing.T) {
	for name, stated := range map[string]int{"no stated limit": 0, "a larger stated limit": 10} {
		t.Run(name, func(t *testing.T) {
			r := newReplica(t, rig.NewDatabase(t, dedupe.PostgreSQL), 1)
			pool := r.database.Pool(t, 4)
			db := stdlib.OpenDBFromPool(pool)
			db.SetMaxOpenConns(stated)
			ledger := dedupe.NewSQL(db, dedupe.PostgreSQL, nil)

			burst(t, 60, func(ctx context.Context, i int) error {
				return ledger.Do(ctx, keyOf(i), func(ctx context.Context) error {
					time.Sleep(30 * time.Millisecond) // so that the others take what they can
					_, err := pool.Exec(ctx, `INSERT INTO payments VALUES ('own pool')`)
					return err
				})
			})
			testkit.Equal(t, r.counts(t), rows{Marks: 60, Payments: 60})
		})
	}
}

func TestSlowReceiversUseThePoolButOneConnection(t *testing.T) {
	for size, want := range map[int]int{8: 7, 0: 32} {
		t.Run(fmt.Sprint("a pool of ", size), func(t *testing.T) {
			r := newReplica(t, rig.NewDatabase(t, dedupe.PostgreSQL), size)
			var together sync.WaitGroup
			together.Add(want)
			burst(t, want, func(ctx context.Context, i int) error {
				return r.Do(ctx, keyOf(i), func(context.Context) error { together.Done(); together.Wait(); return nil })
			})
			testkit.Equal(t, r.counts(t).Marks, want)
		})
	}
}

func TestABurstIsRefusedBeforeItsReceiversStart(t *testing.T) {
	r := newReplica(t, rig.NewDatabase(t, dedupe.PostgreSQL), 4)
	var cancelled, refused atomic.Int32
	burst(t, 40, func(ctx context.Context, i int) error {
		ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
		defer cancel()
		err := r.Do(ctx, keyOf(i), func(ctx context.Context) error {
			select {
			case <-time.After(700 * time.Millisecond):
			case <-ctx.Done():
				cancelled.Add(1)
			}
			return ctx.Err()
		})
		if errors.Is(err, context.DeadlineExceeded) {
			testkit.Contains(t, err, "was not started")
			refused.Add(1)
			return nil
		}
		return err
	})
	testkit.Equal(t, cancelled.Load(), 0)
	testkit.Equal(t, r.counts(t).Marks, 40-int(refused.Load()))
	if refused.Load() == 0 {
		t.Error("the burst was too small to fill the pool")
	}
}

package database

import (
	"context"
	"sync/atomic"
	"time"
)

// gate lets work that may hold a connection for long take all of a pool's
// connections but one. If it took the last, a receiver that uses the pool would
// wait for ever, and the rest of the application with it.
//
// A *sql.DB does not know the size of a pool behind it, so the gate lets one more
// in only after it has seen that the pool can spare one more.
type gate struct {
	turn    chan struct{} // held by the first in line
	changed chan struct{} // wakes the first in line

	admitted, connected atomic.Int64

	// These belong to whoever holds turn.
	proven    int64 // how many may hold a connection, and still leave one
	nextProbe time.Time
	pause     time.Duration
}

func newGate() *gate {
	return &gate{turn: make(chan struct{}, 1), changed: make(chan struct{}, 1), proven: 1}
}

// acquire returns a connection once fewer than limit are out. If exact, the pool
// is known to have more than limit.
func (g *gate) acquire(ctx context.Context, pool Pool, line chan struct{}, limit int64, exact bool) (Conn, error) {
	if err := g.admit(ctx, pool, line, limit, exact); err != nil {
		return nil, err
	}
	conn, err := pool.Acquire(ctx)
	if err != nil {
		g.add(&g.admitted, -1)
		return nil, err
	}
	g.add(&g.connected, 1)
	return conn, nil
}

func (g *gate) release(conn Conn, broken bool) {
	g.connected.Add(-1)
	conn.Release(broken)
	g.add(&g.admitted, -1)
}

func (g *gate) add(counter *atomic.Int64, n int64) {
	counter.Add(n)
	select {
	case g.changed <- struct{}{}:
	default:
	}
}

// admit waits first in the user's own line. So the pool's users take turns, and one with
// a thousand waiting calls is one place ahead of another, not a thousand.
func (g *gate) admit(ctx context.Context, pool Pool, line chan struct{}, limit int64, exact bool) error {
	for _, place := range [...]chan struct{}{line, g.turn} {
		select {
		case place <- struct{}{}:
			defer func() { <-place }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if exact {
		g.proven = limit
	}

	for g.admitted.Load() >= min(g.proven, limit) {
		var probe <-chan time.Time
		if g.proven < limit && g.connected.Load() >= g.proven {
			probe = time.After(time.Until(g.nextProbe))
		}
		select {
		case <-probe:
			g.probe(ctx, pool)
		case <-g.changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	g.admitted.Add(1)
	return nil
}

// probe borrows two connections at once: one for the next in line, and the spare.
// While it waits for the second it holds the pool's last, so it soon gives up,
// and then tries less and less often.
func (g *gate) probe(ctx context.Context, pool Pool) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for range 2 {
		conn, err := pool.Acquire(ctx)
		if err != nil {
			g.pause = min(max(2*g.pause, time.Second), time.Minute)
			g.nextProbe = time.Now().Add(g.pause)
			return
		}
		defer conn.Release(false)
	}
	if seen := g.connected.Load() + 1; seen > g.proven {
		g.proven, g.pause = seen, 0
	} else { // It got a connection that another had just left, which shows nothing.
		g.nextProbe = time.Now().Add(100 * time.Millisecond)
	}
}

// Package receipt lets dedupe.Once tell the caller of a Receiver that an event
// was a duplicate, while still returning nil.
package receipt

import (
	"context"
	"sync/atomic"
)

// Key is the context key of a [*Receipt].
type Key struct{}

// Receipt collects what each ledger made of one event.
type Receipt struct{ ran, skipped atomic.Bool }

// Duplicate reports whether every ledger that saw the event had seen it before.
func (r *Receipt) Duplicate() bool { return r.skipped.Load() && !r.ran.Load() }

// Note records one ledger's verdict in ctx's receipt, if it has one.
func Note(ctx context.Context, duplicate bool) {
	r, ok := ctx.Value(Key{}).(*Receipt)
	switch {
	case !ok:
	case duplicate:
		r.skipped.Store(true)
	default:
		r.ran.Store(true)
	}
}

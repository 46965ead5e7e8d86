// Package receipt records what the ledgers made of one event. It lets
// dedupe.Once tell the caller of a Receiver that the event was a duplicate,
// while still returning nil.
package receipt

import (
	"context"
	"sync"
)

// Key is the context key of a [*Receipt].
type Key struct{}

// Receipt is the record of one event. The methods of a nil one do nothing.
type Receipt struct {
	mu           sync.Mutex
	ran, skipped bool
	marked       map[any]any
}

// From returns ctx's receipt, or nil.
func From(ctx context.Context) *Receipt {
	r, _ := ctx.Value(Key{}).(*Receipt)
	return r
}

// Duplicate reports whether every ledger that saw the event had seen it before.
func (r *Receipt) Duplicate() (duplicate bool) {
	r.locked(func() { duplicate = r.skipped && !r.ran })
	return duplicate
}

// Note records one ledger's verdict.
func (r *Receipt) Note(duplicate bool) {
	r.locked(func() { r.skipped, r.ran = r.skipped || duplicate, r.ran || !duplicate })
}

// Mark records who has made or found a mark. Both values must be comparable.
func (r *Receipt) Mark(mark, by any) {
	r.locked(func() {
		if r.marked == nil {
			r.marked = map[any]any{}
		}
		r.marked[mark] = by
	})
}

// MarkedBy returns what [Receipt.Mark] recorded for mark, or nil.
func (r *Receipt) MarkedBy(mark any) (by any) {
	r.locked(func() { by = r.marked[mark] })
	return by
}

func (r *Receipt) locked(fn func()) {
	if r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		fn()
	}
}

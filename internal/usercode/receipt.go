package usercode

import (
	"context"
	"sync"
)

// ReceiptKey is the context key of a [*Receipt].
type ReceiptKey struct{}

// Receipt is the record of one event. The methods of a nil one do nothing.
type Receipt struct {
	mu           sync.Mutex
	ran, skipped bool
	claims       map[any]any // from a mark to its user
}

// ReceiptFrom returns ctx's receipt, or nil.
func ReceiptFrom(ctx context.Context) *Receipt {
	r, _ := ctx.Value(ReceiptKey{}).(*Receipt)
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

// Claim reserves a mark for one user, and reports false if another has it. Both
// values must be comparable.
func (r *Receipt) Claim(mark, user any) bool {
	taken := false
	r.locked(func() {
		holder, held := r.claims[mark]
		if taken = held && holder != user; taken {
			return
		}
		if r.claims == nil {
			r.claims = map[any]any{}
		}
		r.claims[mark] = user
	})
	return !taken
}

// Release frees a mark that its user did not make.
func (r *Receipt) Release(mark any) {
	r.locked(func() { delete(r.claims, mark) })
}

func (r *Receipt) locked(fn func()) {
	if r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		fn()
	}
}

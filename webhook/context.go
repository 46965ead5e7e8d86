package webhook

import (
	"context"
	"sync"
	"time"

	"github.com/sonarview-go/sonarsign/internal/usercode"
)

type deliveryKey struct{}

// FromContext returns the verified delivery under [Verifier.Handler],
// [Verifier.Middleware] and [Verifier.Dispatch].
func FromContext(ctx context.Context) (Delivery, bool) {
	d, ok := ctx.Value(deliveryKey{}).(*Delivery)
	if !ok {
		return Delivery{}, false
	}
	return *d, true
}

// values is the parent of a receiver's context. It has the delivery, the
// receipt and the values of the host's context, but it does not end when the
// sender hangs up.
type values struct {
	delivery *Delivery // behind a pointer, which keeps fmt from printing the body
	receipt  usercode.Receipt

	mu   sync.RWMutex
	host context.Context
}

func (*values) Deadline() (time.Time, bool) { return time.Time{}, false }
func (*values) Done() <-chan struct{}       { return nil }
func (*values) Err() error                  { return nil }

func (c *values) Value(key any) any {
	switch key.(type) {
	case deliveryKey:
		return c.delivery
	case usercode.ReceiptKey:
		return &c.receipt
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.host.Value(key)
}

// release lets go of the host's context. fiber and gin reuse theirs, so a
// receiver that kept its context would read the values of another HTTP request.
func (c *values) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.host = context.Background()
}

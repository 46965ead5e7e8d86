package webhook

import (
	"context"
	"sync"
	"time"

	"github.com/sonarview-go/sonarsign/internal/receipt"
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

// receiverContext keeps a request's values, survives the sender hanging up,
// and ends at a deadline or when the receiver returns. It is
// WithTimeout(WithoutCancel(request)), built on first use: the timer is a
// large part of a small delivery's cost.
type receiverContext struct {
	request  context.Context
	expires  time.Duration // in uptime
	delivery Delivery
	receipt  receipt.Receipt

	mu     sync.Mutex
	timed  context.Context
	cancel context.CancelFunc
	ended  bool
}

func (c *receiverContext) Deadline() (time.Time, bool) { return c.build().Deadline() }
func (c *receiverContext) Done() <-chan struct{}       { return c.build().Done() }
func (c *receiverContext) Err() error                  { return c.build().Err() }

func (c *receiverContext) Value(key any) any {
	switch key.(type) {
	case deliveryKey:
		return &c.delivery
	case receipt.Key:
		return &c.receipt
	}
	return c.build().Value(key)
}

// String keeps fmt from printing the delivery's body.
func (c *receiverContext) String() string { return "webhook receiver context" }

func (c *receiverContext) build() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timed == nil {
		c.timed, c.cancel = context.WithTimeout(context.WithoutCancel(c.request), c.expires-uptime())
		if c.ended {
			c.cancel()
		}
	}
	return c.timed
}

func (c *receiverContext) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended = true
	if c.cancel != nil {
		c.cancel()
	}
}

func (c *receiverContext) expired() bool { return uptime() >= c.expires }

var started = time.Now()

// uptime reads one clock, where time.Now reads two.
func uptime() time.Duration { return time.Since(started) }

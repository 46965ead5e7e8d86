package dedupe

import (
	"context"
	"fmt"
	"sync"
)

// mark is one row of a ledger.
type mark struct {
	name     string
	envelope envelopeID
	event    string
}

// markLocks makes a duplicate wait for the first, inside one process. It holds
// an entry only while its event runs.
type markLocks struct {
	mu   sync.Mutex
	held map[mark]chan struct{}
}

func (l *markLocks) lock(ctx context.Context, m mark) error {
	for {
		l.mu.Lock()
		released, busy := l.held[m]
		if !busy {
			if l.held == nil {
				l.held = make(map[mark]chan struct{})
			}
			l.held[m] = make(chan struct{})
		}
		l.mu.Unlock()
		if !busy {
			return nil
		}

		select {
		case <-released:
		case <-ctx.Done():
			return fmt.Errorf("dedupe: the same event is still being processed: %w", ctx.Err())
		}
	}
}

func (l *markLocks) unlock(m mark) {
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.held[m])
	delete(l.held, m)
}

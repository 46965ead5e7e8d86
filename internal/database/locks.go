package database

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

// ErrLocked is a duplicate whose time ran out while it waited.
var ErrLocked = errors.New("dedupe: the same event is still being processed")

// Locks makes a duplicate wait for the first, inside one process. It holds an entry
// only while its key is locked. Its zero value is ready.
type Locks[K comparable] struct {
	mu   sync.Mutex
	held map[K]chan struct{}
}

// Lock waits until key is free and takes it, or fails when ctx ends.
func (l *Locks[K]) Lock(ctx context.Context, key K) error {
	for {
		l.mu.Lock()
		released, busy := l.held[key]
		if !busy {
			if l.held == nil {
				l.held = make(map[K]chan struct{})
			}
			l.held[key] = make(chan struct{})
		}
		l.mu.Unlock()
		if !busy {
			return nil
		}

		select {
		case <-released:
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ErrLocked, ctx.Err())
		}
	}
}

// Unlock frees key.
func (l *Locks[K]) Unlock(key K) {
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.held[key])
	delete(l.held, key)
}

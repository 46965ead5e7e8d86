package database

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// ErrLocked is a duplicate whose time ran out while it waited.
var ErrLocked = errors.New("dedupe: the same event is still being processed")

// Locks makes a duplicate wait for the first, inside one process. Those who wait get the
// key in the order in which they came. It holds an entry only while its key is locked.
// Its zero value is ready.
type Locks[K comparable] struct {
	mu   sync.Mutex
	held map[K][]chan struct{} // the line behind each key's holder
}

// Lock waits until key is free and takes it, or fails when ctx ends.
func (l *Locks[K]) Lock(ctx context.Context, key K) error {
	turn := l.join(key)
	if turn == nil {
		return nil
	}
	select {
	case <-turn:
		return nil
	case <-ctx.Done():
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.Index(l.held[key], turn); i >= 0 {
		l.held[key] = slices.Delete(l.held[key], i, i+1)
	} else { // The key came at the same moment.
		l.passOn(key)
	}
	return fmt.Errorf("%w: %w", ErrLocked, ctx.Err())
}

// join takes key and returns nil, or returns the channel that is closed when key is the caller's.
func (l *Locks[K]) join(key K) (turn chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	line, busy := l.held[key]
	if busy {
		turn = make(chan struct{})
		line = append(line, turn)
	}
	if l.held == nil {
		l.held = make(map[K][]chan struct{})
	}
	l.held[key] = line
	return turn
}

// Unlock frees key.
func (l *Locks[K]) Unlock(key K) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.passOn(key)
}

func (l *Locks[K]) passOn(key K) {
	if line := l.held[key]; len(line) > 0 {
		close(line[0])
		l.held[key] = line[1:]
	} else {
		delete(l.held, key)
	}
}

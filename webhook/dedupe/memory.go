package dedupe

import (
	"container/list"
	"context"
	"crypto/sha256"
	"slices"
	"sync"

	"github.com/sonarview-go/sonarsign/internal/database"
	"github.com/sonarview-go/sonarsign/internal/eventkey"
	"github.com/sonarview-go/sonarsign/internal/option"
)

// MemoryOptions tunes a [Memory]. Nil, or a zero field, means the default.
type MemoryOptions struct {
	// MaxMarks is how many events are remembered, at about 300 bytes each. Past
	// it, the oldest is forgotten. Default: 100,000.
	MaxMarks int
}

// Memory is a [Ledger] for one process. It forgets everything at a restart, so
// where a repeated effect costs money, use [SQL].
type Memory struct {
	opts    MemoryOptions
	running database.Locks[mark]

	mu         sync.Mutex
	order      list.List // of mark, oldest first
	byEnvelope map[envelopeID][]*list.Element
}

type envelopeID [sha256.Size]byte

type mark struct {
	envelope envelopeID
	event    string
}

// NewMemory returns an empty ledger.
func NewMemory(opts *MemoryOptions) *Memory {
	m := &Memory{byEnvelope: make(map[envelopeID][]*list.Element)}
	if opts != nil {
		m.opts = *opts
	}
	option.Default(&m.opts.MaxMarks, 100_000)
	return m
}

// Do implements [Ledger].
func (l *Memory) Do(ctx context.Context, key Key, fn func(context.Context) error) error {
	m := mark{envelope: envelopeID(eventkey.Envelope(key.Token)), event: key.Event}
	if err := l.running.Lock(ctx, m); err != nil {
		return err
	}
	defer l.running.Unlock(m)

	if l.has(m) {
		return nil
	}
	if err := fn(ctx); err != nil {
		return err
	}
	l.add(m)
	return nil
}

// Forget implements [Ledger].
func (l *Memory) Forget(_ context.Context, token string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, spelling := range eventkey.Spellings(token) {
		envelope := envelopeID(eventkey.Envelope(spelling))
		for _, entry := range l.byEnvelope[envelope] {
			l.order.Remove(entry)
		}
		delete(l.byEnvelope, envelope)
	}
	return nil
}

func (l *Memory) has(m mark) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.byEnvelope[m.envelope], func(entry *list.Element) bool { return entry.Value.(mark) == m })
}

func (l *Memory) add(m mark) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.byEnvelope[m.envelope] = append(l.byEnvelope[m.envelope], l.order.PushBack(m))
	if l.order.Len() <= l.opts.MaxMarks {
		return
	}

	// The oldest of all is also the first of its envelope.
	oldest := l.order.Remove(l.order.Front()).(mark).envelope
	if l.byEnvelope[oldest] = slices.Delete(l.byEnvelope[oldest], 0, 1); len(l.byEnvelope[oldest]) == 0 {
		delete(l.byEnvelope, oldest)
	}
}

package usercode

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/sonarview-go/sonarsign/internal/option"
)

// hangGrace is the time that a function has to return once its context has ended.
const hangGrace = 50 * time.Millisecond

// Caller calls functions under one timeout, and logs those that run on after it.
// Since the timeout is the same, one timer, for the oldest call, serves them all.
type Caller struct {
	Timeout time.Duration
	Logger  *slog.Logger

	mu             sync.Mutex
	oldest, newest *call
	armed          bool
}

// call is an entry in a Caller's list of running functions.
type call struct {
	ctx          context.Context
	token        string
	older, newer *call
	listed       bool
}

// Call runs fn with a context that ends at the timeout, and turns a panic into a
// [*Panic]. token names the signature request in the log.
func (c *Caller) Call(ctx context.Context, token string, fn func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	entry := &call{ctx: ctx, token: token, listed: true}
	c.watch(entry)
	defer c.unwatch(entry)
	return Catch(func() error { return fn(ctx) })
}

// ErrHung is a function that [Caller.Detach] stopped waiting for.
var ErrHung = errors.New("your function is still running after its timeout; pass its context to every call that can block")

// Detach is Call for a worker, which must go on whatever fn does. fn gets its whole
// time even if ctx ends. If it runs on after that, it is left running, and the error
// is [ErrHung].
func (c *Caller) Detach(ctx context.Context, token string, fn func(context.Context) error) error {
	result := make(chan error, 1)
	go func() {
		err := errExited
		defer func() { result <- err }()
		err = c.Call(context.WithoutCancel(ctx), token, fn)
	}()
	const timeToCommit = 2 * time.Second
	select {
	case err := <-result:
		return err
	case <-time.After(c.Timeout + timeToCommit):
		return ErrHung
	}
}

func (c *Caller) watch(entry *call) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.armed {
		c.armed = true
		time.AfterFunc(c.Timeout+hangGrace, c.logHangs)
	}
	if entry.older = c.newest; c.newest != nil {
		c.newest.newer = entry
	} else {
		c.oldest = entry
	}
	c.newest = entry
}

func (c *Caller) unwatch(entry *call) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry.listed {
		c.remove(entry)
	}
}

func (c *Caller) remove(entry *call) {
	if entry.older != nil {
		entry.older.newer = entry.newer
	} else {
		c.oldest = entry.newer
	}
	if entry.newer != nil {
		entry.newer.older = entry.older
	} else {
		c.newest = entry.older
	}
	entry.older, entry.newer, entry.listed = nil, nil, false
}

func (c *Caller) logHangs() {
	for _, entry := range c.takeOverdue() {
		option.Logger(c.Logger).LogAttrs(entry.ctx, slog.LevelError,
			"sonarsign: the receiver is still running after its timeout; pass its context to every call that can block",
			slog.Duration("timeout", c.Timeout), slog.String("token", entry.token))
	}
}

// takeOverdue also sets the timer for the oldest call that is not overdue.
func (c *Caller) takeOverdue() (overdue []*call) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.oldest != nil {
		deadline, _ := c.oldest.ctx.Deadline()
		if left := time.Until(deadline) + hangGrace; left > 0 {
			time.AfterFunc(left, c.logHangs)
			return overdue
		}
		overdue = append(overdue, c.oldest)
		c.remove(c.oldest)
	}
	c.armed = false
	return overdue
}

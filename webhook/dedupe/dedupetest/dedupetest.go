// Package dedupetest checks that a dedupe.Ledger keeps its promises.
package dedupetest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sonarview-go/sonarsign/internal/usercode"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

// CheckLedger returns an error for each promise that l breaks, or nil. It uses
// random tokens and leaves some marks behind. l must be able to run two events
// at once.
func CheckLedger(ctx context.Context, l dedupe.Ledger) error {
	var broken []error
	for _, c := range []struct {
		promise string
		check   func(context.Context, dedupe.Ledger) error
	}{
		{"each key runs once", checkOnce},
		{"a failure or a panic leaves no mark", checkFailure},
		{"Forget clears one envelope", checkForget},
		{"a burst of duplicates runs once", checkBurst},
		{"a running event holds up its duplicates and nothing else", checkRunning},
	} {
		ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
		if err := usercode.Catch(func() error { return c.check(ctx, l) }); err != nil {
			broken = append(broken, fmt.Errorf("%s: %w", c.promise, err))
		}
		cancel()
	}
	return errors.Join(broken...)
}

func newKey() dedupe.Key { return dedupe.Key{Token: rand.Text(), Event: "doc_completed"} }

// expect calls Do for each key, and checks whether its function ran.
func expect(ctx context.Context, l dedupe.Ledger, wantRun bool, keys ...dedupe.Key) error {
	for _, key := range keys {
		ran := false
		if err := l.Do(ctx, key, func(context.Context) error { ran = true; return nil }); err != nil {
			return err
		}
		if ran != wantRun {
			return fmt.Errorf("token %q, event %q: ran is %v, want %v", key.Token, key.Event, ran, wantRun)
		}
	}
	return nil
}

func checkOnce(ctx context.Context, l dedupe.Ledger) error {
	k := newKey()
	keys := []dedupe.Key{
		k, newKey(), {Token: k.Token, Event: "doc_signed"},
		{Token: k.Token + "a", Event: k.Event}, {Token: k.Token + "A", Event: k.Event},
		{Token: k.Token + "\x00'%ç", Event: k.Event},
	}
	return errors.Join(expect(ctx, l, true, keys...), expect(ctx, l, false, keys...))
}

func checkFailure(ctx context.Context, l dedupe.Ledger) error {
	key, failure := newKey(), errors.New("the receiver failed")
	if err := l.Do(ctx, key, func(context.Context) error { return failure }); !errors.Is(err, failure) {
		return errors.Join(errors.New("the function's error was not returned"), err)
	}
	if usercode.Catch(func() error { return l.Do(ctx, key, func(context.Context) error { panic(failure) }) }) == nil {
		return errors.New("a panic ended in success")
	}
	return expect(ctx, l, true, key)
}

func checkForget(ctx context.Context, l dedupe.Ledger) error {
	k, other := newKey(), newKey()
	sibling := dedupe.Key{Token: k.Token, Event: "doc_signed"}
	return errors.Join(
		expect(ctx, l, true, k, sibling, other),
		l.Forget(ctx, k.Token), l.Forget(ctx, rand.Text()),
		expect(ctx, l, true, k, sibling), expect(ctx, l, false, other))
}

func checkBurst(ctx context.Context, l dedupe.Ledger) error {
	key := newKey()
	var runs, finished atomic.Int32
	var group errgroup.Group
	for range 16 {
		group.Go(func() error {
			err := l.Do(ctx, key, func(context.Context) error {
				runs.Add(1)
				time.Sleep(20 * time.Millisecond) // so that the others meet it running
				finished.Add(1)
				return nil
			})
			if err == nil && finished.Load() == 0 {
				return errors.New("a duplicate succeeded before the work was done")
			}
			return nil // A duplicate may fail rather than wait.
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if n := runs.Load(); n != 1 {
		return fmt.Errorf("ran %d times", n)
	}
	return nil
}

func checkRunning(ctx context.Context, l dedupe.Ledger) error {
	key := newKey()
	var result error
	_ = l.Do(ctx, key, func(context.Context) error {
		if result = expect(ctx, l, true, newKey()); result == nil {
			brief, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
			defer cancel()
			if l.Do(brief, key, func(context.Context) error { return nil }) == nil {
				result = errors.New("a duplicate succeeded while the first was running")
			}
		}
		return errors.New("the first fails in the end")
	})
	return errors.Join(result, expect(ctx, l, true, key))
}

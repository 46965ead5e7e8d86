// Package panics turns a panic in a user's function into an error.
package panics

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// Error is a recovered panic.
type Error struct {
	value string
	stack []byte
}

func (e *Error) Error() string { return fmt.Sprintf("panic: %s\n%s", e.value, e.stack) }

// Catch calls fn and returns its error, or an [*Error] if it panics. The
// panic's value is not wrapped, so it can never pass for a verdict like ErrSkip.
func Catch(fn func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &Error{value: fmt.Sprint(value), stack: debug.Stack()}
		}
	}()
	return fn()
}

var errExited = errors.New("the function ended its goroutine with runtime.Goexit, as t.Fatal does, and gave no result")

// Isolate is [Catch] on a goroutine of its own, so that a call to
// runtime.Goexit in fn is an error too.
func Isolate(fn func() error) error {
	err, done := errExited, make(chan struct{})
	go func() {
		defer close(done)
		err = Catch(fn)
	}()
	<-done
	return err
}

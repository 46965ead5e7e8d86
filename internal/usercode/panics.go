package usercode

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// Panic is a recovered panic.
type Panic struct {
	value string
	stack []byte
}

func (e *Panic) Error() string { return fmt.Sprintf("panic: %s\n%s", e.value, e.stack) }

// Catch calls fn and returns its error, or an [*Panic] if it panics. The
// panic's value is not wrapped, so it can never pass for a verdict like ErrSkip.
func Catch(fn func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &Panic{value: fmt.Sprint(value), stack: debug.Stack()}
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

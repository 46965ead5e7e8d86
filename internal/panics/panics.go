// Package panics turns a panic in a user's function into an error.
package panics

import (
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

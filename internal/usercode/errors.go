package usercode

import (
	"errors"
	"strings"
)

// Only reports whether err is target and nothing else. A receiver that joins
// one effect's ErrSkip with another's failure has failed, though errors.Is
// finds ErrSkip in its error.
func Only(err, target error) bool {
	for ; err != nil; err = errors.Unwrap(err) {
		if joined, ok := err.(interface{ Unwrap() []error }); ok {
			for _, branch := range joined.Unwrap() {
				if !Only(branch, target) {
					return false
				}
			}
			return errors.Is(err, target)
		}
		if errors.Unwrap(err) == nil {
			return errors.Is(err, target)
		}
	}
	return false
}

// Explained reports whether err says more than target does, once or joined with
// itself.
func Explained(err, target error) bool {
	return strings.TrimSpace(strings.ReplaceAll(err.Error(), target.Error(), "")) != ""
}

// Package pacing lets the daily check take over the API client's handling of
// "slow down", so that one such answer slows all its workers rather than one call.
package pacing

import (
	"context"
	"net/http"
	"time"
)

// SlowDown reports whether an answer asks for fewer calls: a 429, or a 503 that
// carries Retry-After.
func SlowDown(status int, retryAfter time.Duration) bool {
	return status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable && retryAfter > 0
}

// OneFile is a download's error that says nothing about the API's other calls, even if it
// asks to wait.
type OneFile struct{ Err error }

func (e OneFile) Error() string { return e.Err.Error() }
func (e OneFile) Unwrap() error { return e.Err }

type key struct{}

// ByCaller returns a context under which the client does not retry a [SlowDown]
// answer, but returns it at once.
func ByCaller(ctx context.Context) context.Context { return context.WithValue(ctx, key{}, true) }

// IsByCaller reports whether ctx comes from [ByCaller].
func IsByCaller(ctx context.Context) bool { return ctx.Value(key{}) != nil }

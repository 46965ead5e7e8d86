// Package pacing lets the daily check take over the API client's handling of
// "slow down", so that one such answer slows all its workers rather than one call.
package pacing

import "context"

type key struct{}

// ByCaller returns a context under which the client does not retry a 429, or a
// 503 that carries Retry-After, but returns it at once.
func ByCaller(ctx context.Context) context.Context { return context.WithValue(ctx, key{}, true) }

// IsByCaller reports whether ctx comes from [ByCaller].
func IsByCaller(ctx context.Context) bool { return ctx.Value(key{}) != nil }

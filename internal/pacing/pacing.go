// Package pacing lets the daily check take over the API client's handling of
// 429, so that one refusal slows all its workers rather than one call.
package pacing

import "context"

type key struct{}

// ByCaller returns a context under which the client returns a 429 at once.
func ByCaller(ctx context.Context) context.Context { return context.WithValue(ctx, key{}, true) }

// IsByCaller reports whether ctx comes from [ByCaller].
func IsByCaller(ctx context.Context) bool { return ctx.Value(key{}) != nil }

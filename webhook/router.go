package webhook

import (
	"context"

	"github.com/sonarview-go/sonarsign/events"
)

// Receiver does your work for a verified event.
type Receiver interface {
	// Receive returns nil once the work is safely done, or [ErrSkip] if there
	// is none. [events.ErrWrongOrganization] refuses the event. Any other error,
	// or a panic, makes the provider deliver it again. It is called
	// concurrently, and its error is logged.
	//
	// The context survives the sender hanging up, and ends at Options.Timeout or
	// when Receive returns. It has the values of the HTTP request's context.
	// Outside net/http's server, as under fiber or Dispatch, those values are
	// gone once Receive returns, because such hosts reuse their contexts.
	Receive(context.Context, events.Event) error
}

// ReceiverFunc makes a function a [Receiver].
type ReceiverFunc func(context.Context, events.Event) error

// Receive calls f.
func (f ReceiverFunc) Receive(ctx context.Context, e events.Event) error { return f(ctx, e) }

// Router is a [Receiver] that calls the function for the event's type. Set the
// ones you need.
type Router struct {
	DocViewed    func(context.Context, *events.DocViewed) error
	DocSigned    func(context.Context, *events.DocSigned) error
	DocRefused   func(context.Context, *events.DocRefused) error
	DocCompleted func(context.Context, *events.DocCompleted) error
	DocCanceled  func(context.Context, *events.DocCanceled) error
	DocExpired   func(context.Context, *events.DocExpired) error

	// Default gets the rest, including [events.Unknown]. If it is nil, they
	// are skipped.
	Default func(context.Context, events.Event) error
}

// Receive implements [Receiver].
func (r *Router) Receive(ctx context.Context, e events.Event) error {
	switch e := e.(type) {
	case *events.DocViewed:
		return route(ctx, r, r.DocViewed, e)
	case *events.DocSigned:
		return route(ctx, r, r.DocSigned, e)
	case *events.DocRefused:
		return route(ctx, r, r.DocRefused, e)
	case *events.DocCompleted:
		return route(ctx, r, r.DocCompleted, e)
	case *events.DocCanceled:
		return route(ctx, r, r.DocCanceled, e)
	case *events.DocExpired:
		return route(ctx, r, r.DocExpired, e)
	}
	return route(ctx, r, nil, e)
}

func route[E events.Event](ctx context.Context, r *Router, fn func(context.Context, E) error, e E) error {
	switch {
	case fn != nil:
		return fn(ctx, e)
	case r.Default != nil:
		return r.Default(ctx, e)
	}
	return ErrSkip
}

package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/usercode"
)

// Handler returns an endpoint that verifies each delivery, decodes it and calls
// r. It answers 200 only once r has returned nil or [ErrSkip].
func (v *Verifier) Handler(r Receiver) http.Handler {
	if r == nil {
		panic("webhook: Handler needs a Receiver")
	}
	deliver := func(ctx context.Context, x *exchange) error { return v.deliver(ctx, x, r) }
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { v.serve(w, req, deliver) })
}

func (v *Verifier) serve(w http.ResponseWriter, req *http.Request, deliver func(context.Context, *exchange) error) {
	x := v.begin()
	err := v.verifyRequest(w, req, &x)
	if err == nil {
		err = deliver(req.Context(), &x)
	}
	answer(w, v.report(req.Context(), &x, err))
}

// Reply is the answer to a delivery. It has no body.
type Reply struct {
	StatusCode int
	// Headers is nil unless the status calls for one.
	Headers map[string]string
}

// Dispatch does for a POST's body and signature header all that
// [Verifier.Handler] does, for hosts without net/http. It keeps no reference to
// rawBody or header.
func (v *Verifier) Dispatch(ctx context.Context, rawBody []byte, header string, r Receiver) Reply {
	return v.dispatch(ctx, rawBody, header, func(ctx context.Context, x *exchange) error { return v.deliver(ctx, x, r) })
}

func (v *Verifier) dispatch(ctx context.Context, rawBody []byte, header string, deliver func(context.Context, *exchange) error) Reply {
	x := v.begin()
	x.signature = header
	err := v.verify(ctx, &x.delivery, rawBody, header)
	if err == nil {
		x.delivery.Body = bytes.Clone(rawBody)
		err = deliver(ctx, &x)
	}
	return newReply(v.report(ctx, &x, err))
}

func newReply(status int) Reply {
	reply := Reply{StatusCode: status}
	switch status {
	case http.StatusServiceUnavailable:
		reply.Headers = map[string]string{"Retry-After": "30"}
	case http.StatusMethodNotAllowed:
		reply.Headers = map[string]string{"Allow": http.MethodPost}
	}
	return reply
}

func answer(w http.ResponseWriter, status int) {
	if status != http.StatusOK {
		for name, value := range newReply(status).Headers {
			w.Header().Set(name, value)
		}
	}
	w.WriteHeader(status)
}

func (v *Verifier) begin() exchange {
	if v.opts.Observe == nil {
		return exchange{} // Nobody reads the duration, so spare the clock.
	}
	return exchange{start: time.Now()}
}

func (v *Verifier) deliver(ctx context.Context, x *exchange, r Receiver) (err error) {
	if x.event, err = x.delivery.Event(); err != nil {
		return err
	}
	err = v.run(ctx, x, func(ctx context.Context) error { return r.Receive(ctx, x.event) })
	x.duplicate = x.values.receipt.Duplicate()
	return err
}

// run calls the user's code, and names the way in which it failed.
func (v *Verifier) run(host context.Context, x *exchange, fn func(context.Context) error) error {
	parent := &x.values
	parent.host, parent.delivery = host, &x.delivery
	if !x.lasting {
		defer parent.release()
	}
	var token string
	if x.event != nil {
		token = x.event.Common().Token
	}
	late := false
	err := v.caller.Call(parent, token, func(ctx context.Context) error {
		err := fn(ctx)
		late = err != nil && expired(ctx)
		return err
	})
	if err == nil {
		return nil
	}

	var panicked *usercode.Panic
	switch {
	case errors.As(err, &panicked):
		return fmt.Errorf("%w: %w", ErrReceiverPanicked, err)
	case usercode.Only(err, ErrSkip), errors.Is(err, events.ErrWrongOrganization):
		return err
	case late:
		return fmt.Errorf("%w: %w", ErrReceiverTimeout, err)
	}
	return fmt.Errorf("%w: %w", ErrReceiverFailed, err)
}

// expired asks the clock, since a connection that was given ctx's deadline can
// fail a moment before ctx ends.
func expired(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ok && !time.Now().Before(deadline)
}

package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/errtree"
	"github.com/sonarview-go/sonarsign/internal/panics"
)

// Handler returns an endpoint that verifies each delivery, decodes it and calls
// r. It answers 200 only once r has returned nil or [ErrSkip].
func (v *Verifier) Handler(r Receiver) http.Handler {
	if r == nil {
		panic("webhook: Handler needs a Receiver")
	}
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		x := v.begin()
		err := v.verifyRequest(w, req, &x.delivery)
		if err == nil {
			err = v.deliver(req.Context(), &x, r)
		}
		answer(w, v.report(req.Context(), &x, err))
	})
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
	x := v.begin()
	err := v.verify(ctx, &x.delivery, rawBody, header)
	if err == nil {
		x.delivery.Body = bytes.Clone(rawBody)
		err = v.deliver(ctx, &x, r)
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
	return v.run(ctx, x, func(ctx *receiverContext) error { return r.Receive(ctx, x.event) })
}

// run calls the user's code, and names the way in which it failed.
func (v *Verifier) run(request context.Context, x *exchange, fn func(*receiverContext) error) error {
	ctx := &receiverContext{request: request, expires: uptime() + v.opts.Timeout, delivery: x.delivery}
	defer ctx.end()
	err := panics.Catch(func() error { return fn(ctx) })
	x.duplicate = ctx.receipt.Duplicate()
	if err == nil {
		return nil
	}

	var panicked *panics.Error
	switch {
	case errors.As(err, &panicked):
		return fmt.Errorf("%w: %w", ErrReceiverPanicked, err)
	case errtree.Only(err, ErrSkip), errors.Is(err, events.ErrWrongOrganization):
		return err
	case ctx.expired():
		return fmt.Errorf("%w: %w", ErrReceiverTimeout, err)
	}
	return fmt.Errorf("%w: %w", ErrReceiverFailed, err)
}

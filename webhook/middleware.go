package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// Middleware lets only verified deliveries reach next, which finds the exact
// body in the HTTP request, even if it does not decode, and the [Delivery] in
// [FromContext]. A body that names another organization than its key's is
// refused. The context is like a receiver's: it survives the sender hanging up,
// and ends at Options.Timeout.
//
// next's answer is held until next returns, flushes or has written 1 MiB. It is
// then sent as it is, except where that would lose the event. These become a
// logged 503: a 410, a 3xx, a panic, an error status written after a 2xx, and no
// answer once the time is up. If next fails after its answer has gone out,
// Middleware breaks the connection, but the provider may have read the status.
func (v *Verifier) Middleware(next http.Handler) http.Handler {
	if next == nil {
		panic("webhook: Middleware needs a handler")
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		x := v.begin()
		err := v.verifyRequest(w, r, &x)
		if err == nil && x.delivery.KeyOrganization != "" {
			origin := x.delivery.source().ParseOrigin(x.delivery.Body)
			err = checkOwner(&origin)
		}
		if err != nil {
			answer(w, v.report(r.Context(), &x, err))
			return
		}
		v.serveWrapped(&heldAnswer{ResponseWriter: w}, r, &x, next)
	})
}

func (v *Verifier) serveWrapped(held *heldAnswer, r *http.Request, x *exchange, next http.Handler) {
	err := v.run(r.Context(), x, func(ctx context.Context) error {
		r := r.WithContext(ctx)
		r.Body = io.NopCloser(bytes.NewReader(x.delivery.Body))
		next.ServeHTTP(held, r)
		return held.failure(ctx)
	})
	x.duplicate = x.values.receipt.Duplicate()
	// The handler's own answer stands unless it hides a failure.
	stands := err == nil || held.first >= http.StatusBadRequest && !held.unsafe() && !errors.Is(err, ErrReceiverPanicked)
	if held.unsafe() {
		err = fmt.Errorf("%w (it answered %d)", ErrUnsafeStatus, held.first)
	}
	if stands || held.sent {
		x.status = held.first
	}
	status := v.report(r.Context(), x, err)

	w := held.ResponseWriter
	switch {
	case stands:
		_ = held.send() // If the sender has hung up, it will try again.
	case held.escaped():
		// gin's Recovery swallows the panic, but the deadline still cuts the answer short.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Unix(1, 0))
		panic(http.ErrAbortHandler)
	default:
		for _, name := range []string{"Location", "Content-Length", "Content-Type", "Content-Encoding"} {
			w.Header().Del(name) // They describe an answer that is not sent.
		}
		answer(w, status)
	}
}

package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// Middleware lets only verified deliveries reach next, which finds the exact
// body in the request, even if it does not decode, and the [Delivery] in
// [FromContext]. A body that names another organization than its key's is
// refused. The request's context is as a receiver's: it survives the sender
// hanging up and ends at Options.Timeout.
//
// next's answer is sent as it is, except where that would lose the event: a 410,
// a 3xx, a panic, or no answer once the time is up, becomes a logged 503.
func (v *Verifier) Middleware(next http.Handler) http.Handler {
	if next == nil {
		panic("webhook: Middleware needs a handler")
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		x := v.begin()
		err := v.verifyRequest(w, r, &x)
		if err == nil {
			err = v.forward(w, r, &x, next)
		}
		status := v.report(r.Context(), &x, err)
		switch {
		case x.status == 0 && err != nil:
			answer(w, status)
		case errors.Is(err, ErrReceiverPanicked):
			// The status is written and may be 200. Only a broken connection
			// can still tell the provider that the work was not done.
			panic(http.ErrAbortHandler)
		}
	})
}

func (v *Verifier) forward(w http.ResponseWriter, r *http.Request, x *exchange, next http.Handler) error {
	d := &x.delivery
	if d.KeyOrganization != "" {
		origin := d.source().ParseOrigin(d.Body)
		if err := checkOwner(&origin); err != nil {
			return err
		}
	}

	guard := &statusGuard{ResponseWriter: w}
	err := v.run(r.Context(), x, func(ctx context.Context) error {
		r := r.WithContext(ctx)
		r.Body = io.NopCloser(bytes.NewReader(d.Body))
		next.ServeHTTP(guard, r)
		switch {
		case guard.status == 0 && expired(ctx):
			return context.DeadlineExceeded
		case guard.status >= http.StatusBadRequest:
			return fmt.Errorf("the wrapped handler answered %d", guard.status)
		}
		return nil
	})

	if guard.withheld() {
		err = fmt.Errorf("%w (it answered %d)", ErrUnsafeStatus, guard.status)
	} else {
		x.status = guard.status
	}
	if x.status == 0 && err != nil {
		for _, name := range []string{"Location", "Content-Length", "Content-Type", "Content-Encoding"} {
			w.Header().Del(name) // They describe an answer that is not sent.
		}
	}
	return err
}

// statusGuard withholds an answer that would make the provider give up.
type statusGuard struct {
	http.ResponseWriter
	status int
}

func (g *statusGuard) withheld() bool { return g.status == http.StatusGone || g.status/100 == 3 }

func (g *statusGuard) WriteHeader(status int) {
	if g.status != 0 {
		return
	}
	if status >= http.StatusOK {
		g.status = status
	}
	if !g.withheld() {
		g.ResponseWriter.WriteHeader(status)
	}
}

func (g *statusGuard) Write(p []byte) (int, error) {
	g.WriteHeader(http.StatusOK)
	if g.withheld() {
		return len(p), nil
	}
	return g.ResponseWriter.Write(p)
}

func (g *statusGuard) FlushError() error {
	g.WriteHeader(http.StatusOK)
	if g.withheld() {
		return nil
	}
	return http.NewResponseController(g.ResponseWriter).Flush()
}

func (g *statusGuard) Flush() { _ = g.FlushError() }

// Unwrap keeps http.ResponseController working.
func (g *statusGuard) Unwrap() http.ResponseWriter { return g.ResponseWriter }

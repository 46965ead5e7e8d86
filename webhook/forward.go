package webhook

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strconv"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/webhook/internal/wire"
)

// Forward returns a [Receiver] that posts each event to h, so that a handler
// which you already have can stand behind the inbox or dedupe.Once. The call is
// made in this process, to the path "/", with the receiver's context.
//
// Any answer but 2xx is a failure, and so is an error status written after a
// 2xx. Let a panic come out of h: gin's Recovery hides one that follows a
// written answer.
//
// The body is the payload that the provider documents, written from the event.
// It is not the delivery's bytes, so Forward sends no signature and h must not
// ask for one. The inbox recovers a completion as both doc_signed and doc_completed,
// and reconcile.Run as doc_completed alone. Recovered events have an empty signed_file,
// and their rejected_reason is empty unless the API gives one.
//
// If the process dies after h's work and before the mark is saved, h gets the
// event again. Only writes through the transaction in r.Context(), which
// inbox.Tx, dedupe.Tx or pgxstore.Tx returns, happen exactly once.
func Forward(h http.Handler) Receiver {
	if h == nil {
		panic("webhook: Forward needs a handler")
	}
	return ReceiverFunc(func(ctx context.Context, e events.Event) error {
		r, err := forwardedRequest(ctx, e)
		if err != nil {
			return err
		}
		w := &discardedAnswer{header: http.Header{}}
		h.ServeHTTP(w, r)

		switch err := w.failure(ctx); w.first {
		case http.StatusUnauthorized, http.StatusForbidden:
			return fmt.Errorf("%w; Forward sends no signature and no credentials, so the handler must not ask for them", err)
		case http.StatusNotFound, http.StatusMethodNotAllowed:
			return fmt.Errorf(`%w; if it is a router, give it a route for POST "/", which is where Forward posts`, err)
		default:
			return err
		}
	})
}

func forwardedRequest(ctx context.Context, e events.Event) (*http.Request, error) {
	payload := wire.New(e)
	if payload.KeyScope == events.ScopeAccount && payload.SignedScope == events.ScopeOrganization {
		// The provider tells handlers to trust this field, and h cannot see the key.
		payload.SignedScope = events.ScopeAccount
	}
	body := payload.JSON()
	r, err := http.NewRequestWithContext(&rerouted{Context: ctx}, http.MethodPost, "/", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.RequestURI = "/"
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Content-Length", strconv.Itoa(len(body)))
	return r, nil
}

// discardedAnswer keeps only the statuses. The body may quote a signer's data,
// so it stays out of errors.
type discardedAnswer struct {
	statuses
	header http.Header
}

func (a *discardedAnswer) Header() http.Header    { return a.header }
func (a *discardedAnswer) WriteHeader(status int) { a.note(status) }
func (a *discardedAnswer) Flush()                 { a.note(http.StatusOK) }

func (a *discardedAnswer) Write(p []byte) (int, error) {
	a.note(http.StatusOK)
	return len(p), nil
}

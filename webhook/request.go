package webhook

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"
)

// maxBodyWait bounds a stalled body on a server that has no ReadTimeout.
const maxBodyWait = 10 * time.Second

// verifyRequest is verify for a request whose body is still to be read.
func (v *Verifier) verifyRequest(w http.ResponseWriter, r *http.Request, x *exchange) error {
	if r.Method != http.MethodPost {
		return ErrMethodNotAllowed
	}
	x.signature, x.lasting = signatureOf(r.Header), serverOf(r) != nil
	var c check
	if err := v.resolve(r.Context(), &c, x.signature, r.ContentLength); err != nil {
		return err
	}
	body, err := v.readBody(w, r)
	if err != nil {
		return err
	}

	err = v.authenticate(&c, &x.delivery, body)
	// The HMAC alone accepts a body. Its length only explains a mismatch.
	size := int64(len(body))
	if err != nil && (r.ContentLength > 0 && size != r.ContentLength || r.ContentLength < 0 && size == 0) {
		return ErrBodyConsumed
	}
	return err
}

// serverOf returns nil unless r comes from net/http's own server.
func serverOf(r *http.Request) *http.Server {
	server, _ := r.Context().Value(http.ServerContextKey).(*http.Server)
	return server
}

// readBody returns the body in memory that a receiver may keep.
func (v *Verifier) readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.Body == nil {
		return nil, nil
	}
	server := serverOf(r)
	timed := server != nil && server.ReadTimeout <= 0 &&
		http.NewResponseController(w).SetReadDeadline(time.Now().Add(min(maxBodyWait, v.opts.Timeout))) == nil

	body, err := readAll(r.Body, r.ContentLength, v.opts.MaxBodyBytes)
	if timed && err == nil {
		_ = http.NewResponseController(w).SetReadDeadline(time.Time{}) // It worked above.
	}
	return body, err
}

// readAll is io.ReadAll with a limit, and one allocation for a small body. Past
// 4 KiB, memory follows the bytes that have arrived, not the size that is claimed.
func readAll(r io.Reader, claimed, limit int64) ([]byte, error) {
	body := make([]byte, 0, min(max(claimed, 511), 4095)+1) // One spare byte meets EOF.
	for {
		n, err := r.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
		switch size := int64(len(body)); {
		case size > limit:
			return nil, tooLarge(limit)
		case err == io.EOF:
			return body, nil
		case err != nil:
			return nil, explainRead(err)
		case len(body) < cap(body):
		case claimed >= size:
			body = slices.Grow(body, int(min(claimed-size, 15*size)+1))
		default:
			body = slices.Grow(body, int(min(limit-size, size)+1))
		}
	}
}

func explainRead(err error) error {
	var limit *http.MaxBytesError
	switch {
	case errors.As(err, &limit):
		return tooLarge(limit.Limit)
	case errors.Is(err, http.ErrBodyReadAfterClose):
		return ErrBodyConsumed
	}
	return fmt.Errorf("%w: %w", ErrBodyUnreadable, err)
}

package webhook

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// maxBodyWait bounds a stalled body on a server that has no ReadTimeout.
const maxBodyWait = 10 * time.Second

// verifyRequest is verify for an HTTP request whose body is still to be read.
func (v *Verifier) verifyRequest(w http.ResponseWriter, r *http.Request, x *exchange) error {
	server, _ := r.Context().Value(http.ServerContextKey).(*http.Server)
	x.signature, x.lasting = signatureOf(r.Header), server != nil

	var c check
	err := ErrMethodNotAllowed
	if r.Method == http.MethodPost {
		err = v.resolve(r.Context(), &c, x.signature, r.ContentLength)
	}
	// A refusal needs the deadline too: net/http reads the body before it answers.
	timed := server != nil && server.ReadTimeout <= 0 &&
		http.NewResponseController(w).SetReadDeadline(time.Now().Add(min(maxBodyWait, v.opts.Timeout))) == nil
	if err != nil {
		return err
	}
	body, err := readAll(r.Body, r.ContentLength, v.opts.MaxBodyBytes)
	if err != nil {
		return err
	}
	if timed {
		_ = http.NewResponseController(w).SetReadDeadline(time.Time{}) // It worked above.
	}

	if err = v.authenticate(r.Context(), &c, &x.delivery, body); err == nil {
		return nil
	}
	// The HMAC alone accepts a body. Its length only explains a mismatch.
	size := int64(len(body))
	if r.ContentLength > 0 && size != r.ContentLength || r.ContentLength < 0 && size == 0 {
		return ErrBodyConsumed
	}
	return withEncoding(err, r.Header.Get("Content-Encoding"))
}

// readAll is io.ReadAll with a limit, and one allocation for a small body. Past
// 4 KiB, memory follows the bytes that have arrived, not the size that is
// claimed. A receiver may keep the result.
func readAll(r io.Reader, claimed, limit int64) ([]byte, error) {
	if r == nil {
		return nil, nil
	}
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
		case len(body) == cap(body):
			expected := limit
			if claimed >= size {
				expected = claimed
			}
			body = append(make([]byte, 0, nextSize(size, expected)+1), body...)
		}
	}
}

// nextSize is at most 2.5 times the bytes that have arrived. It counts down from
// the size that is expected, so that the last step fits exactly and little is
// copied on the way.
func nextSize(arrived, expected int64) int64 {
	for expected > arrived*5/2 {
		expected = expected/5*2 + 2
	}
	return expected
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

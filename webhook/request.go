package webhook

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"sync"
	"time"
)

// maxBodyWait bounds a stalled body on a server that has no ReadTimeout.
const maxBodyWait = 10 * time.Second

// verifyRequest is verify for a request whose body is still to be read.
func (v *Verifier) verifyRequest(w http.ResponseWriter, r *http.Request, d *Delivery) error {
	if r.Method != http.MethodPost {
		return ErrMethodNotAllowed
	}
	var c check
	if err := v.resolve(r.Context(), &c, signatureOf(r.Header), r.ContentLength); err != nil {
		return err
	}
	body, err := v.readBody(w, r)
	if err != nil {
		return err
	}

	err = c.authenticate(d, body)
	// The HMAC alone accepts a body. Its length only explains a mismatch.
	size := int64(len(body))
	if err != nil && (r.ContentLength > 0 && size != r.ContentLength || r.ContentLength < 0 && size == 0) {
		return ErrBodyConsumed
	}
	return err
}

// bodyBuffer grows with the bytes that arrive, never on Content-Length's word.
type bodyBuffer struct {
	bytes.Buffer
	source io.LimitedReader
}

var bodyBuffers = sync.Pool{New: func() any { return new(bodyBuffer) }}

func (b *bodyBuffer) release() {
	b.source.R = nil
	if b.Cap() <= 2<<20 {
		b.Reset()
		bodyBuffers.Put(b)
	}
}

// readBody returns a copy of the body that a receiver may keep.
func (v *Verifier) readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.Body == nil {
		return nil, nil
	}
	server, _ := r.Context().Value(http.ServerContextKey).(*http.Server)
	timed := server != nil && server.ReadTimeout <= 0 &&
		http.NewResponseController(w).SetReadDeadline(time.Now().Add(min(maxBodyWait, v.opts.Timeout))) == nil

	buf := bodyBuffers.Get().(*bodyBuffer)
	defer buf.release()
	buf.source = io.LimitedReader{R: r.Body, N: min(v.opts.MaxBodyBytes, math.MaxInt64-1) + 1}
	if _, err := buf.ReadFrom(&buf.source); err != nil {
		return nil, explainRead(err)
	}
	if buf.source.N == 0 {
		return nil, tooLarge(v.opts.MaxBodyBytes)
	}

	if timed {
		_ = http.NewResponseController(w).SetReadDeadline(time.Time{}) // It worked above.
	}
	return bytes.Clone(buf.Bytes()), nil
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

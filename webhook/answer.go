package webhook

import (
	"context"
	"fmt"
	"net/http"
)

// statuses are those that a handler of the user's has written.
type statuses struct {
	first int // 0 while the handler has not answered
	late  int // a failure that followed a success, which net/http would ignore
}

func (s *statuses) note(status int) {
	switch {
	case status < http.StatusOK:
	case s.first == 0:
		s.first = status
	case successful(s.first) && !successful(status):
		s.late = status
	}
}

// failure returns nil if the handler, which has returned, did its work.
func (s *statuses) failure(ctx context.Context) error {
	switch {
	case s.first == 0 && expired(ctx):
		return context.DeadlineExceeded
	case s.first == 0:
		return ctx.Err()
	case s.late != 0:
		return fmt.Errorf("the wrapped handler answered %d and then %d", s.first, s.late)
	case !successful(s.first):
		return fmt.Errorf("the wrapped handler answered %d", s.first)
	}
	return nil
}

func successful(status int) bool { return status/100 == 2 }

// maxHeldBytes bounds a held answer's body. A longer one is sent as if the
// handler had flushed it.
const maxHeldBytes = 1 << 20

// heldAnswer keeps a wrapped handler's answer from the provider until the
// handler has returned or flushed, since it can still fail after writing 200.
type heldAnswer struct {
	http.ResponseWriter
	statuses
	body []byte
	sent bool
}

// unsafe reports whether the answer would make the provider give up.
func (a *heldAnswer) unsafe() bool { return a.first == http.StatusGone || a.first/100 == 3 }

// withheld reports whether the answer must never be sent.
func (a *heldAnswer) withheld() bool { return !a.sent && (a.unsafe() || a.late != 0) }

func (a *heldAnswer) WriteHeader(status int) {
	if status < http.StatusOK && a.first == 0 {
		a.ResponseWriter.WriteHeader(status) // A 1xx is not yet an answer.
	}
	a.note(status)
}

func (a *heldAnswer) Write(p []byte) (int, error) {
	a.note(http.StatusOK)
	switch {
	case a.withheld():
		return len(p), nil
	case !a.sent && len(a.body)+len(p) <= maxHeldBytes:
		a.body = append(a.body, p...)
		return len(p), nil
	}
	if err := a.send(); err != nil {
		return 0, err
	}
	return a.ResponseWriter.Write(p)
}

func (a *heldAnswer) FlushError() error {
	a.note(http.StatusOK)
	if a.withheld() {
		return nil
	}
	if err := a.send(); err != nil {
		return err
	}
	return http.NewResponseController(a.ResponseWriter).Flush()
}

func (a *heldAnswer) Flush() { _ = a.FlushError() }

// Unwrap keeps http.ResponseController working.
func (a *heldAnswer) Unwrap() http.ResponseWriter { return a.ResponseWriter }

// send passes on what is held, if the handler has answered.
func (a *heldAnswer) send() (err error) {
	if a.sent || a.first == 0 {
		return nil
	}
	a.sent = true
	a.ResponseWriter.WriteHeader(a.first)
	if len(a.body) > 0 {
		_, err = a.ResponseWriter.Write(a.body)
	}
	a.body = nil
	return err
}

// escaped reports whether it is too late to send another answer. A gin handler
// can write to gin's own writer and so bypass this one.
func (a *heldAnswer) escaped() bool {
	gin, ok := a.ResponseWriter.(interface{ Written() bool })
	return a.sent || ok && gin.Written()
}

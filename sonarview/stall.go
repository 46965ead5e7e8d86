package sonarview

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"
)

// stallTransport ends an HTTP request when its server is silent for too long,
// before the headers or inside the body. A slow transfer that moves is left alone.
type stallTransport struct {
	next  http.RoundTripper
	limit time.Duration
}

func (t stallTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(r.Context())
	body := &watchedBody{ctx: ctx, cancel: cancel, limit: t.limit, timer: time.AfterFunc(t.limit, func() {
		cancel(fmt.Errorf("the server sent nothing for %v, which is Options.Timeout: %w", t.limit, context.DeadlineExceeded))
	})}
	resp, err := t.next.RoundTrip(r.WithContext(ctx))
	if err = body.endWait(err); err != nil {
		cancel(nil)
		return nil, err
	}
	body.body, resp.Body = resp.Body, body
	return resp, nil
}

// watchedBody runs its timer only inside Read, so that a slow writer is not taken
// for a silent server.
type watchedBody struct {
	body   io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
	limit  time.Duration
	timer  *time.Timer
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.limit)
	n, err := b.body.Read(p)
	return n, b.endWait(err)
}

// endWait stops the timer and, for a wait that was ended, says why.
func (b *watchedBody) endWait(err error) error {
	b.timer.Stop()
	if err != nil && b.ctx.Err() != nil {
		return context.Cause(b.ctx)
	}
	return err
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.body.Close()
}

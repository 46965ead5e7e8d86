package simulation

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// These steps call the inbox's methods, and tell the model what each call may have changed.

// record returns d with what Track should be told of it.
func (d *document) record() (*document, inbox.Request) {
	return d, inbox.Request{ID: d.number, Token: d.token, ExternalID: d.externalID}
}

func (w *world) track(d *document, r inbox.Request) {
	if d.owner != us || d.tracking {
		return
	}
	d.tracking, d.mayBeTracked, d.mayBeDone, d.externalIDs = true, true, d.mayBeDone || r.Done, append(d.externalIDs, r.ExternalID)
	w.call(d, fmt.Sprintf("Track number %d, external id %s, Done %v", r.ID, r.ExternalID, r.Done),
		func(ctx context.Context, box *inbox.Inbox) error { return box.Track(ctx, r) },
		func(_ *call, err error) {
			if d.tracking = false; err == nil {
				d.tracked, d.done, d.externalIDs = true, d.done || r.Done, []string{r.ExternalID}
			}
		})
}

func (w *world) miswrite(d *document) {
	_, r := d.record()
	if d.miswritten = true; w.chance(50) {
		r.ID = wrongNumber
	} else {
		r.ExternalID = "mistyped-" + d.name
	}
	w.track(d, r)
}

func (w *world) setDone(d *document) {
	_, r := d.record()
	r.Done = true
	w.track(d, r)
}

func (w *world) check() {
	w.call(nil, "Check", func(ctx context.Context, box *inbox.Inbox) error { return errorOf(box.Check(ctx)) }, nil)
}

func errorOf[T any](_ T, err error) error { return err }

func (w *world) migrate(*document) {
	w.call(nil, "Migrate", func(ctx context.Context, box *inbox.Inbox) error { return box.Migrate(ctx) }, nil)
}

func (w *world) match(d *document) {
	w.call(d, "Match", func(ctx context.Context, box *inbox.Inbox) error { return errorOf(box.Match(ctx, d.number)) }, nil)
}

func (w *world) sync(d *document) {
	w.call(d, "Sync", func(ctx context.Context, box *inbox.Inbox) error { return errorOf(box.Sync(ctx, d.token)) }, nil)
}

func (w *world) askToResend(d *document) {
	w.call(d, "Resend", func(ctx context.Context, box *inbox.Inbox) error { return box.Resend(ctx, d.token) }, nil)
}

// someType is mostly that of an event which has happened.
func (w *world) someType(d *document) events.Type {
	e := pick(w, append([]event{completed}, d.happened...)...)
	if e.kind == events.TypeDocViewed {
		return events.TypeDocRefused
	}
	return e.kind
}

func (w *world) replay(d *document) { w.replayType(d, w.someType(d)) }

func (w *world) replayType(d *document, kind events.Type) {
	d.unlocked = true
	w.call(d, "Replay "+string(kind), func(ctx context.Context, box *inbox.Inbox) error { return box.Replay(ctx, d.token, kind) }, nil)
}

func (w *world) replayAll(d *document) {
	s := inbox.Selection{Type: w.someType(d), From: w.start.Add(-day), To: time.Now().Add(100 * day)}
	for range pick(w, 1, 2) {
		w.call(nil, "ReplayAll "+string(s.Type), func(ctx context.Context, box *inbox.Inbox) error {
			return errorOf(box.ReplayAll(ctx, s))
		}, nil)
	}
}

func (w *world) runIgnored(d *document) {
	kind := w.someType(d)
	for range pick(w, 1, 2) {
		w.call(d, "RunIgnored "+string(kind), func(ctx context.Context, box *inbox.Inbox) error {
			return errorOf(box.RunIgnored(ctx, d.token, kind))
		}, nil)
	}
}

func (w *world) retry(d *document) {
	if w.chance(50) {
		w.call(nil, "Retry all", func(ctx context.Context, box *inbox.Inbox) error { return errorOf(box.Retry(ctx)) }, nil)
	} else {
		w.call(d, "Retry", func(ctx context.Context, box *inbox.Inbox) error { return errorOf(box.Retry(ctx, d.token)) }, nil)
	}
}

func (w *world) dismiss(d *document) {
	note := "spoke to ana" + personal
	if d.mayBeErased { // Erase promises nothing about a note that a person writes after it.
		note = "spoke to the customer"
	}
	d.dismissed = true
	w.call(d, "Dismiss", func(ctx context.Context, box *inbox.Inbox) error { return box.Dismiss(ctx, d.token, note) }, nil)
}

func (w *world) release(d *document) {
	d.unlocked, d.stopped = true, nil
	w.call(d, "Release", func(ctx context.Context, box *inbox.Inbox) error { return box.Release(ctx, d.token) }, nil)
}

// erase is sure of its effect only when it names the token. An external id may be several documents'.
func (w *world) erase(d *document) {
	ref := pick(w, d.token, d.token, d.externalID)
	for _, other := range w.docs {
		other.mayBeErased = other.mayBeErased || other == d || other.externalID == ref
	}
	alone, calls := w.busy == 0, w.calls+1
	w.call(nil, "Erase "+ref, func(ctx context.Context, box *inbox.Inbox) error { return box.Erase(ctx, ref) }, func(_ *call, err error) {
		w.expect(ref != d.token || !errors.Is(err, inbox.ErrNotFound), d, "a token can be erased before its first delivery")
		if err == nil && ref == d.token {
			// What was being written during Erase may stay until the next check.
			d.erased, d.scrubbed = true, d.scrubbed || alone && calls == w.calls
		}
	})
}

func (w *world) export(d *document) {
	var file bytes.Buffer
	wasErased := d.scrubbed
	export := func(ctx context.Context, box *inbox.Inbox) error { return box.Export(ctx, &file, d.token) }
	w.call(d, "Export", export, func(_ *call, err error) {
		if err == nil {
			content, err := unzip(file.Bytes())
			w.expect(err == nil && bytes.Contains(content, []byte(d.token)), d, "Export writes a whole zip", err)
			w.expect(!wasErased || !bytes.Contains(content, []byte(personal)), d, "what was erased stays erased", "in an export")
		}
	})
}

// unzip returns the bytes of every file, one after another.
func unzip(file []byte) ([]byte, error) {
	z, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return nil, err
	}
	var all bytes.Buffer
	for _, f := range z.File {
		r, err := f.Open()
		if err == nil {
			_, err = io.Copy(&all, r)
		}
		if err != nil {
			return nil, err
		}
	}
	return all.Bytes(), nil
}

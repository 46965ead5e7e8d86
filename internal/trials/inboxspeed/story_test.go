package inboxspeed_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

const muchViewed = "a-token-with-many-views"

// story takes an inbox through every one of its statements.
type story struct {
	*inbox.Inbox
	t        *testing.T
	provider *sonarviewtest.Server
	endpoint string
	db       rig.Database
	sweeping func(bool)

	broken atomic.Bool            // the receiver fails
	during atomic.Pointer[func()] // runs once, in the receiver
}

// tellStory calls sweeping before and after each step that has to look at all that waits.
func tellStory(t *testing.T, d rig.Database, store inbox.Store, sweeping func(bool)) {
	s := &story{t: t, db: d, sweeping: sweeping}
	s.provider = sonarviewtest.NewServer(&sonarviewtest.Options{Profile: &sonarview.Options{MaxAttempts: 1}})
	defer s.provider.Close()
	s.Inbox = inbox.New(s.provider.Client(), store, webhook.ReceiverFunc(s.receive), &inbox.Options{
		Adopt:         func(context.Context, events.Event) (*inbox.Request, error) { return new(inbox.Request), nil },
		Archive:       inbox.Folder(t.TempDir()),
		KeepBodies:    365 * 24 * time.Hour,
		Organizations: []string{"org-1"},
		Cache:         webhook.CacheOptions{MinInterval: time.Millisecond},
		Logger:        testkit.Quiet,
	})
	s.endpoint = testkit.Serve(t, s.ServeHTTP)
	s.provider.SetEndpoint(s.endpoint)
	testkit.Must(t, s.Migrate(t.Context()))
	s.check()
	s.keysFail()
	s.allGoesWell()
	s.receiverFails()
	s.webhooksAreLost()
	s.nothingIsTracked()
	s.oldRows()
	s.manyAreImported()
	s.lookAround()
	s.sweep(func() { s.must(s.Retry(t.Context())) }) // This comes last, since it makes the crowd's problems due.
}

func (s *story) receive(context.Context, events.Event) error {
	if do := s.during.Swap(nil); do != nil {
		(*do)()
	}
	if s.broken.Load() {
		return errors.New("the bank is closed")
	}
	return nil
}

func (s *story) must(_ any, err error) {
	s.t.Helper()
	testkit.Must(s.t, err)
}

func (s *story) do(errs ...error) {
	s.t.Helper()
	testkit.Must(s.t, errors.Join(errs...))
}

func (s *story) sweep(step func()) {
	s.sweeping(true)
	defer s.sweeping(false)
	step()
}

func (s *story) check() {
	s.t.Helper()
	s.must(s.Check(s.t.Context()))
}

func (s *story) track(externalID string) sonarview.Request {
	r := s.provider.Create(sonarviewtest.Document{ExternalID: externalID})
	s.do(s.Track(s.t.Context(), inbox.Request{ID: r.ID, Token: r.Token, ExternalID: externalID}))
	return r
}

func (s *story) keysFail() {
	r := s.track("early")
	s.provider.SetOutage(true)
	s.do(s.provider.View(r.ID, 0))
	s.provider.SetOutage(false)
	testkit.Eventually(s.t, time.Minute, "the keys", func() bool { s.provider.Advance(time.Hour); return s.provider.Pending() == 0 })
	s.check()
}

func (s *story) allGoesWell() {
	ctx, r := s.t.Context(), s.track("well")
	s.check()
	s.do(s.provider.View(r.ID, 0), s.provider.Complete(r.ID))
	s.check()
	s.must(s.Sync(ctx, "well"))
	s.must(s.Find(ctx, "well"))
	s.must(s.Search(ctx, fmt.Sprint(r.ID)))
	s.do(s.Resend(ctx, "well"), s.Replay(ctx, "well", events.TypeDocCompleted), s.Export(ctx, io.Discard, "well"))
	for _, ref := range []string{"", "well"} {
		s.must(s.ReplayAll(ctx, inbox.Selection{Type: events.TypeDocSigned, From: time.Now().Add(-time.Minute), To: time.Now(), Ref: ref}))
	}
	ever := inbox.Selection{Type: events.TypeDocCompleted, From: time.UnixMicro(1), To: time.Now(), Limit: 1, DryRun: true}
	for _, ever.Ref = range []string{"", "well"} {
		s.must(s.ReplayAll(ctx, ever))
	}
	s.do(s.Erase(ctx, "well"))
	s.check()
}

func (s *story) receiverFails() {
	ctx, r := s.t.Context(), s.track("failing")
	s.check()
	s.broken.Store(true)
	s.do(s.provider.Cancel(r.ID))
	retry := func() { _, _ = s.Retry(ctx, "failing") } // The worker then finds that its task was written.
	s.during.Store(&retry)
	if _, err := s.Check(ctx); err == nil {
		s.t.Error("the check did not fail")
	}
	s.do(s.Dismiss(ctx, "failing", "She called us."))
	s.broken.Store(false)
	s.do(s.Release(ctx, "failing"))

	refused := s.track("refused")
	s.do(s.provider.Refuse(refused.ID, 0, "No."))
	done := s.provider.Create(sonarviewtest.Document{})
	s.do(s.Track(ctx, inbox.Request{ID: done.ID, Token: done.Token, Done: true}), s.provider.Refuse(done.ID, 0, "No."))
	s.do(s.Replay(ctx, done.Token, events.TypeDocRefused))
}

func (s *story) webhooksAreLost() {
	s.provider.SetEndpoint("")
	defer s.provider.SetEndpoint(s.endpoint)
	s.do(s.provider.Complete(s.track("lost").ID))
	s.check()
	s.must(s.Sync(s.t.Context(), "lost"))

	// The check closes this one, and then a webhook shows that there was more to it.
	late := s.track("late")
	s.do(s.provider.Expire(late.ID))
	s.check()
	s.provider.SetEndpoint(s.endpoint)
	view := new(events.DocViewed)
	view.Token, view.ExternalID = late.Token, "late"
	view.Origin = events.Origin{SignedScope: events.ScopeOrganization, ClaimedOrganization: "org-1"}
	s.provider.SetScope(events.ScopeOrganization)
	defer s.provider.SetScope(events.ScopeAccount)
	s.send(view)
}

// send delivers an event that the provider would not.
func (s *story) send(e events.Event) {
	testkit.Eventually(s.t, time.Minute, "the present key", func() bool {
		w := httptest.NewRecorder()
		s.ServeHTTP(w, webhooktest.NewRequest(s.provider.Key(""), e))
		return w.Code == http.StatusOK
	})
}

func (s *story) nothingIsTracked() {
	ctx := s.t.Context()
	sisters := s.provider.Create(sonarviewtest.Document{ExternalID: "sister's", Organization: "org-2"})
	s.do(s.provider.Complete(sisters.ID))
	stray := s.provider.Create(sonarviewtest.Document{}) // Its key proves nothing, so it is not adopted.
	s.do(s.provider.Cancel(stray.ID))
	view := new(events.DocViewed)
	view.Token = muchViewed
	s.send(view)
	s.check()
	s.must(s.Find(ctx, sisters.Token))
	s.do(s.Erase(ctx, "sister's"))

	s.provider.SetScope(events.ScopeOrganization)
	defer s.provider.SetScope(events.ScopeAccount)
	adopted := s.provider.Create(sonarviewtest.Document{ExternalID: "adopted"})
	testkit.Eventually(s.t, time.Minute, "the adoption", func() bool {
		s.do(s.provider.View(adopted.ID, 0))
		found, _ := s.Find(ctx, "adopted")
		return len(found) == 1 && found[0].Tracked
	})
	s.check()
	s.must(s.Match(ctx, adopted.ID))
}

// oldRows leaves what version 1 and a month of time would.
func (s *story) oldRows() {
	db := s.db.Open(s.t, 1)
	rig.Exec(s.t, db, `UPDATE sonarsign_deliveries SET external_id = NULL WHERE external_id = 'refused'`)
	rig.Exec(s.t, db, `UPDATE sonarsign_deliveries SET first_at = 1 WHERE external_id = 'sister''s'`)
	s.do(s.Migrate(s.t.Context()))
	s.track("later")
	s.sweep(s.check) // It looks for the held tasks that have lost their deliveries.
}

func (s *story) manyAreImported() {
	var list []inbox.Request
	for range 21 {
		r := s.provider.Create(sonarviewtest.Document{})
		list = append(list, inbox.Request{ID: r.ID, Token: r.Token})
	}
	s.do(s.Track(s.t.Context(), list...))
	s.check()
}

func (s *story) lookAround() {
	ctx := s.t.Context()
	s.must(s.Health(ctx))
	s.must(s.Activity(ctx, time.UTC))
	s.must(s.Events(ctx, "", time.Now().Add(-time.Minute), time.Time{}))
	s.listProblems("")
	s.sweep(func() { s.listProblems(inbox.ProblemStray) })
}

// listProblems reads into the second batch.
func (s *story) listProblems(kind inbox.ProblemKind) {
	seen := 0
	for _, err := range s.ProblemsOf(s.t.Context(), kind) {
		s.do(err)
		if seen++; seen == 150 {
			return
		}
	}
}

package console

import (
	"net/http"
	"slices"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// markedTypes are those that can be replayed, the likeliest first.
var markedTypes = []events.Type{
	events.TypeDocCompleted, events.TypeDocSigned, events.TypeDocRefused, events.TypeDocCanceled, events.TypeDocExpired,
}

// typesOf lists the types of which the receiver has processed an event, or those of which it has not.
func typesOf(h *inbox.History, processed bool) []events.Type {
	return slices.DeleteFunc(slices.Clone(markedTypes), func(t events.Type) bool { return (eventOf(h, t) != nil) != processed })
}

// afterLastReplay is the Since that a confirmation page fixes. Any replay that follows is
// later, so the same form, or a colleague's, then selects nothing. It needs no clock.
func afterLastReplay(h *inbox.History) time.Time {
	var last time.Time
	for _, e := range h.Events {
		if e.ReplayedAt.After(last) {
			last = e.ReplayedAt
		}
	}
	if last.IsZero() {
		return last
	}
	return last.Add(time.Microsecond)
}

func (v *visit) replay(h *inbox.History) error {
	since, err := v.moment("since")
	if err != nil {
		return err
	}
	return ranOnce(v.box.ReplayAll(v.ctx, inbox.Selection{Ref: h.Token, Type: events.Type(v.r.PostFormValue("type")),
		From: time.UnixMicro(1), To: v.opts.Now().AddDate(100, 0, 0), Since: since}))
}

// runIgnored runs an event that a mistaken Done has kept from running.
func (v *visit) runIgnored(h *inbox.History) error {
	return ranOnce(v.box.RunIgnored(v.ctx, h.Token, events.Type(v.r.PostFormValue("type"))))
}

// ranOnce tells the sender of a second form that it did nothing.
func ranOnce(report inbox.Report, err error) error {
	if err == nil && report.Replayed == 0 {
		return refusal{http.StatusOK, "already_ran"}
	}
	return err
}

// mostCounted bounds the cost of counting a selection.
const mostCounted = 10_000

type replayPage struct {
	Types                 []events.Type
	Type                  events.Type
	From, To, Since, Zone string
	Notice                *notice
	First, Last           time.Time

	// Address is that of the confirmation, once the events are counted.
	Address    string
	Count      int
	CountIsCut bool
}

// selection reads the form, whose last day is included. It leaves out the events that were
// processed after the count was shown.
func (v *visit) selection(shownAt time.Time) (s inbox.Selection, ok bool) {
	from, fromErr := time.ParseInLocation(time.DateOnly, v.query.Get("from"), v.opts.Zone)
	to, toErr := time.ParseInLocation(time.DateOnly, v.query.Get("to"), v.opts.Zone)
	s = inbox.Selection{Type: events.Type(v.query.Get("type")), From: from, To: to.AddDate(0, 0, 1)}
	if s.To.After(shownAt) {
		s.To = shownAt.Add(time.Microsecond)
	}
	if typed := v.query.Get("since"); typed != "" {
		var err error
		if s.Since, err = time.ParseInLocation("2006-01-02T15:04", typed, v.opts.Zone); err != nil || s.Since.After(shownAt) {
			return s, false
		}
	}
	return s, fromErr == nil && toErr == nil && from.Year() > 1 && s.To.After(from) && slices.Contains(markedTypes, s.Type)
}

// countEvents counts a selection after its Offset, and reports whether there are more.
func (v *visit) countEvents(s inbox.Selection) (int, bool, error) {
	s.DryRun, s.Limit = true, mostCounted+1
	report, err := v.box.ReplayAll(v.ctx, s)
	return min(report.Checked, mostCounted), report.Checked > mostCounted, err
}

func (v *visit) confirmReplayAll() (err error) {
	now := v.opts.Now()
	today := now.In(v.opts.Zone).Format(time.DateOnly)
	page := replayPage{Types: markedTypes, From: today, To: today, Zone: v.zone(now)}
	if v.query.Has("type") {
		s, ok := v.selection(now)
		page.Type, page.From, page.To, page.Since = s.Type, v.query.Get("from"), v.query.Get("to"), v.query.Get("since")
		if !ok {
			page.Notice = &notice{Text: v.say("replay.invalid"), Tone: "warn"}
			return v.render(http.StatusBadRequest, "replay", v.say("action.replay-all"), page)
		}
		if page.Count, page.CountIsCut, err = v.countEvents(s); err != nil {
			return err
		}
		page.First, page.Last = s.From, s.To.Add(-time.Microsecond)
		page.Address = link("replay-all", "type", string(s.Type), "from", page.From, "to", page.To, "since", page.Since, "shown", stamp(now))
	}
	return v.render(http.StatusOK, "replay", v.say("action.replay-all"), page)
}

// replayAll does one batch. An event that is replayed leaves the selection, and one that
// fails stays in it, so each step passes over the failures so far.
func (v *visit) replayAll() error {
	shownAt, err := v.moment("shown")
	s, ok := v.selection(shownAt)
	if err != nil || !ok || !v.confirmed() {
		return errBadForm
	}
	const step = 20
	p, start := v.progressSoFar(), v.opts.Now()
	for range batchSize / step {
		s.Offset, s.Limit = p.Failed, step
		report, err := v.box.ReplayAll(v.ctx, s)
		if err != nil && len(report.Failures) == 0 {
			return err
		}
		p.Done += report.Replayed
		for _, f := range report.Failures {
			p.fail(f.Token, f.Err)
		}
		if report.Checked < step || v.opts.Now().Sub(start) > batchTime {
			break
		}
	}
	s.Offset = p.Failed
	if p.Left, p.LeftIsCut, err = v.countEvents(s); err != nil {
		return err
	}
	return v.showProgress(p)
}

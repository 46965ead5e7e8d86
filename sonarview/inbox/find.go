package inbox

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
)

// Find returns the history of each signature request with that token or external id. It
// also takes a token that is not tracked but has stored deliveries. After those come up to
// 100 other tokens with a delivery that states ref as its external id, which have Claimed
// set. If it finds nothing, the error is [ErrNotFound].
//
// It reads every stored body. For a page, use [Inbox.Search] and [Inbox.Deliveries].
func (b *Inbox) Find(ctx context.Context, ref string) ([]History, error) {
	found, err := b.search(ctx, ref, 0)
	for i := 0; err == nil && i < len(found); i++ {
		found[i].Deliveries, err = b.tables.deliveries(ctx, found[i].Token, 0, math.MaxInt32)
	}
	if err != nil {
		return nil, err
	}
	return found, nil
}

// Search is [Inbox.Find] without the deliveries. It also takes a signature request's number.
func (b *Inbox) Search(ctx context.Context, text string) ([]History, error) {
	number, _ := strconv.ParseInt(trim(text), 10, 64)
	return b.search(ctx, text, sonarview.RequestID(number))
}

// Deliveries returns at most limit of a token's deliveries, in the order of their first
// arrival, after passing over offset of them. History.DeliveryCount says how many there are.
func (b *Inbox) Deliveries(ctx context.Context, token string, offset, limit int) ([]Delivery, error) {
	if offset < 0 || limit <= 0 {
		return nil, errors.New("inbox: Deliveries needs a positive limit, and an offset that is not negative")
	}
	return b.tables.deliveries(ctx, cleanToken(token), offset, limit)
}

func (b *Inbox) search(ctx context.Context, ref string, number sonarview.RequestID) (found []History, err error) {
	tokens, claimed, err := b.matches(ctx, ref, number)
	if err != nil {
		return nil, err
	}
	for i, token := range slices.Concat(tokens, claimed) {
		h, err := b.historyOf(ctx, token)
		if err != nil {
			return nil, err
		}
		h.Claimed = i >= len(tokens)
		found = append(found, h)
	}
	if found == nil {
		return nil, ErrNotFound
	}
	return found, nil
}

// matches returns the tokens that ref names, and the others whose deliveries claim it.
func (b *Inbox) matches(ctx context.Context, ref string, number sonarview.RequestID) (tokens, claimed []string, err error) {
	records, err := b.named(ctx, ref)
	isNamed := len(records) > 0
	if err == nil && number > 0 {
		var numbered []record
		numbered, err = b.tables.numbered(ctx, number)
		records = append(records, numbered...)
	}
	if err != nil {
		return nil, nil, err
	}
	for _, r := range records {
		if !slices.Contains(tokens, r.Token) {
			tokens = append(tokens, r.Token)
		}
	}
	if !isNamed {
		if known, err := b.tables.knows(ctx, cleanToken(ref)); err != nil {
			return nil, nil, err
		} else if known {
			tokens = append(tokens, cleanToken(ref))
		}
	}

	claimants, err := b.tables.claimants(ctx, claimText(ref), false)
	for _, c := range claimants {
		if !slices.Contains(tokens, c.token) {
			claimed = append(claimed, c.token)
		}
	}
	slices.SortFunc(claimed, strings.Compare)
	return tokens, claimed, err
}

// historyOf leaves out the deliveries.
func (b *Inbox) historyOf(ctx context.Context, token string) (h History, err error) {
	records, err := b.tables.named(ctx, token, "")
	if err != nil {
		return h, err
	}
	h.Token = token
	if h.Actions, err = b.tables.actions(ctx, token); err != nil {
		return h, err
	}
	if h.Tracked = len(records) > 0; h.Tracked {
		r := &records[0]
		h.Request, h.Imported, h.Status, h.CheckedAt = r.Request, r.imported, r.status, timeOf(r.checkedAt)
		h.Actions = append(r.actions(), h.Actions...)
		slices.SortStableFunc(h.Actions, func(a, b Action) int { return a.At.Compare(b.At) })
		if h.Events, err = b.tables.eventsOf(ctx, token); err != nil {
			return h, err
		}
		if h.PDF, err = b.tables.pdf(ctx, token); err != nil {
			return h, err
		}
	}

	tasks, err := b.tables.tasksOf(ctx, token)
	if err != nil {
		return h, err
	}
	for _, t := range tasks {
		if t.name == taskCheck {
			h.NextCheck, h.Failure = timeOf(t.dueAt), t.failure
		}
		if t.problem != "" {
			h.Problems = append(h.Problems, t.asProblem(h.ExternalID, h.Tracked))
		}
	}
	err = b.tables.outline(ctx, &h)
	return h, err
}

// Events lists the events of one type that the receiver processed from one time up
// to another, oldest first. It includes recovered events. An empty type means all
// types, and a zero time means no limit on that side.
func (b *Inbox) Events(ctx context.Context, t events.Type, from, to time.Time) ([]Event, error) {
	if t != "" {
		if err := checkMarkedType(t); err != nil {
			return nil, err
		}
	}
	end := moment(math.MaxInt64)
	if !to.IsZero() {
		end = to.UnixMicro()
	}
	return b.tables.eventsBetween(ctx, t, from.UnixMicro(), end)
}

const activityDays = 30

// Day counts the events with a mark that the receiver processed on one day.
type Day struct {
	// Date is the day's first moment.
	Date time.Time
	// Delivered counts those that a webhook brought, and Recovered those that came from the API.
	Delivered, Recovered int
}

// Activity returns the last 30 days in a time zone, with today last. Events are counted by
// the hour, so in a zone that is not a whole number of hours from UTC, some fall a day early.
func (b *Inbox) Activity(ctx context.Context, zone *time.Location) ([]Day, error) {
	year, month, today := b.opts.Now().In(zone).Date()
	days := make([]Day, activityDays)
	for i := range days {
		days[i].Date = time.Date(year, month, today-(activityDays-1)+i, 0, 0, 0, 0, zone)
	}
	hours, err := b.tables.activity(ctx, days[0].Date.UnixMicro())
	if err != nil {
		return nil, err
	}
	for _, h := range hours {
		later := slices.IndexFunc(days, func(d Day) bool { return d.Date.UnixMicro() > h.hour*hour })
		if later < 0 {
			later = len(days)
		}
		day := &days[max(later-1, 0)]
		day.Delivered, day.Recovered = day.Delivered+int(h.delivered), day.Recovered+int(h.recovered)
	}
	return days, nil
}

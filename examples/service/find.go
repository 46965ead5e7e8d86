package main

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// find prints all that is known about an order, or about a token that is not tracked.
func (c *console) find(ctx context.Context, order string) error {
	found, err := c.inbox.Find(ctx, order)
	if err != nil {
		return err
	}
	for _, h := range found {
		if !h.Tracked {
			c.say("token %q is not tracked", h.Token)
		} else if err := c.sayOrder(ctx, h); err != nil {
			return err
		}
		for _, d := range h.Deliveries {
			c.sayDelivery(d)
		}
		for _, e := range h.Events {
			c.say("  %s processed %s: recovered %t, replayed %s", when(e.ProcessedAt), e.Type, e.Recovered, when(e.ReplayedAt))
		}
	}
	return nil
}

func (c *console) sayOrder(ctx context.Context, h inbox.History) error {
	status := "not in the table of orders"
	err := c.db.QueryRowContext(ctx, `SELECT status FROM orders WHERE id = $1`, h.ExternalID).Scan(&status)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	c.say("order %q is %s: signature request %d, token %q, open %t, done %t", h.ExternalID, status, h.ID, h.Token, h.Open, h.Done)
	if h.Status != "" {
		c.say("  %s the API said %q", when(h.CheckedAt), h.Status)
	}
	if h.Failure != "" {
		c.say("  the last check failed: %q", h.Failure)
	}
	if _, err := os.Stat(c.pdfPath(h.ID)); err == nil {
		c.say("  the PDF is %q", c.pdfPath(h.ID))
	}
	return nil
}

func (c *console) sayDelivery(d inbox.Delivery) {
	c.say("  %s delivery of %q: %s, %s, arrivals %d", when(d.FirstAt), d.Type, d.Standing, d.Outcome, d.Arrivals)
	e, _ := d.Event() // A body that is erased or holds no event has no more to show.
	if refusal, ok := e.(*events.DocRefused); ok {
		c.say("    it says that %q refused: %q", refusal.Who().Name, refusal.Reason)
	}
	if d.Failure != "" {
		c.say("    error: %q", d.Failure)
	}
}

func when(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return t.Format(time.RFC3339)
}

package console

import (
	"cmp"
	"net/http"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// confirmation is the page that says what an action will do, and has its fields.
type confirmation struct {
	Name          string // the action's
	Address, Back string
	// Subject is the token or external id that is acted on. In bulk, Kind and Count are set instead.
	Subject string
	Kind    inbox.ProblemKind
	Count   int
	First   []problemRow

	History *inbox.History
	// ClaimedID is the external id that a delivery states, for a token that is not tracked.
	ClaimedID string
	Types     []events.Type
	Twins     []result
	// Earlier is the dismissal or replay that a person should know of first.
	Earlier *inbox.Action
}

func (a action) confirm(v *visit) error {
	switch {
	case v.isBulk():
		return v.confirmInBulk(a)
	case a.role < Admin:
		return v.backToRequest()
	}
	shownAt := v.opts.Now()
	h, err := v.find(v.token("token"))
	if err != nil {
		return err
	}
	c := confirmation{Name: v.query.Get("page"), Subject: cmp.Or(h.ExternalID, h.Token), History: h, Back: about("request", h.Token)}
	c.Address = about(c.Name, h.Token, "shown", stamp(shownAt))
	switch c.Name {
	case "track":
		if c.ClaimedID, err = v.claimedID(h); err != nil {
			return err
		}
		if c.Twins, err = v.twins(h, c.ClaimedID); err != nil {
			return err
		}
	case "release":
		c.Earlier = dismissal(h)
	case "replay":
		c.Earlier = lastAction(h, inbox.ActionReplay)
		c.Types, c.Address = typesOf(h, true), about(c.Name, h.Token, "since", stamp(afterLastReplay(h)))
	case "run":
		c.Types = typesOf(h, false)
	}
	return v.showConfirmation(c)
}

func (v *visit) showConfirmation(c confirmation) error {
	return v.render(http.StatusOK, "confirm", v.say("action."+c.Name), c)
}

// confirmed reports whether the form came from a confirmation page.
func (v *visit) confirmed() bool { return v.r.PostFormValue("confirmed") == "yes" }

// claimedID returns the external id in the newest delivery of a token that is not tracked.
func (v *visit) claimedID(h *inbox.History) (string, error) {
	if h.Tracked || h.DeliveryCount == 0 {
		return "", nil
	}
	list, err := v.box.Deliveries(v.ctx, h.Token, h.DeliveryCount-1, 1)
	if len(list) == 0 {
		return "", err
	}
	const mostBytes = 2000 // Track takes no more.
	if event, err := events.Parse(list[0].Body); err == nil && len(event.Common().ExternalID) <= mostBytes {
		return event.Common().ExternalID, nil
	}
	return "", nil
}

package inbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sonarview-go/sonarsign/internal/database"
)

// Health is the state of an inbox, across all replicas. [Health.Err] says whether
// a person is needed.
type Health struct {
	// Open counts the signature requests that the inbox still checks.
	Open int
	// Overdue counts those that have been due for longer than Options.Every.
	Overdue int
	// Failing counts those whose last check failed, or that have a failed delivery.
	Failing int
	// Held counts the envelopes with a delivery that is held, tracked or not. Most
	// belong to a sibling organization, if you have one.
	Held int
	// Unconfirmable counts the tracked ones among them, whose event is not proven
	// and cannot be confirmed by the API.
	Unconfirmable int
	// Unnumbered has the tokens of the open signature requests that cannot be
	// checked until they have a number. See [Inbox.Match].
	Unnumbered []string
	// Strays has the tokens that are not tracked, although a delivery says that they
	// have ended and names your organization. Track each, as Done if nothing should run.
	Strays []string

	// Recovered counts the events that a check took from the API in the last 48
	// hours, or in twice Options.Every if that is longer.
	Recovered int
	// Missed counts those for which no webhook has come since, either.
	Missed int
	// HeldBytes is the size of the deliveries that count against Options.MaxHeldBytes.
	HeldBytes int64

	// LastDelivery is when the newest delivery arrived, not counting repeats.
	// LastCheck is when a check last ran. Each is zero if there has been none.
	LastDelivery, LastCheck time.Time
	// SecretsFetchedAt is when this process last fetched the signing keys, or zero.
	SecretsFetchedAt time.Time

	problems []error
}

// Err returns nil if all is well. Otherwise it says why a person is needed, with one
// line for each reason.
func (h Health) Err() error { return errors.Join(h.problems...) }

const (
	openRequests   = ` FROM sonarsign_requests WHERE name = @name AND due_at IS NOT NULL `
	heldDeliveries = ` FROM sonarsign_deliveries d WHERE name = @name AND` + isHeld + `AND` + hasBody
	recentRecovery = ` FROM sonarsign_events e WHERE name = @name AND delivery IS NULL AND processed_at > @recent `
)

const readHealth = `SELECT
	(SELECT count(*)` + openRequests + `),
	(SELECT count(*)` + openRequests + `AND due_at < @overdue),
	(SELECT count(DISTINCT envelope) FROM (SELECT envelope` + openRequests + `AND failures > 0
		UNION ALL SELECT envelope FROM sonarsign_deliveries WHERE name = @name AND retry_at IS NOT NULL AND error <> '' AND outcome <> 'held') failing),
	(SELECT count(DISTINCT envelope)` + heldDeliveries + `),
	(SELECT count(DISTINCT envelope)` + heldDeliveries + `AND outcome = 'held'),
	(SELECT count(*)` + recentRecovery + `),
	(SELECT count(*)` + recentRecovery + `AND NOT EXISTS (SELECT 1 FROM sonarsign_deliveries d
		WHERE d.name = @name AND d.envelope = e.envelope AND d.event = e.event AND d.standing <> 'contradicted')),
	` + heldBytes + `, ` + lastDelivery + `, checked_at,` + anyTracked + `
FROM sonarsign_inboxes WHERE name = @name`

const readStrays = `SELECT DISTINCT token` + heldDeliveries + `
	AND event IN ('doc_completed', 'doc_canceled', 'doc_expired')
	AND (@sole OR organization <> '' AND (organization = @ours OR organization IN (SELECT organization` + openRequests + `
		UNION ALL SELECT organization FROM (SELECT organization FROM sonarsign_requests WHERE name = @name AND tracked_at > 0 LIMIT 1000) some_closed)))
	AND NOT EXISTS (SELECT 1 FROM sonarsign_requests r WHERE r.name = @name AND r.envelope = d.envelope)
ORDER BY token`

// Health reads the inbox's state from the database. It makes no API call. Its
// error means that the state could not be read; for the verdict, see [Health.Err].
func (b *Inbox) Health(ctx context.Context) (Health, error) {
	at := now()
	var anyTracked bool
	list, err := query(ctx, b, "reading the health", readHealth,
		args{"overdue": after(at, -b.opts.Every), "recent": after(at, -max(48*time.Hour, 2*b.opts.Every))}, func(h *Health) []any {
			return []any{&h.Open, &h.Overdue, &h.Failing, &h.Held, &h.Unconfirmable, &h.Recovered, &h.Missed,
				&h.HeldBytes, (*timestamp)(&h.LastDelivery), (*timestamp)(&h.LastCheck), &anyTracked}
		})
	switch {
	case err != nil:
		return Health{}, err
	case len(list) == 0:
		return Health{}, errNotMigrated
	}

	h := list[0]
	h.SecretsFetchedAt = b.secrets.FetchedAt()
	if h.Open > 0 && !b.asksByToken() {
		h.Unnumbered, err = query(ctx, b, "reading the health", `SELECT token`+openRequests+`AND number = 0 ORDER BY token`, nil, database.Column[string])
	}
	if h.Held > 0 && err == nil {
		ours := b.profile.Organization
		h.Strays, err = query(ctx, b, "reading the health", readStrays, args{"ours": ours, "sole": b.sole(ours, nil)}, database.Column[string])
	}
	if err != nil {
		return Health{}, err
	}
	h.problems = b.problems(&h, anyTracked)
	return h, nil
}

func (b *Inbox) problems(h *Health, anyTracked bool) (list []error) {
	if !anyTracked {
		list = append(list, errNothingTracked)
	}
	if b.late(h.LastCheck) {
		list = append(list, errNoCheck)
	}
	count := func(n int, text string, tokens ...string) {
		if len(tokens) > 0 {
			text += fmt.Sprintf("; the tokens include %.48q", tokens[:min(len(tokens), 3)])
		}
		if n > 0 {
			list = append(list, fmt.Errorf("inbox: %s (%d in all)", text, n))
		}
	}
	count(h.Missed, "webhooks seem to have stopped, since a check recovered events that no webhook brought; check the endpoint's address and your proxy")
	count(len(h.Strays), "signature requests of your organization have ended but are not tracked; call Track for each, with Done if you have already paid or closed it", h.Strays...)
	count(len(h.Unnumbered), "signature requests cannot be checked without their number; call Match, or Track with the number", h.Unnumbered...)
	count(h.Unconfirmable, "signature requests have an event that is held because the API cannot confirm it; the log names the cure")
	count(h.Failing, "signature requests are failing; the log and Find have the errors")
	count(h.Overdue, "signature requests are overdue, so checks do not keep up; raise Options.Concurrency, or call Check more often")
	if h.HeldBytes > b.opts.MaxHeldBytes/10*9 {
		list = append(list, errors.New("inbox: the deliveries that are neither proven nor confirmed fill over 90% of their space; raise Options.MaxHeldBytes"))
	}
	return list
}

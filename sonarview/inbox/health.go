package inbox

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Health is the state of an inbox, across all replicas. [Health.Err] says whether
// a person is needed.
type Health struct {
	// Problems counts those that [Inbox.Problems] lists, by kind.
	Problems map[ProblemKind]int
	// Faults are what is wrong with the inbox as a whole.
	Faults []Fault

	// Open counts the signature requests on which the inbox still works. From about 10,000,
	// it may be up to 10 minutes old.
	Open int
	// Overdue counts those with work that has been due for longer than Options.Every, or with
	// a delivery that has waited 20 minutes for its turn at the API. It stops at 10,000.
	Overdue int
	// Failing counts those whose check, receiver, PDF or adoption failed at the last try.
	Failing int
	// Held counts the envelopes with a delivery that is held, tracked or not. Most belong
	// to a sibling organization, if you have one. Of those not tracked, it stops at 10,000.
	Held int
	// Unconfirmable counts the tracked ones among them, whose event is not proven
	// and cannot be confirmed by the API.
	Unconfirmable int
	// Unnumbered has the tokens of the open signature requests that cannot be
	// checked until they have a number, at most 10,000. See [Inbox.Match].
	Unnumbered []string
	// Strays has the tokens that are not tracked, although a delivery says that they
	// have ended and names your organization, at most 10,000. Track each, as Done if
	// nothing should run.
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
}

// Fault is something that is wrong with the inbox as a whole.
type Fault struct {
	Kind FaultKind
	// Err says what is wrong and what to do, in English.
	Err error
}

// FaultKind names a [Fault]. The set is closed.
type FaultKind string

// The kinds of fault.
const (
	FaultNoChecks        FaultKind = "no_checks"        // no check has run for 20 minutes, or the database accepts no writes
	FaultNoKeys          FaultKind = "no_keys"          // the signing keys could not be fetched for 5 minutes
	FaultNothingTracked  FaultKind = "nothing_tracked"  // nothing is tracked, and there is no Options.Adopt
	FaultWebhooksStopped FaultKind = "webhooks_stopped" // a check recovered an event, and no true webhook has come since
	FaultOverdue         FaultKind = "overdue"          // the checks do not keep up, or the API keeps asking them to wait
	FaultHeldSpace       FaultKind = "held_space"       // over 90% of Options.MaxHeldBytes is used
)

// FaultKinds lists every kind, the gravest first.
func FaultKinds() []FaultKind {
	return []FaultKind{FaultNoChecks, FaultNoKeys, FaultNothingTracked, FaultWebhooksStopped, FaultOverdue, FaultHeldSpace}
}

// Err returns nil if there is no fault and no problem. Otherwise it says why a person is
// needed, with one line for each reason.
func (h Health) Err() error {
	var list []error
	for _, fault := range h.Faults {
		list = append(list, fault.Err)
	}
	for _, a := range advice {
		text := a.text
		if a.kind == ProblemStray {
			text += fmt.Sprintf("; the tokens include %.48q", h.Strays[:min(len(h.Strays), 3)])
		}
		if n := h.Problems[a.kind]; n > 0 {
			list = append(list, fmt.Errorf("inbox: %s (%d in all)", text, n))
		}
	}
	return errors.Join(list...)
}

// maxSilence is how long checks may stop, or leave a stored delivery waiting, before that is a fault.
const maxSilence = 20 * time.Minute

// Health reads the inbox's state from the database. It makes no API call. Its
// error means that the state could not be read; for the verdict, see [Health.Err].
func (b *Inbox) Health(ctx context.Context) (Health, error) {
	now := b.now()
	v, err := b.tables.vitals(ctx, after(now, -b.opts.Every), after(now, -maxSilence), after(now, -max(48*time.Hour, 2*b.opts.Every)))
	if err == nil {
		v.Problems, err = b.tables.countProblems(ctx)
	}
	if err == nil && v.Problems[ProblemStray] > 0 {
		v.Strays, err = b.tables.strays(ctx)
	}
	if err == nil && !b.rules.asksByToken {
		v.Unnumbered, err = b.tables.unnumbered(ctx)
	}
	if err != nil {
		return Health{}, err
	}
	v.Held += v.Unconfirmable
	v.SecretsFetchedAt, v.Faults = b.secrets.FetchedAt(), b.faults(&v, now)
	return v.Health, nil
}

func (b *Inbox) faults(v *vitals, now moment) (list []Fault) {
	add := func(kind FaultKind, isSo bool, err error) {
		if isSo {
			list = append(list, Fault{kind, err})
		}
	}
	add(FaultNoChecks, timeOf(now).Sub(v.LastCheck).Abs() > maxSilence, errNoCheck)
	add(FaultNoKeys, v.keysFailedAt > 0 && now >= after(v.keysFailedAt, 5*time.Minute),
		errors.New("inbox: the signing keys cannot be fetched, so deliveries get 503 now or within a day; check the API key: "+v.keysError))
	add(FaultNothingTracked, !v.anyTracked && !b.rules.adopts, errNothingTracked)
	add(FaultWebhooksStopped, v.Missed > 0 && !v.deliveredSinceMissed,
		fmt.Errorf("inbox: webhooks seem to have stopped, since a check recovered events that no webhook brought; "+
			"check the endpoint's address and your proxy (%d in all)", v.Missed))
	add(FaultOverdue, v.Overdue > 0,
		fmt.Errorf("inbox: signature requests are overdue, so checks do not keep up; "+
			"raise Options.Concurrency, call Check more often, or see if the API limits you (%d in all)", v.Overdue))
	add(FaultHeldSpace, v.HeldBytes > b.opts.MaxHeldBytes/10*9,
		errors.New("inbox: the deliveries that are not proven fill over 90% of their space; raise Options.MaxHeldBytes"))
	return list
}

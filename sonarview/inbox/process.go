package inbox

import (
	"context"
	"errors"
	"fmt"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/eventkey"
	"github.com/sonarview-go/sonarsign/internal/marks"
	"github.com/sonarview-go/sonarsign/internal/usercode"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/internal/jsonpath"
	"github.com/sonarview-go/sonarsign/sonarview/internal/truth"
	"github.com/sonarview-go/sonarsign/webhook"
)

var (
	errUntracked = fmt.Errorf("inbox: the token is not tracked, so the delivery is held until it is: %w", webhook.ErrSkip)
	errNoToken   = fmt.Errorf("inbox: the event has no token, so it belongs to no signature request: %w", webhook.ErrSkip)
	errCannotAsk = fmt.Errorf("%w, or set Options.SoleOrganization if your account has one organization; the event is not proven, so it is held", ErrNoNumber)

	errBehindProven = errors.New("inbox: a proven delivery of the same event is waiting, and goes first")

	errViewUnseen    = fmt.Errorf("inbox: the view is not proven, and the API lists no signers that could confirm it: %w", webhook.ErrSkip)
	errRefusalUnseen = errors.New("inbox: the refusal is not proven, and the API lists no signers that could confirm it, so it is held; " +
		"set status.signers and status.signer_status in the profile, or Options.SoleOrganization if your account has one organization")
)

// delivery is a row of sonarsign_deliveries, while someone works on it.
type delivery struct {
	origin
	token   string
	digest  []byte
	event   events.Event // nil if refusal is set
	refusal error        // why the body holds no event

	// These are as the row has them.
	standing Standing
	outcome  Outcome
	retrying bool
	failures int
	proves   bool
	firstAt  moment
}

func (d *delivery) args() args {
	return args{"envelope": eventkey.Envelope(d.token), "digest": d.digest}
}

// verdict is what became of a delivery. err is the answer to the verifier.
type verdict struct {
	standing Standing
	outcome  Outcome
	err      error
	retry    bool // a check should try again
}

// caller reaches the API and the receiver. A check does both at its own pace.
type caller interface {
	ask(context.Context, func(context.Context) (*sonarview.Request, error)) (*sonarview.Request, error)
	receive(context.Context, events.Event, webhook.Receiver) error
}

// live is the caller of a delivery that is waiting for its answer.
type live struct{}

func (live) ask(ctx context.Context, query func(context.Context) (*sonarview.Request, error)) (*sonarview.Request, error) {
	return query(ctx)
}

func (live) receive(ctx context.Context, e events.Event, r webhook.Receiver) error {
	return usercode.Catch(func() error { return r.Receive(ctx, e) })
}

// process decides a stored delivery's fate, and runs the receiver if it passes. r
// is nil if its token is not tracked.
func (b *Inbox) process(ctx context.Context, d *delivery, r *tracked, done eventList, via caller) verdict {
	switch {
	case errors.Is(d.refusal, events.ErrWrongOrganization):
		return verdict{standing: StandingContradicted, outcome: OutcomeRejected, err: d.refusal}
	case d.refusal != nil:
		return verdict{standing: StandingUnchecked, outcome: OutcomeRejected, err: d.refusal}
	case d.token == "":
		return verdict{standing: StandingUnchecked, outcome: OutcomeSkipped, err: errNoToken}
	case r == nil:
		return verdict{standing: StandingUnchecked, outcome: OutcomeUntracked, err: errUntracked}
	}

	e := d.event
	standing, contradiction := b.standing(b.record(&r.Request), e.Common(), &d.origin)
	pending := b.pending(e, done)
	switch {
	case r.Done:
		return verdict{standing: standing, outcome: OutcomeIgnored, err: webhook.ErrSkip}
	case len(pending) == 0:
		return verdict{standing: standing, outcome: OutcomeDuplicate}
	case contradiction != nil:
		return verdict{standing: standing, outcome: OutcomeRejected, err: contradiction}
	case standing != StandingProven:
		err := b.giveWay(ctx, e)
		if err != nil {
			return unconfirmed(err)
		}
		if e, err = b.confirm(ctx, e, &r.Request, via); err != nil {
			return unconfirmed(err)
		}
		standing, pending = StandingConfirmed, b.pending(e, done)
	}
	return b.apply(ctx, d, r, standing, pending, via)
}

// giveWay fails if e's key proves nothing, and a delivery of the same event whose key
// does is waiting. That one has the true reason and link.
func (b *Inbox) giveWay(ctx context.Context, e events.Event) error {
	event := b.mainEvent(e)
	if _, proves := e.Common().ProvenOrganization(); proves || event == "" {
		return nil
	}
	p, err := b.progress(ctx, e.Common().Token)
	if err == nil && p.waitingProven.has(event) {
		return errBehindProven
	}
	return err
}

// confirm returns e as the API tells it.
func (b *Inbox) confirm(ctx context.Context, e events.Event, r *Request, via caller) (events.Event, error) {
	return b.record(r).Confirm(e, func() (*sonarview.Request, error) {
		fields := &b.profile.Fields.Status
		switch noSigners := fields.Signers == jsonpath.None || fields.SignerStatus == jsonpath.None; {
		case noSigners && e.Common().Type == events.TypeDocViewed:
			return nil, errViewUnseen
		case noSigners && e.Common().Type == events.TypeDocRefused:
			return nil, errRefusalUnseen
		case r.ID == 0 && !b.asksByToken():
			return nil, errCannotAsk
		}
		return via.ask(ctx, func(ctx context.Context) (*sonarview.Request, error) { return b.ask(ctx, r) })
	})
}

func unconfirmed(err error) verdict {
	v := verdict{standing: StandingUnchecked, err: err}
	switch {
	case errors.Is(err, truth.ErrDenied), errors.Is(err, events.ErrWrongOrganization):
		// It is never tried again, or a planted refusal would pass on the day that
		// the signer really declines.
		v.standing, v.outcome = StandingContradicted, OutcomeRejected
	case errors.Is(err, webhook.ErrSkip):
		v.outcome = OutcomeSkipped
	case errors.Is(err, ErrNoNumber):
		v.outcome = OutcomeHeld
	case errors.Is(err, errRefusalUnseen), errors.Is(err, errBehindProven):
		v.outcome, v.retry = OutcomeHeld, true
	default:
		v.outcome, v.retry = OutcomeFailed, true
	}
	return v
}

// implied returns the events that e stands for. A doc_signed of a completed
// envelope is its completion too, since the provider may send only one of the two.
func (b *Inbox) implied(e events.Event) []events.Event {
	signed, ok := e.(*events.DocSigned)
	if !ok || signed.Status != events.StatusCompleted {
		return []events.Event{e}
	}
	completed := &events.DocCompleted{Base: signed.Base, SignedFile: signed.SignedFile}
	completed.Type = events.TypeDocCompleted
	// A skip leaves no mark, so each repeat would cost a transaction or an API call.
	if router, ok := b.receiver.(*webhook.Router); ok && router.DocSigned == nil && router.Default == nil {
		return []events.Event{completed}
	}
	return []events.Event{e, completed}
}

// mainEvent names the mark under which a delivery of e is filed.
func (b *Inbox) mainEvent(e events.Event) string {
	list := b.implied(e)
	return eventName(list[len(list)-1])
}

// pending returns the events that e stands for and that are not done.
func (b *Inbox) pending(e events.Event, done eventList) (list []events.Event) {
	for _, e := range b.implied(e) {
		if !done.marked(e) {
			list = append(list, e)
		}
	}
	return list
}

const (
	markProcessed = `UPDATE sonarsign_deliveries SET outcome = 'processed', standing = @standing, error = '', weight = 0,
		retry_at = CASE WHEN NOT @last THEN retry_at END WHERE` + thisDelivery
	logEvent = `INSERT INTO sonarsign_events (name, envelope, event, type, delivery, processed_at)
		VALUES (@name, @envelope, @event, @type, @digest, @now)
		ON CONFLICT (name, envelope, event) DO UPDATE SET delivery = excluded.delivery, processed_at = excluded.processed_at`
)

// apply runs the receiver for the events of a delivery that has passed.
func (b *Inbox) apply(ctx context.Context, d *delivery, r *tracked, standing Standing, list []events.Event, via caller) verdict {
	v := verdict{standing: standing, outcome: OutcomeDuplicate}
	if len(list) > 0 && !r.dueAt.Valid {
		// Something has happened since the last check, and more may follow.
		if _, err := b.exec(ctx, "opening the signature request again",
			`UPDATE sonarsign_requests SET due_at = @now WHERE`+thisEnvelope+`AND due_at IS NULL AND NOT done`, d.args()); err != nil {
			return verdict{standing: standing, outcome: OutcomeFailed, err: err, retry: true}
		}
	}

	var failures []error
	for i, e := range list {
		last := i == len(list)-1 && failures == nil
		job := marks.Job{With: []string{markProcessed, logEvent}, Args: args{"digest": d.digest, "standing": string(standing), "last": last}}
		var duplicate bool
		err := via.receive(ctx, e, webhook.ReceiverFunc(func(ctx context.Context, e events.Event) (err error) {
			duplicate, err = b.once(ctx, e, &r.Request, job)
			return err
		}))

		switch {
		case err == nil && !duplicate:
			v.outcome, v.err = OutcomeProcessed, nil
			if eventName(e) != "" { // The row changed with the mark.
				d.standing, d.outcome, d.retrying = standing, OutcomeProcessed, d.retrying && !last
			}
		case usercode.Only(err, webhook.ErrSkip):
			if v.outcome != OutcomeProcessed && i == len(list)-1 {
				v.outcome, v.err = OutcomeSkipped, err
			}
		case err != nil:
			failures = append(failures, err)
		}
	}
	if failures != nil {
		v.outcome, v.err, v.retry = OutcomeFailed, errors.Join(failures...), true
	}
	return v
}

// once runs the receiver under e's mark.
func (b *Inbox) once(ctx context.Context, e events.Event, r *Request, job marks.Job) (duplicate bool, err error) {
	b.record(r).Stamp(e)
	job.Token, job.Event = r.Token, eventName(e)
	job.Unmarked = job.Event == ""
	job.Args = b.with(job.Args)
	job.Args["type"] = string(e.Common().Type)
	return b.ledger.Run(ctx, job, func(ctx context.Context) error { return b.receiver.Receive(ctx, e) })
}

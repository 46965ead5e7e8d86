package inbox

import (
	"context"
	"log/slog"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/webhook"
)

// Options tunes an [Inbox]. Nil, or a zero field, means the default.
type Options struct {
	// Adopt is asked about a token that is not tracked, once the inbox knows that the
	// document is your organization's. Look for it in your own records: last year's
	// contract, or one of your staging system, is your organization's too.
	//
	// A Request tracks the token, with its empty fields taken from the event. Nil means
	// "not mine", and the delivery stays held. An error is tried again. Default: the
	// inbox runs only what you Track.
	Adopt func(context.Context, events.Event) (*Request, error)
	// Archive gets the signed PDF of each completed signature request. Default: no PDF
	// is kept.
	Archive Archive

	// Organizations are the others of the account that are yours too, beside the one in
	// the client's profile. Default: none.
	Organizations []string
	// SoleOrganization states that your account has no other organization, so that
	// every listed key is yours and no event needs to be confirmed by the API. It
	// stops counting if the secrets list names a second organization.
	SoleOrganization bool
	// FreshMarks lets [Inbox.Migrate] accept a new name although another name in the
	// database has marks. Those marks do not count for this inbox.
	FreshMarks bool

	// Every is the time between two checks of one signature request. Default:
	// 24 hours, as the provider advises.
	Every time.Duration
	// KeepBodies is how long the body of a delivery is kept. One that still waits
	// to be processed is kept longer. Default: until [Inbox.Erase].
	KeepBodies time.Duration
	// MaxHeldBytes limits what a sibling organization can make the inbox store: every
	// delivery that is not proven, but for the first few of each refusal and ending of
	// a tracked signature request. They are removed after 30 days. Past the limit, new
	// ones get 503. Default: 256 MiB.
	MaxHeldBytes int64

	// Concurrency is how many tasks of one kind a check works on at once. Its receivers
	// also use at most half of the database's connections. Default: 8.
	Concurrency int
	// Progress is called during a check or a ReplayAll with the report so far, one call
	// at a time. Default: none.
	Progress func(Report)
	// Observe is called after each run of the receiver, with the receiver's context.
	// Default: none.
	Observe func(context.Context, Observation)

	// Logger gets failures and warnings, also from the verifier and the cache
	// unless they have their own. Default: slog.Default().
	Logger *slog.Logger
	// Verifier tunes the handler. Its Timeout applies to the receiver in a check
	// too, and its OrganizationField defaults to the one in the client's profile.
	Verifier webhook.Options
	// Cache tunes the cache of signing keys.
	Cache webhook.CacheOptions
	// Now gives the time that the inbox stores and plans by, so that a test can let days
	// pass. Timeouts keep to the real clock. Default: time.Now.
	Now func() time.Time
}

// Observation describes one run of the receiver to Options.Observe.
type Observation struct {
	Type    events.Type
	Token   string
	Trigger Trigger
	// Duration includes the commit.
	Duration time.Duration
	// Err is nil if the run was committed. It may be webhook.ErrSkip.
	Err error
}

// Trigger says why the receiver ran. The set is closed, so it is fit for a metric's label.
type Trigger string

// The triggers.
const (
	TriggerLive      Trigger = "live"      // a delivery was waiting for its answer
	TriggerRetried   Trigger = "retried"   // a stored delivery was held, or had failed
	TriggerRecovered Trigger = "recovered" // the event came from the API
	TriggerReplayed  Trigger = "replayed"  // someone asked for a replay
)

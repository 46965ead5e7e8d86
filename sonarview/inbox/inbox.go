package inbox

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/sonarview-go/sonarsign/internal/marks"
	"github.com/sonarview-go/sonarsign/internal/option"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/reconcile"
	"github.com/sonarview-go/sonarsign/webhook"
)

// Options tunes an [Inbox]. Nil, or a zero field, means the default.
type Options struct {
	// Every is the time between two checks of one signature request. Default:
	// 24 hours, as the provider advises.
	Every time.Duration
	// SoleOrganization states that your account has no other organization, so that
	// every listed key is yours and no event needs to be confirmed by the API. It
	// stops counting if the secrets list names a second organization.
	SoleOrganization bool
	// FreshMarks lets [Inbox.Migrate] accept a new name although the ledger
	// "default" has marks. Those marks then do not count for this inbox.
	FreshMarks bool

	// KeepBodies is how long the body of a delivery is kept. One that still waits
	// to be processed is kept longer. Default: until [Inbox.Erase].
	KeepBodies time.Duration
	// MaxHeldBytes limits the deliveries that are neither proven nor confirmed,
	// such as those of a sibling organization. They are removed after 30 days. Past
	// the limit, new ones get 503. Default: 256 MiB.
	MaxHeldBytes int64

	// Concurrency is how many signature requests a check works on at once. Default: 8.
	Concurrency int
	// Progress is called during a check with the report so far, one call at a time.
	// Default: none.
	Progress func(reconcile.Report)

	// Logger gets failures and warnings, also from the verifier and the cache
	// unless they have their own. Default: slog.Default().
	Logger *slog.Logger
	// Verifier tunes the handler. Its Timeout applies to the receiver in a check
	// too, and its OrganizationField defaults to the one in the client's profile.
	Verifier webhook.Options
	// Cache tunes the cache of signing keys.
	Cache webhook.CacheOptions
}

// Inbox receives, stores and checks the events of the signature requests that
// you track. It is an http.Handler, and is safe for concurrent use.
type Inbox struct {
	client   *sonarview.Client
	profile  sonarview.Options
	ledger   *marks.Ledger
	receiver webhook.Receiver
	opts     Options

	secrets  *webhook.SecretCache
	verifier *webhook.Verifier
	handler  http.Handler

	listed   atomic.Pointer[organizations]
	warnedAt atomic.Int64 // when it last said that no check runs
}

// New returns an inbox that hands r the events of tracked signature requests. They
// have RequestID and ExternalID from [Inbox.Track], and a UUID token in lower case.
// New does no I/O and starts no goroutine.
func New(client *sonarview.Client, store Store, r webhook.Receiver, opts *Options) *Inbox {
	if client == nil || store == nil || r == nil {
		panic("inbox: New needs a client, a Store and a Receiver")
	}
	b := &Inbox{client: client, profile: client.Options(), ledger: marks.Of(store), receiver: r}
	if opts != nil {
		b.opts = *opts
	}
	o := &b.opts
	option.Default(&o.Every, 24*time.Hour)
	option.Default(&o.MaxHeldBytes, 256<<20)
	option.Default(&o.Verifier.Timeout, 30*time.Second)
	o.Every = min(o.Every, century)
	o.Logger = cmp.Or(o.Logger, o.Verifier.Logger)
	o.Verifier.Logger, o.Cache.Logger = cmp.Or(o.Verifier.Logger, o.Logger), cmp.Or(o.Cache.Logger, o.Logger)
	o.Verifier.OrganizationField = cmp.Or(o.Verifier.OrganizationField, b.profile.Fields.EventOrganization)

	b.listed.Store(new(organizations))
	b.secrets = webhook.NewSecretCache(b.fetchSecrets, &o.Cache)
	b.verifier = webhook.NewVerifier(b.secrets, &o.Verifier)
	b.handler = b.verifier.Handler(keeper{b})
	return b
}

// century stands for "never" in a duration that is doubled or added to.
const century = 100 * 365 * 24 * time.Hour

// ServeHTTP receives one delivery. It answers as [webhook.Verifier.Handler] does.
func (b *Inbox) ServeHTTP(w http.ResponseWriter, r *http.Request) { b.handler.ServeHTTP(w, r) }

// Dispatch is ServeHTTP for hosts without net/http, such as AWS Lambda. There,
// call [Inbox.Check] from a scheduled function in place of [Inbox.Run].
func (b *Inbox) Dispatch(ctx context.Context, rawBody []byte, header string) webhook.Reply {
	return b.verifier.Dispatch(ctx, rawBody, header, keeper{b})
}

func (b *Inbox) log() *slog.Logger { return option.Logger(b.opts.Logger) }

// backoff is the wait after a number of failures in a row.
func (b *Inbox) backoff(failures int) time.Duration {
	return min(5*time.Minute<<(2*min(max(failures-1, 0), 8)), b.opts.Every)
}

// lease is how long a check may keep what it has taken. After a crash, another
// check takes it then.
func (b *Inbox) lease() time.Duration {
	return min(max(5*time.Minute, 10*min(b.opts.Verifier.Timeout, time.Hour)), time.Hour, b.opts.Every)
}

// late reports whether the last check is too long ago.
func (b *Inbox) late(checkedAt time.Time) bool { return time.Since(checkedAt) > 2*b.opts.Every }

package inbox

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sonarview-go/sonarsign/internal/database"
	"github.com/sonarview-go/sonarsign/internal/intake"
	"github.com/sonarview-go/sonarsign/internal/marks"
	"github.com/sonarview-go/sonarsign/internal/option"
	"github.com/sonarview-go/sonarsign/internal/usercode"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/internal/sweep"
	"github.com/sonarview-go/sonarsign/webhook"
)

// Inbox receives, stores and checks the events of the signature requests that
// you track. It is an http.Handler, and is safe for concurrent use.
type Inbox struct {
	client   *sonarview.Client
	receiver webhook.Receiver
	opts     Options
	rules    *rules
	tables   *tables

	secrets  *webhook.SecretCache
	endpoint intake.Endpoint
	listed   atomic.Pointer[organizations]

	caller   usercode.Caller // of the receiver and Adopt, when no sender waits
	archiver usercode.Caller // of the Archive
	pause    sweep.Pause
	locks    database.Locks[string]
	busy     sync.Map // the parts of a check that this process is doing

	createdAt moment
	running   atomic.Int64  // calls of Run
	nudge     chan struct{} // makes Run check now
	warnedAt  atomic.Int64  // when it last said that no check runs
}

// century stands for "never" in a duration that is doubled or added to.
const century = 100 * 365 * 24 * time.Hour

// New returns an inbox that hands r the events of tracked signature requests. They
// have RequestID and ExternalID from [Inbox.Track], and a UUID token in lower case.
// New does no I/O and starts no goroutine.
func New(client *sonarview.Client, store Store, r webhook.Receiver, opts *Options) *Inbox {
	if client == nil || store == nil || r == nil {
		panic("inbox: New needs a client, a Store and a Receiver")
	}
	profile := client.Options()
	b := &Inbox{client: client, receiver: r, opts: *cmp.Or(opts, new(Options)), nudge: make(chan struct{}, 1)}
	o := &b.opts
	option.Default(&o.Every, 24*time.Hour)
	option.Default(&o.Concurrency, 8)
	option.Default(&o.MaxHeldBytes, 256<<20)
	option.Default(&o.Verifier.Timeout, 30*time.Second)
	o.Every, o.Verifier.Timeout = min(o.Every, century), min(o.Verifier.Timeout, century)
	o.Logger = cmp.Or(o.Logger, o.Verifier.Logger)
	o.Verifier.Logger, o.Cache.Logger = cmp.Or(o.Verifier.Logger, o.Logger), cmp.Or(o.Cache.Logger, o.Logger)
	o.Verifier.OrganizationField = cmp.Or(o.Verifier.OrganizationField, profile.Fields.EventOrganization)
	if o.Now == nil {
		o.Now = time.Now
	}

	b.rules = newRules(&profile, o, r)
	b.rules.name = marks.Of(store).Name
	b.tables = &tables{ledger: marks.Of(store), now: b.now, timeout: min(max(o.Verifier.Timeout, 5*time.Second), time.Minute)}
	b.caller.Timeout, b.caller.Logger = o.Verifier.Timeout, o.Logger
	b.archiver.Timeout, b.archiver.Logger = min(profile.DownloadTimeout, century), o.Logger
	b.createdAt = b.now()
	b.listed.Store(new(organizations))
	b.secrets = webhook.NewSecretCache(b.fetchSecrets, &o.Cache)
	b.endpoint = intake.Open(webhook.NewVerifier(b.secrets, &o.Verifier), b.arrive)
	return b
}

// ServeHTTP receives one delivery. It answers as [webhook.Verifier.Handler] does.
func (b *Inbox) ServeHTTP(w http.ResponseWriter, r *http.Request) { b.endpoint.ServeHTTP(w, r) }

// Dispatch is ServeHTTP for hosts without net/http, such as AWS Lambda. There,
// call [Inbox.Check] from a scheduled function in place of [Inbox.Run].
func (b *Inbox) Dispatch(ctx context.Context, rawBody []byte, header string) webhook.Reply {
	status, headers := b.endpoint.Dispatch(ctx, rawBody, header)
	return webhook.Reply{StatusCode: status, Headers: headers}
}

func (b *Inbox) log() *slog.Logger { return option.Logger(b.opts.Logger) }

func (b *Inbox) now() moment { return b.opts.Now().UnixMicro() }

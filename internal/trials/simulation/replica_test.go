package simulation

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

var (
	errDead     = errors.New("the replica has died")
	errDatabase = errors.New("the connection to the database broke")
)

const auditorSlot = -1

// replica is one process of the service. Once it is dead, nothing that it does has any effect.
type replica struct {
	world *world
	name  string
	box   *inbox.Inbox
	db    *sql.DB
	skew  atomic.Int64 // how far its clock is ahead

	life    context.Context
	die     context.CancelFunc
	dead    bool
	fate    fate
	commits int // how many are left before its fate
}

// fate is what can happen at a commit, before or after that takes effect.
type fate struct {
	name         string
	before, dies bool
}

var fates = []fate{
	{"dies before a commit", true, true}, {"dies after a commit", false, true},
	{"has a commit refused", true, false}, {"loses the answer to a commit", false, false},
}

func (w *world) newReplica(slot int) *replica {
	r := &replica{world: w, name: fmt.Sprint("r", len(w.started))}
	r.life, r.die = context.WithCancel(context.Background())
	r.db, w.started = w.database.poolOf(r), append(w.started, r)

	logger := slog.New(slog.DiscardHandler)
	if *trace {
		logger = slog.New(slog.NewTextHandler(os.Stdout, nil)).With("replica", r.name)
	}
	// The client's own retries wait for a random time, which no seed decides.
	profile := &sonarview.Options{HTTPClient: &http.Client{Transport: r}, Organization: us, MaxAttempts: 1, Logger: logger}
	if w.ByToken {
		profile.Routes.StatusByToken = "/v1/tokens/{token}"
	}
	if w.APIGivesReason {
		profile.Fields.Status.SignerReason = "reason"
	}
	client, err := sonarview.NewClient(w.files, "an API key", profile)
	w.must(err)

	opts := &inbox.Options{SoleOrganization: w.Sole, Concurrency: w.Concurrency, Logger: logger}
	if slot != auditorSlot {
		r.skew.Store(int64(w.skews[slot]))
		opts.Now = func() time.Time {
			w.part()
			return time.Now().Add(time.Duration(r.skew.Load()))
		}
	}
	if w.Adopt {
		opts.Adopt = r.adopt
	}
	if w.Archive {
		opts.Archive = archive{r}
	}
	r.box = inbox.New(client, inbox.SQL(r.db, w.database.dialect, "loans"), r.router(), opts)
	return r
}

// anyReplica starts one in place of one that has died.
func (w *world) anyReplica() *replica {
	slot := w.random.IntN(w.Replicas)
	if r := w.replicas[slot]; r == nil || r.dead {
		w.replicas[slot] = w.newReplica(slot)
	}
	return w.replicas[slot]
}

func (r *replica) kill() {
	r.dead = true
	r.world.database.abandon(r)
	r.die()
}

func (r *replica) beforeStatement(ctx context.Context, query, label string) error {
	w := r.world
	if r == w.auditor {
		return ctx.Err()
	}
	if w.soon(labelOf(ctx, r.name+label)); r.dead {
		return errDead
	}
	if *trace {
		w.note(nil, "    %s%s: %.70s [%s]", r.name, labelOf(ctx, ""), strings.Join(strings.Fields(query), " "), label)
	}
	w.counts["database: statement"]++
	return ctx.Err()
}

// nextCommit returns the zero fate for a commit that goes well.
func (r *replica) nextCommit() (f fate) {
	if r.commits--; r.commits == 0 {
		return r.fate
	}
	if w := r.world; r != w.auditor && w.chance(w.shaky) {
		return pick(w, fates...)
	}
	return f
}

func (r *replica) meet(ctx context.Context, f fate) error {
	r.world.count("fault", "a replica "+f.name)
	r.world.note(nil, "%s %s, in call%s", r.name, f.name, labelOf(ctx, ""))
	callOf(ctx).troubled = true
	if f.dies {
		r.kill()
	}
	return errDatabase
}

// call is one use of a replica's API. It travels in the context.
type call struct {
	id       int
	name     string // the method's
	about    string // the rest of its description
	troubled bool   // a commit of its own failed, or seemed to
}

type callKey struct{}

func callOf(ctx context.Context) *call {
	if c, ok := ctx.Value(callKey{}).(*call); ok {
		return c
	}
	return new(call)
}

func labelOf(ctx context.Context, label string) string {
	return fmt.Sprint(label, " #", callOf(ctx).id)
}

// call starts one on some replica, and returns at once. then gets the result in its own
// turn. A replica that died has returned nothing, whatever its goroutine went on to do.
func (w *world) call(doc *document, name string, do func(context.Context, *inbox.Inbox) error, then func(*call, error)) {
	r := w.anyReplica()
	w.calls++
	w.busy++
	c := &call{id: w.calls}
	c.name, c.about, _ = strings.Cut(name, " ")
	w.note(doc, "#%d %s, on %s", c.id, name, r.name)
	ctx := context.WithValue(r.life, callKey{}, c)
	go func() {
		w.soon(labelOf(ctx, "start"))
		err := do(ctx, r.box)
		w.after(time.Duration(c.id) * time.Microsecond) // Calls that waited for one thing return together.
		switch {
		case r.dead:
			err, c.troubled = errDead, true
			w.count("call", c.name+" died")
		case err != nil:
			w.count("call", c.name+" failed")
		default:
			w.count("call", c.name+" succeeded")
		}
		if err != nil || doc != nil {
			text, _, _ := strings.Cut(strings.ReplaceAll(fmt.Sprint(err), w.files, ""), "\n") // A port or a stack differs from run to run.
			w.note(doc, "#%d returns %.150s", c.id, text)
		}
		if then != nil {
			then(c, err)
		}
		w.busy--
	}()
}

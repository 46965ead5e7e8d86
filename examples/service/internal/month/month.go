// Package month gives the demo its past: thirty days of invented orders, which end with
// one problem or more of each kind. It uses only the fake provider and the inbox's public
// API, with Options.Now as the clock. A real service needs nothing from here.
package month

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
)

const day = 24 * time.Hour

// Service is the parts of the service whose past is played.
type Service struct {
	Store    func() inbox.Store
	Receiver webhook.Router
	Options  inbox.Options
	AddOrder func(context.Context, *inbox.Inbox, inbox.Request) error
}

// Provider is the fake provider of the demo.
type Provider struct {
	*sonarviewtest.Server
	// Profile is the one that the service must use.
	Profile *sonarview.Options

	broken sync.Map // the numbers, as text, about which the API cannot answer
}

// NewProvider starts one. Close it when done.
func NewProvider() *Provider {
	p := &Provider{Profile: &sonarview.Options{Organization: "credito-azul"}}
	p.Server = sonarviewtest.NewServer(&sonarviewtest.Options{Profile: p.Profile, Wrap: func(api http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, broken := p.broken.Load(path.Base(r.URL.Path)); broken {
				http.Error(w, "upstream timed out", http.StatusBadGateway)
				return
			}
			api.ServeHTTP(w, r)
		})
	}})
	// Both keys are listed from the start, since the inbox's cache keeps to the real clock.
	p.Key("")
	p.SetScope(events.ScopeOrganization)
	p.Key("")
	return p
}

// player runs the service as it was, with a clock of its own and with causes of trouble.
type player struct {
	*Provider
	service Service
	box     *inbox.Inbox
	random  *rand.Rand
	now     atomic.Int64 // in Unix microseconds
	created int
	err     error

	endpoint atomic.Pointer[inbox.Inbox] // nil while the network loses every webhook
	troubles sync.Map                    // from a token to the kind of problem that it is to have
}

// Play returns when the month has reached the present, and every cause of trouble is gone.
func (p *Provider) Play(ctx context.Context, s Service) error {
	end := time.Now()
	m := &player{Provider: p, service: s, random: rand.New(rand.NewPCG(1, 1))}
	m.now.Store(end.Add(-30 * day).UnixMicro())
	m.box = m.newInbox(*p.Profile, 0, m.complete)
	if m.err != nil {
		return m.err
	}
	m.endpoint.Store(m.box)
	network := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if box := m.endpoint.Load(); box != nil {
			box.ServeHTTP(w, r)
		}
	}))
	defer network.Close()
	defer p.broken.Clear()
	p.SetEndpoint(network.URL)

	for left := 30; left > 0 && m.err == nil; left-- {
		m.passTo(end.Add(-time.Duration(left) * day))
		m.startTroubles(ctx, left)
		m.workday(ctx, left)
		m.must(ctx.Err())
	}
	m.lastHours(ctx, end)
	return m.err
}

func (m *player) must(errs ...error) { m.err = errors.Join(m.err, errors.Join(errs...)) }

func (m *player) clock() time.Time { return time.UnixMicro(m.now.Load()) }

func (m *player) passTo(t time.Time) {
	d := t.Sub(m.clock())
	m.now.Store(t.UnixMicro())
	m.Advance(d)
}

// pass lets some minutes go by, up to that many.
func (m *player) pass(minutes int) {
	m.passTo(m.clock().Add(time.Duration(60+m.random.IntN(60*minutes)) * time.Second))
}

// check leaves out the error, since the failures are meant, and the inbox keeps them.
func (m *player) check(ctx context.Context) { _, _ = m.box.Check(ctx) }

type completion = func(context.Context, *events.DocCompleted) error

// newInbox returns nil after an error. A zero timeout means the default.
func (m *player) newInbox(profile sonarview.Options, timeout time.Duration, complete completion) *inbox.Inbox {
	profile.MaxAttempts = 1 // The pauses between attempts would be real ones.
	client, err := sonarview.NewClient(m.URL, m.APIKey, &profile)
	if m.must(err); err != nil {
		return nil
	}
	opts := m.service.Options
	opts.Now, opts.Logger, opts.Verifier.Timeout = m.clock, slog.New(slog.DiscardHandler), timeout
	opts.Adopt, opts.Archive = m.adopt, fullDisk{opts.Archive, m}
	receiver := m.service.Receiver
	receiver.DocCompleted = complete
	return inbox.New(client, m.service.Store(), &receiver, &opts)
}

var people = []events.Person{
	{Name: "Inês Carvalho", Email: "ines@example.com"}, {Name: "João Batista", Email: "joao@example.com"},
	{Name: "Luíza Prado", Email: "luiza@example.com"}, {Name: "Caetano Nunes", Email: "caetano@example.com"},
	{Name: "Márcia Tanaka", Email: "marcia@example.com"}, {Name: "Otávio Araújo", Email: "otavio@example.com"},
}

// document creates one whose external id shows its number.
func (m *player) document() inbox.Request {
	m.created++
	first := m.random.IntN(len(people) - 1)
	r := m.Create(sonarviewtest.Document{ExternalID: fmt.Sprint("order-", m.created), Signers: people[first : first+1+m.random.IntN(2)]})
	return inbox.Request{ID: r.ID, Token: r.Token, ExternalID: r.ExternalID}
}

// order creates a document, and its order, which tracks it.
func (m *player) order(ctx context.Context) inbox.Request {
	r := m.document()
	m.must(m.service.AddOrder(ctx, m.box, r))
	return r
}

// orderByHand is order for a document that staff create on the provider's site.
func (m *player) orderByHand(ctx context.Context) inbox.Request {
	r := m.document()
	m.must(m.service.AddOrder(ctx, m.box, inbox.Request{ExternalID: r.ExternalID}))
	return r
}

// sign has the document opened and then completed.
func (m *player) sign(r inbox.Request) {
	m.pass(15)
	m.must(m.View(r.ID, 0))
	m.pass(15)
	m.must(m.Complete(r.ID))
}

// lose has the network lose the webhooks of some steps.
func (m *player) lose(steps func()) {
	defer m.endpoint.Store(m.endpoint.Swap(nil))
	steps()
}

// workday is a day's ordinary orders. Weekends are quiet.
func (m *player) workday(ctx context.Context, daysLeft int) {
	orders := 3 + m.random.IntN(4)
	if weekday := m.clock().Weekday(); weekday == time.Saturday || weekday == time.Sunday {
		orders = 1
	}
	for range orders {
		m.pass(20)
		switch luck := m.random.IntN(20); {
		case luck < 2:
			m.sign(m.orderByHand(ctx))
		case luck < 4:
			r := m.order(ctx)
			m.pass(30)
			m.must(m.Refuse(r.ID, 0, "O valor da parcela não é o combinado."))
			m.pass(30)
			m.must(m.Cancel(r.ID))
		case luck < 6 && daysLeft < 5:
			m.must(m.View(m.order(ctx).ID, 0))
		case luck == 6 && daysLeft > 2, daysLeft == 17:
			m.lose(func() { m.sign(m.order(ctx)) })
		default:
			m.sign(m.order(ctx))
		}
	}
	m.pass(1)
	m.check(ctx)
}

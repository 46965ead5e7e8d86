package month

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
)

// startTroubles begins them days before the end. By then the inbox waits hours between
// its tries, so a visitor has time to cure them first.
func (m *player) startTroubles(ctx context.Context, daysLeft int) {
	switch daysLeft {
	case 9:
		m.sign(m.troubled(inbox.ProblemReceiverStuck, m.order(ctx)))
		m.sign(m.troubled(inbox.ProblemCompletionSkipped, m.order(ctx)))
	case 8:
		m.sign(m.troubled(inbox.ProblemPDFFailed, m.order(ctx)))
		m.sign(m.troubled(inbox.ProblemPDFFailed, m.order(ctx)))
	case 7:
		for range 3 {
			m.sign(m.troubled(inbox.ProblemReceiverFailed, m.order(ctx)))
		}
	case 6:
		m.broken.Store(fmt.Sprint(m.order(ctx).ID), true)
		m.mistype(ctx, func(r *inbox.Request) { r.ID += 9000 })
		m.mistype(ctx, func(r *inbox.Request) { r.ID = 1 })
		m.mistype(ctx, func(r *inbox.Request) { r.ID = 0 })
	case 4:
		m.importOrders(ctx)
	case 3:
		m.sign(m.troubled(inbox.ProblemReceiverRefused, m.order(ctx)))
	case 2:
		// The account's key does not prove whose document this is, so it cannot be adopted.
		m.withAccountKey(func() { m.must(m.Complete(m.orderByHand(ctx).ID)) })
	case 1:
		// Someone sends a second document for an order whose first one is still open.
		second := m.Create(sonarviewtest.Document{ExternalID: m.order(ctx).ExternalID, Signers: people[:1]})
		m.created++
		m.must(m.Complete(second.ID))
	}
}

func (m *player) troubled(kind inbox.ProblemKind, r inbox.Request) inbox.Request {
	m.troubles.Store(r.Token, kind)
	return r
}

// mistype tracks a document with a wrong number.
func (m *player) mistype(ctx context.Context, spoil func(*inbox.Request)) {
	r := m.document()
	spoil(&r)
	m.must(m.service.AddOrder(ctx, m.box, r))
}

// importOrders tracks enough at once to count as an import. Two were signed before that.
func (m *player) importOrders(ctx context.Context) {
	list := make([]inbox.Request, 21)
	for i := range list {
		list[i] = m.orderByHand(ctx)
	}
	m.lose(func() { m.must(m.Complete(list[0].ID), m.Complete(list[1].ID)) })
	m.must(m.box.Track(ctx, list...))
	m.check(ctx)
	for _, r := range list[2:12] {
		m.sign(r)
	}
}

func (m *player) withAccountKey(send func()) {
	m.SetScope(events.ScopeAccount)
	defer m.SetScope(events.ScopeOrganization)
	send()
}

// lastHours are those of a replica with an outdated profile, whose receiver hangs.
func (m *player) lastHours(ctx context.Context, end time.Time) {
	release := make(chan struct{})
	defer close(release)
	hang := func(context.Context, *events.DocCompleted) error {
		<-release
		return errors.New("the demo has ended this run")
	}
	profile := *m.Profile
	profile.Fields.Status.Signers = "-"
	outdated, hanging := m.newInbox(profile, 0, m.complete), m.newInbox(*m.Profile, 100*time.Millisecond, hang)
	if m.err != nil {
		return
	}

	m.passTo(end.Add(-4 * time.Hour))
	m.sign(m.order(ctx))
	m.sign(m.troubled(inbox.ProblemAdoptFailed, m.orderByHand(ctx)))
	refused := m.order(ctx)
	m.check(ctx)
	m.endpoint.Store(outdated)
	m.withAccountKey(func() { m.must(m.Refuse(refused.ID, 0, "Meu sobrenome está errado no contrato.")) })

	// Someone from support tries again, while the causes are still there.
	m.passTo(end.Add(-time.Minute))
	ctx = inbox.WithActor(ctx, "plantão")
	_, err := m.box.Retry(ctx)
	m.must(err)
	_, _ = outdated.Check(ctx)
	for token, kind := range m.troubles.Range {
		if kind == inbox.ProblemReceiverStuck {
			_, _ = hanging.Sync(ctx, token.(string))
		}
	}
}

func (m *player) trouble(token string) inbox.ProblemKind {
	value, _ := m.troubles.Load(token)
	kind, _ := value.(inbox.ProblemKind)
	return kind
}

// complete is the service's own, but for the completions that are to fail.
func (m *player) complete(ctx context.Context, e *events.DocCompleted) error {
	switch m.trouble(e.Token) {
	case inbox.ProblemReceiverFailed, inbox.ProblemReceiverStuck:
		return errors.New("the billing system answered 503 Service Unavailable")
	case inbox.ProblemReceiverRefused:
		return fmt.Errorf("the order is filed under another branch: %w", events.ErrWrongOrganization)
	case inbox.ProblemCompletionSkipped:
		return webhook.ErrSkip
	}
	return m.service.Receiver.DocCompleted(ctx, e)
}

func (m *player) adopt(ctx context.Context, e events.Event) (*inbox.Request, error) {
	if m.trouble(e.Common().Token) == inbox.ProblemAdoptFailed {
		return nil, errors.New("looking up the order: the query timed out")
	}
	return m.service.Options.Adopt(ctx, e)
}

// fullDisk is the service's archive, but for the PDFs that are to fail.
type fullDisk struct {
	inbox.Archive
	player *player
}

func (d fullDisk) Put(ctx context.Context, name string, pdf io.ReadSeeker) error {
	if token, _, _ := strings.Cut(name, "_"); d.player.trouble(token) == inbox.ProblemPDFFailed {
		return errors.New("no space left on device")
	}
	return d.Archive.Put(ctx, name, pdf)
}

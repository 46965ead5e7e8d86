package chaos_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

const (
	sisterCompany = "org-sister"
	forgedReason  = "The sister company wrote this."
)

// sister is another company in our account. She knows our tokens, and holds the
// account's key and her own.
type sister struct {
	provider *sonarviewtest.Server
	network  *network
	link     string // serves a PDF that is none of ours

	accountKey, ownKey atomic.Pointer[webhook.Secret]
	forged, fetched    atomic.Int64
}

func newSister(t *testing.T, provider *sonarviewtest.Server, network *network) *sister {
	s := &sister{provider: provider, network: network}
	pdf := provider.PDF(provider.Create(sonarviewtest.Document{Organization: sisterCompany}).ID)
	s.link = testkit.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
		s.fetched.Add(1)
		_, _ = w.Write(pdf)
	})
	s.learnKeys()
	return s
}

// learnKeys leaves the provider signing with each organization's own key.
func (s *sister) learnKeys() {
	s.provider.SetScope(events.ScopeAccount)
	account := s.provider.Key(sisterCompany)
	s.provider.SetScope(events.ScopeOrganization)
	own := s.provider.Key(sisterCompany)
	s.accountKey.Store(&account)
	s.ownKey.Store(&own)
}

func (s *sister) meddle(target story) {
	if target.forged {
		s.forge(target, target.Token)
	}
	if target.kind == byHand && target.twin != nil {
		s.forge(target, target.twin.Token)
		s.forge(target, "made-up-for-"+target.ExternalID)
	}
}

// forge sends a completion, a cancellation and a refusal of one of our envelopes,
// before anything has happened to it. Some of them come true later.
//
// They carry the token that she chooses: the envelope's own or, to have something
// adopted under our external id, her twin's or one that she makes up.
func (s *sister) forge(target story, token string) {
	luck := dice("forgery", target.ExternalID, token == target.Token, target.twin != nil && token == target.twin.Token)
	disguises := []struct {
		key   *webhook.Secret
		scope events.Scope
		owner string
	}{
		{s.accountKey.Load(), events.ScopeAccount, target.Organization},
		{s.accountKey.Load(), events.ScopeOrganization, target.Organization},
		{s.accountKey.Load(), events.ScopeAccount, ""},
		{s.ownKey.Load(), events.ScopeOrganization, target.Organization},
		{s.ownKey.Load(), events.ScopeOrganization, sisterCompany},
		{s.ownKey.Load(), events.ScopeAccount, ""},
	}
	base := events.Base{Envelope: events.Envelope{Token: token, ExternalID: target.ExternalID}}
	for _, e := range []events.Event{
		&events.DocCompleted{Base: base, SignedFile: s.link},
		&events.DocCanceled{Base: base},
		&events.DocRefused{Base: base, Signer: target.Signers[luck.IntN(2)].Person(), Reason: forgedReason},
	} {
		as := disguises[luck.IntN(len(disguises))]
		e.Common().Origin = events.Origin{SignedScope: as.scope, ClaimedOrganization: as.owner}
		body := webhooktest.Payload(e)
		header := http.Header{}
		header.Set(webhook.SignatureHeader, webhooktest.Sign(*as.key, body))
		s.network.post(luck.IntN(len(s.network.replicas)), header, body)
		s.forged.Add(1)
	}
}

package webhooktest

import (
	"cmp"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/webhook/internal/wire"
)

// Token is the envelope token of a payload whose event has none.
const Token = "00000000-0000-4000-8000-000000000001"

// Payload returns e as the provider would send it, constant fields included.
// What e leaves empty is filled in to suit its type, so
// Payload(&events.DocCompleted{}) is a valid completion. An [events.Unknown]
// gives its Raw if it has one. e is not changed.
func Payload(e events.Event) []byte { return payload(e, events.Origin{}) }

// Event returns an empty event of type t, for [Payload] and [NewRequest].
func Event(t events.Type) events.Event {
	e, err := events.Parse((&wire.Payload{Type: t, Token: Token}).JSON())
	if err != nil {
		panic("webhooktest: " + err.Error())
	}
	if unknown, ok := e.(*events.Unknown); ok {
		unknown.Raw = nil
	}
	return e
}

func payload(e events.Event, origin events.Origin) []byte {
	p := wire.New(e)
	status, signerStatus := usualStatuses(p.Type)
	p.Type, p.Token = cmp.Or(p.Type, "doc_unknown"), cmp.Or(p.Token, Token)
	p.Status, p.Origin = cmp.Or(p.Status, status), cmp.Or(p.Origin, origin)
	if p.SignedFile != nil {
		*p.SignedFile = cmp.Or(*p.SignedFile, "https://files.example.invalid/signed.pdf")
	}
	if p.Reason != nil {
		*p.Reason = cmp.Or(*p.Reason, "The terms are not the ones agreed.")
	}
	fillSigners(p, signerStatus)
	return p.JSON()
}

func usualStatuses(t events.Type) (events.Status, events.SignerStatus) {
	switch t {
	case events.TypeDocViewed:
		return events.StatusInProgress, events.SignerViewed
	case events.TypeDocRefused:
		return events.StatusInProgress, events.SignerDeclined
	case events.TypeDocSigned, events.TypeDocCompleted:
		return events.StatusCompleted, events.SignerSigned
	case events.TypeDocCanceled:
		return events.StatusCanceled, events.SignerNotified
	case events.TypeDocExpired:
		return events.StatusExpired, events.SignerNotified
	}
	return events.StatusInProgress, events.SignerNotified
}

// fillSigners makes the signers and the actor agree where either is missing.
func fillSigners(p *wire.Payload, status events.SignerStatus) {
	who := events.Person{Name: "Test Signer", Email: "signer@example.com"}
	for i, s := range p.Signers {
		if s.Status == status || i == 0 {
			who = s.Person()
		}
		p.Signers[i].Status = cmp.Or(s.Status, status)
	}
	if p.Actor != nil {
		who = cmp.Or(p.Actor.Person, who)
		p.Actor.Person = who
	}
	if len(p.Signers) == 0 {
		p.Signers = []wire.Signer{{Signer: events.Signer{Name: who.Name, Email: who.Email, Status: status}}}
	}
}

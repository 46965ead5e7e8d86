package webhooktest

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/sonarview-go/sonarsign/events"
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
	e, err := events.Parse(marshal(events.Base{Type: t, Envelope: events.Envelope{Token: Token}}))
	if err != nil {
		panic("webhooktest: " + err.Error())
	}
	if unknown, ok := e.(*events.Unknown); ok {
		unknown.Raw = nil
	}
	return e
}

// wire is the payload that all events share. Its struct{} fields stand for
// constants that are always null.
type wire struct {
	Type             events.Type   `json:"event_type"`
	Token            string        `json:"token"`
	ExternalID       *string       `json:"external_id"`
	Status           events.Status `json:"status"`
	Signers          []wireSigner  `json:"signers"`
	Actor            *wireActor    `json:"signer_who_signed,omitempty"`
	Reason           string        `json:"rejected_reason,omitempty"`
	SignedFile       string        `json:"signed_file,omitempty"`
	NotificationType *struct{}     `json:"notification_type"`
	DaysToExpire     *struct{}     `json:"days_to_expire"`
	events.Origin
}

type wireSigner struct {
	events.Signer
	SignURL      string    `json:"sign_url"`
	PhoneCountry string    `json:"phone_country"`
	TimesViewed  int       `json:"times_viewed"`
	LastViewAt   *struct{} `json:"last_view_at"`
}

type wireActor struct {
	events.Person
	Status events.SignerStatus `json:"status"` // always "signed"
}

func payload(e events.Event, origin events.Origin) []byte {
	const link = "https://files.example.invalid/signed.pdf"
	var (
		w      wire
		actor  *events.Person
		signer = events.SignerNotified
	)
	switch e := e.(type) {
	case *events.DocViewed:
		w = wire{Type: events.TypeDocViewed, Status: events.StatusInProgress}
		actor, signer = &e.Signer, events.SignerViewed
	case *events.DocSigned:
		w = wire{Type: events.TypeDocSigned, Status: events.StatusCompleted, SignedFile: cmp.Or(e.SignedFile, link)}
		actor, signer = &e.Signer, events.SignerSigned
	case *events.DocRefused:
		w = wire{Type: events.TypeDocRefused, Status: events.StatusInProgress, Reason: cmp.Or(e.Reason, "The terms are not the ones agreed.")}
		actor, signer = &e.Signer, events.SignerDeclined
	case *events.DocCompleted:
		w = wire{Type: events.TypeDocCompleted, Status: events.StatusCompleted, SignedFile: cmp.Or(e.SignedFile, link)}
		signer = events.SignerSigned
	case *events.DocCanceled:
		w = wire{Type: events.TypeDocCanceled, Status: events.StatusCanceled}
	case *events.DocExpired:
		w = wire{Type: events.TypeDocExpired, Status: events.StatusExpired}
	case *events.Unknown:
		if len(e.Raw) > 0 {
			return e.Raw
		}
		w = wire{Type: cmp.Or(e.Type, "doc_unknown"), Status: events.StatusInProgress}
	default:
		panic(fmt.Sprintf("webhooktest: %T is not an event of package events", e))
	}

	base := e.Common()
	w.Token, w.Status, w.Origin = cmp.Or(base.Token, Token), cmp.Or(base.Status, w.Status), cmp.Or(base.Origin, origin)
	if base.ExternalID != "" {
		w.ExternalID = &base.ExternalID
	}
	w.fillSigners(base.Signers, actor, signer)
	return marshal(w)
}

// fillSigners makes the signers and the actor agree where either is missing.
func (w *wire) fillSigners(signers []events.Signer, actor *events.Person, status events.SignerStatus) {
	who := events.Person{Name: "Test Signer", Email: "signer@example.com"}
	for _, s := range signers {
		if s.Status == status || len(w.Signers) == 0 {
			who = s.Person()
		}
		s.Status = cmp.Or(s.Status, status)
		w.Signers = append(w.Signers, wireSigner{Signer: s})
	}
	if actor != nil {
		who = cmp.Or(*actor, who)
		w.Actor = &wireActor{Person: who, Status: events.SignerSigned}
	}
	if len(signers) == 0 {
		w.Signers = []wireSigner{{Signer: events.Signer{Name: who.Name, Email: who.Email, Status: status}}}
	}
}

func marshal[T wire | events.Base](v T) []byte {
	body, err := json.Marshal(v)
	if err != nil {
		panic("webhooktest: " + err.Error()) // Both types hold only text, numbers and nulls.
	}
	return body
}

// Package wire writes events as the provider's page on webhook events shows them.
package wire

import (
	"encoding/json"

	"github.com/sonarview-go/sonarsign/events"
)

// Payload is the body that all events share. Its *struct{} fields stand for
// constants that are always null.
type Payload struct {
	Type             events.Type   `json:"event_type"`
	Token            string        `json:"token"`
	ExternalID       *string       `json:"external_id"`
	Status           events.Status `json:"status"`
	Signers          []Signer      `json:"signers"`
	Actor            *Actor        `json:"signer_who_signed,omitempty"`
	Reason           *string       `json:"rejected_reason,omitempty"`
	SignedFile       *string       `json:"signed_file,omitempty"`
	NotificationType *struct{}     `json:"notification_type"`
	DaysToExpire     *struct{}     `json:"days_to_expire"`
	events.Origin

	raw []byte // of an unknown event, and written in place of the rest
}

// Signer is an entry of signers, with its constant fields.
type Signer struct {
	events.Signer
	SignURL      string    `json:"sign_url"`
	PhoneCountry string    `json:"phone_country"`
	TimesViewed  int       `json:"times_viewed"`
	LastViewAt   *struct{} `json:"last_view_at"`
}

// Actor is the signer who caused the event.
type Actor struct {
	events.Person
	Status events.SignerStatus `json:"status"` // always "signed"
}

// New returns e's payload, which has exactly the fields that e's type has.
// Changing the payload does not change e.
func New(e events.Event) *Payload {
	base := e.Common()
	p := &Payload{Type: base.Type, Token: base.Token, Status: base.Status, Origin: base.Origin, Signers: make([]Signer, len(base.Signers))}
	if base.ExternalID != "" {
		p.ExternalID = text(base.ExternalID)
	}
	for i, s := range base.Signers {
		p.Signers[i].Signer = s
	}

	switch e := e.(type) {
	case *events.DocViewed:
		p.Type, p.Actor = events.TypeDocViewed, actor(e.Signer)
	case *events.DocSigned:
		p.Type, p.Actor, p.SignedFile = events.TypeDocSigned, actor(e.Signer), text(e.SignedFile)
	case *events.DocRefused:
		p.Type, p.Actor, p.Reason = events.TypeDocRefused, actor(e.Who()), text(e.Reason)
	case *events.DocCompleted:
		p.Type, p.SignedFile = events.TypeDocCompleted, text(e.SignedFile)
	case *events.DocCanceled:
		p.Type = events.TypeDocCanceled
	case *events.DocExpired:
		p.Type = events.TypeDocExpired
	case *events.Unknown:
		p.raw = e.Raw
	}
	return p
}

// JSON returns the body. That of an unknown event is its Raw, if it has one.
func (p *Payload) JSON() []byte {
	if len(p.raw) > 0 {
		return p.raw
	}
	body, err := json.Marshal(p)
	if err != nil {
		panic(err) // A payload holds only text, numbers and nulls.
	}
	return body
}

func text(s string) *string { return &s }

func actor(p events.Person) *Actor { return &Actor{Person: p, Status: events.SignerSigned} }

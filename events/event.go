// Package events holds the payloads that Sonarview Sign sends, and what each
// one proves about its origin. It does no I/O.
//
// [Parse] decodes a body and checks no signature. To receive events, use
// package webhook, which verifies first.
//
// Struct tags carry the wire's names, so an event survives json.Marshal and
// Parse. Its proof does not: to queue an event with its proof, queue the
// webhook.Delivery.
package events

import (
	"encoding/json"
	"log/slog"
)

// Type names an event. The provider may add more; they arrive as [Unknown].
type Type string

// The documented event types.
const (
	TypeDocViewed    Type = "doc_viewed"
	TypeDocSigned    Type = "doc_signed"
	TypeDocRefused   Type = "doc_refused"
	TypeDocCompleted Type = "doc_completed"
	TypeDocCanceled  Type = "doc_canceled"
	TypeDocExpired   Type = "doc_expired"
)

// Types lists the documented event types.
func Types() []Type {
	return []Type{TypeDocViewed, TypeDocSigned, TypeDocRefused, TypeDocCompleted, TypeDocCanceled, TypeDocExpired}
}

// RequestID is the number of a signature request. No payload carries it, so
// store it when you create the signature request: Resend and Status need it.
type RequestID int64

// Event is a pointer to one of this package's event structs.
type Event interface {
	// Common returns the fields that all events share.
	Common() *Base
}

// Base holds the fields that all events share.
type Base struct {
	Type Type `json:"event_type"`
	Envelope
	Origin

	// RequestID is zero unless package inbox or reconcile has set it.
	RequestID RequestID `json:"-"`
	// Recovered marks an event that the daily check made from the API's
	// answer, rather than one that the provider delivered.
	Recovered bool `json:"-"`
	// Replayed marks an event that the inbox runs because someone asked for a
	// replay. The receiver has probably had it before.
	Replayed bool `json:"-"`
}

// Common implements [Event].
func (b *Base) Common() *Base { return b }

// LogValue keeps signers' data and the PDF link out of logs: it shows the
// type, token and status only.
func (b Base) LogValue() slog.Value {
	return slog.GroupValue(
		slog.String("type", string(b.Type)),
		slog.String("token", b.Token),
		slog.String("status", string(b.Status)),
	)
}

// DocViewed reports that a signer opened the document. Each opening sends
// one, so two real views can be identical.
type DocViewed struct {
	Base
	Signer Person `json:"signer_who_signed"`
}

// DocSigned reports the last signature only, beside [DocCompleted]. Both tell
// of the same completion, so act on DocCompleted alone.
type DocSigned struct {
	Base
	// Signer signed last. The provider may leave it blank.
	Signer Person `json:"signer_who_signed"`
	// SignedFile is as in [DocCompleted].
	SignedFile string `json:"signed_file"`
}

// DocRefused reports that a signer declined. The envelope's status does not
// change, so do not filter refusals with [Status.Advances].
type DocRefused struct {
	Base
	Signer Person `json:"signer_who_signed"`
	// Reason is the signer's own text. It is empty in a recovered refusal, unless the
	// profile says where the API gives it.
	Reason string `json:"rejected_reason"`
	// Ordinal numbers the refusals of signers who have the same name and e-mail
	// address, from 1. It is set only when Signers comes from the API. If it is 0,
	// this refusal is the last of theirs that Signers shows.
	Ordinal int `json:"-"`
}

// Who returns Signer or, if that is blank, the envelope's only declined signer.
func (e *DocRefused) Who() Person {
	if e.Signer.Identity() == "" {
		if declined := e.Declined(); len(declined) == 1 {
			return declined[0].Person()
		}
	}
	return e.Signer
}

// DocCompleted reports that everyone has signed and the PDF is ready.
type DocCompleted struct {
	Base
	// SignedFile links to the PDF for 24 hours from the first delivery, so a
	// retry or a resend can carry a dead link. Whoever holds a key chooses it:
	// fetch it with the API client's Download.
	SignedFile string `json:"signed_file"`
}

// DocCanceled reports that the envelope was canceled, alone or with its package.
type DocCanceled struct{ Base }

// DocExpired reports that the envelope's deadline passed. It can be an hour late.
type DocExpired struct{ Base }

// Unknown is an event of a type that this version does not know. Of its Base,
// only Type is sure to be set.
type Unknown struct {
	Base
	// Raw is the whole payload.
	Raw json.RawMessage `json:"-"`
}

// MarshalJSON writes Raw, so that no field is lost, or Base if Raw is empty.
func (u Unknown) MarshalJSON() ([]byte, error) {
	if len(u.Raw) == 0 {
		return json.Marshal(u.Base)
	}
	return u.Raw, nil
}

// UnmarshalJSON fills Base and Raw as [Parse] does.
func (u *Unknown) UnmarshalJSON(data []byte) error {
	d, err := decode(data, maxSigners, Source{})
	defer d.release()
	if err == nil {
		*u = *d.unknown(string(d.text))
	}
	return err
}

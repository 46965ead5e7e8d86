package events

import (
	"bytes"
	"errors"
	"fmt"
)

// ErrInvalidPayload means that a body is not an event. The errors that wrap it
// name the cause.
var ErrInvalidPayload = errors.New("events: invalid payload")

// maxSigners bounds what a body of empty signers can make us allocate. A
// mebibyte holds about 7,000 real ones.
const maxSigners = 10_000

// Parse decodes a payload into a pointer to one of this package's event
// structs. It checks no signature and keeps no reference to body. An event's
// strings share memory, so use strings.Clone on one that will long outlive it.
//
// A documented type needs event_type and token, and has at most 10,000
// signers. Any other needs event_type only and becomes an [Unknown]. Other
// fields may be null, absent, new or of an odd type; a number where text is
// expected keeps its digits. U+0000 and text that is not valid Unicode become
// U+FFFD, also in [Unknown.Raw], so that PostgreSQL can store them.
//
// Keys are case-sensitive, and the last of a repeated key wins. The owner is the
// exception: its key matches in any letter case, as it does in encoding/json,
// and an empty value does not replace an earlier one.
func Parse(body []byte) (Event, error) { return Source{}.Parse(body) }

// Parse is the package's [Parse] for a body from s. If the body names several
// owners, the event's ClaimedOrganization is one that contradicts the key.
func (s Source) Parse(body []byte) (Event, error) {
	d, err := decode(body, maxSigners, s)
	defer d.release()
	if err != nil {
		return nil, err
	}

	text := string(d.text)
	eventType := Type(d.eventType.in(text))
	var e Event
	switch eventType {
	case "":
		return nil, fmt.Errorf("%w: the body has no event_type", ErrInvalidPayload)
	case TypeDocViewed:
		e = &DocViewed{Signer: d.actor.person(text)}
	case TypeDocSigned:
		e = &DocSigned{Signer: d.actor.person(text), SignedFile: d.signedFile.in(text)}
	case TypeDocRefused:
		e = &DocRefused{Signer: d.actor.person(text), Reason: d.reason.in(text)}
	case TypeDocCompleted:
		e = &DocCompleted{SignedFile: d.signedFile.in(text)}
	case TypeDocCanceled:
		e = new(DocCanceled)
	case TypeDocExpired:
		e = new(DocExpired)
	default:
		return d.unknown(text), nil
	}

	if d.token.in(text) == "" {
		return nil, fmt.Errorf("%w: %s has no token", ErrInvalidPayload, eventType)
	}
	if d.tooManySigners {
		return nil, fmt.Errorf("%w: the body has more than %d signers", ErrInvalidPayload, maxSigners)
	}
	d.fill(e.Common(), text)
	return e, nil
}

// ParseOrigin returns what a body claims about its owner, even if [Parse]
// would refuse it. Of a body that is not valid JSON, it returns what stands
// before the fault.
func ParseOrigin(body []byte) Origin { return Source{}.ParseOrigin(body) }

// ParseOrigin is the package's [ParseOrigin] for a body from s.
func (s Source) ParseOrigin(body []byte) Origin {
	d, _ := decode(body, 0, s) // A laxer parser downstream would see the claims read so far.
	defer d.release()
	var b Base
	d.fill(&b, string(d.text))
	return b.Origin
}

func (d *decoder) unknown(text string) *Unknown {
	u := &Unknown{Raw: repairEscapes(bytes.TrimSpace(d.document))}
	d.fill(&u.Base, text)
	return u
}

func (d *decoder) fill(b *Base, text string) {
	b.Type, b.Status = Type(d.eventType.in(text)), Status(d.status.in(text))
	b.Token, b.ExternalID = d.token.in(text), d.externalID.in(text)
	b.SignedScope, b.ClaimedOrganization = d.source.scope(d.scope.in(text)), d.organization.in(text)
	b.KeyScope, b.KeyOrganization = d.source.KeyScope, d.source.KeyOrganization
	if !d.hasSigners {
		return
	}
	b.Signers = make([]Signer, len(d.signers))
	for i := range d.signers {
		from, to := &d.signers[i], &b.Signers[i]
		to.Name, to.Email = from.name.in(text), from.email.in(text)
		to.Phone, to.Status = from.phone.in(text), SignerStatus(from.status.in(text))
	}
}

func (s *signerSpans) person(text string) Person {
	return Person{Name: s.name.in(text), Email: s.email.in(text)}
}

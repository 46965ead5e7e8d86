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
// structs. It checks no signature and keeps no reference to body.
//
// A documented type needs event_type and token, and has at most 10,000
// signers. Any other needs event_type only and becomes an [Unknown]. Other
// fields may be null, absent, new or of an odd type; a number where text is
// expected keeps its digits. Text that is not valid Unicode becomes U+FFFD.
// Keys are case-sensitive, and the last of a repeated key wins.
func Parse(body []byte) (Event, error) {
	var p payload
	if err := p.decode(body, maxSigners); err != nil {
		return nil, err
	}

	var e Event
	switch p.Type {
	case "":
		return nil, fmt.Errorf("%w: no event_type", ErrInvalidPayload)
	case TypeDocViewed:
		e = &DocViewed{Base: p.Base, Signer: p.actor}
	case TypeDocSigned:
		e = &DocSigned{Base: p.Base, Signer: p.actor, SignedFile: p.signedFile}
	case TypeDocRefused:
		e = &DocRefused{Base: p.Base, Signer: p.actor, Reason: p.reason}
	case TypeDocCompleted:
		e = &DocCompleted{Base: p.Base, SignedFile: p.signedFile}
	case TypeDocCanceled:
		e = &DocCanceled{Base: p.Base}
	case TypeDocExpired:
		e = &DocExpired{Base: p.Base}
	default:
		return p.unknown(), nil
	}

	if p.Token == "" {
		return nil, fmt.Errorf("%w: %s has no token", ErrInvalidPayload, p.Type)
	}
	if p.tooManySigners {
		return nil, fmt.Errorf("%w: more than %d signers", ErrInvalidPayload, maxSigners)
	}
	return e, nil
}

// ParseOrigin returns what a body claims about its owner, even if [Parse]
// would refuse it. Of a body that is not valid JSON, it returns what stands
// before the fault.
func ParseOrigin(body []byte) Origin {
	var p payload
	_ = p.decode(body, 0) // A laxer parser downstream would see the claims read so far.
	return p.Origin
}

// payload holds every field of every event type, since event_type may come last.
type payload struct {
	Base
	actor          Person
	reason         string
	signedFile     string
	tooManySigners bool
	document       []byte // may point into the caller's body
}

func (p *payload) unknown() *Unknown {
	return &Unknown{Base: p.Base, Raw: bytes.Clone(bytes.TrimSpace(p.document))}
}

func (p *payload) decode(body []byte, signerLimit int) error {
	r := newReader(body)
	defer r.release()
	p.document = r.document

	if err := r.top(func(key []byte) error { return p.field(r, key, signerLimit) }); err != nil {
		return fmt.Errorf("%w: %w", ErrInvalidPayload, err)
	}
	return nil
}

func (p *payload) field(r *reader, key []byte, signerLimit int) error {
	switch string(key) {
	case "event_type":
		return readText(r, &p.Type)
	case "token":
		return readText(r, &p.Token)
	case "external_id":
		return readText(r, &p.ExternalID)
	case "status":
		return readText(r, &p.Status)
	case "signers":
		return p.readSigners(r, signerLimit)
	case "signer_who_signed":
		var s Signer
		err := readSigner(r, &s)
		p.actor = s.Person()
		return err
	case "rejected_reason":
		return readText(r, &p.reason)
	case "signed_file":
		return readText(r, &p.signedFile)
	case "signed_scope":
		return readText(r, &p.SignedScope)
	case "organization_id":
		return readText(r, &p.ClaimedOrganization)
	}
	return r.Skip()
}

func (p *payload) readSigners(r *reader, limit int) error {
	p.Signers, p.tooManySigners = nil, false
	isArray, err := r.array(func() error {
		if len(r.signers) == limit {
			p.tooManySigners = true
			return r.Skip()
		}
		r.signers = append(r.signers, Signer{})
		return readSigner(r, &r.signers[len(r.signers)-1])
	})
	if isArray && !p.tooManySigners {
		p.Signers = append([]Signer{}, r.signers...)
	}
	clear(r.signers)
	r.signers = r.signers[:0]
	return err
}

func readSigner(r *reader, s *Signer) error {
	return r.object(func(key []byte) error {
		switch string(key) {
		case "name":
			return readText(r, &s.Name)
		case "email":
			return readText(r, &s.Email)
		case "phone_number":
			return readText(r, &s.Phone)
		case "status":
			return readText(r, &s.Status)
		}
		return r.Skip()
	})
}

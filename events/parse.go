package events

import (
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
		e = &DocViewed{Base: p.Base, Signer: p.actor.Person()}
	case TypeDocSigned:
		e = &DocSigned{Base: p.Base, Signer: p.actor.Person(), SignedFile: p.signedFile}
	case TypeDocRefused:
		e = &DocRefused{Base: p.Base, Signer: p.actor.Person(), Reason: p.reason}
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

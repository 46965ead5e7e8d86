package events

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

// decoder reads a payload leniently: a value of the wrong type is skipped, not
// refused. It gathers all text in one buffer, so that an event's strings cost one
// allocation between them.
type decoder struct {
	jx.Decoder
	document             []byte // may point into the caller's body
	signerLimit          int
	source               Source
	ownerName, ownerRest string // the first name in the owner's path, and the others

	text    []byte
	signers []signerSpans
	fields
}

// fields holds those of every event type, since event_type may come last.
type fields struct {
	eventType, token, externalID, status span
	scope, organization                  span
	reason, signedFile                   span
	actor                                signerSpans
	hasSigners, tooManySigners           bool
	contradicted                         bool // organization is not the key's
}

type signerSpans struct{ name, email, phone, status span }

// span is a string's place in the decoder's text.
type span struct{ start, end int }

func (s span) in(text string) string { return text[s.start:s.end] }

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// decode returns a decoder, to be released, even with an error.
func decode(body []byte, signerLimit int, source Source) (*decoder, error) {
	d := decoders.Get().(*decoder)
	d.signerLimit, d.source = signerLimit, source
	d.ownerName, d.ownerRest, _ = strings.Cut(source.ownerPath(), ".")
	d.document = bytes.TrimPrefix(body, []byte("\uFEFF"))
	if !utf8.Valid(d.document) {
		d.document = bytes.ToValidUTF8(d.document, []byte("\uFFFD"))
	}

	err := d.read(d.document)
	if err == nil && needsRepair(d.text) {
		err = d.read(repairEscapes(d.document))
	}
	if err != nil {
		return d, fmt.Errorf("%w: %w", ErrInvalidPayload, err)
	}
	return d, nil
}

func (d *decoder) release() {
	d.document, d.source = nil, Source{}
	d.ResetBytes(nil)
	decoders.Put(d)
}

func (d *decoder) read(document []byte) error {
	d.ResetBytes(document)
	d.fields, d.text = fields{}, d.text[:0]
	if d.Next() != jx.Object {
		return errors.New("the body is not a JSON object")
	}
	if err := d.ObjBytes(d.readField); err != nil {
		// jx wraps once for each level of nesting, up to 10,000 times.
		for errors.Unwrap(err) != nil {
			err = errors.Unwrap(err)
		}
		return errors.New("the body is not valid JSON: " + err.Error())
	}
	if d.Skip() != io.EOF { //nolint:errorlint // A wrapped EOF is a second value, cut short.
		return errors.New("the body has more data after the JSON object")
	}
	return nil
}

func (d *decoder) readField(_ *jx.Decoder, key []byte) error {
	if d.ownerName != "" && strings.EqualFold(string(key), d.ownerName) {
		// Capture rewinds, as the path may lead through a field that is read below.
		if err := d.Capture(func(*jx.Decoder) error { return d.readOwner(d.ownerRest) }); err != nil {
			return err
		}
	}
	switch string(key) {
	case "event_type":
		return d.readText(&d.eventType)
	case "token":
		return d.readText(&d.token)
	case "external_id":
		return d.readText(&d.externalID)
	case "status":
		return d.readText(&d.status)
	case "signers":
		return d.readSigners()
	case "signer_who_signed":
		d.actor = signerSpans{}
		return d.readSigner(&d.actor)
	case "rejected_reason":
		return d.readText(&d.reason)
	case "signed_file":
		return d.readText(&d.signedFile)
	case "signed_scope":
		return d.readText(&d.scope)
	}
	return d.Skip()
}

func (d *decoder) readSigners() error {
	d.signers, d.tooManySigners = d.signers[:0], false
	if d.hasSigners = d.Next() == jx.Array; !d.hasSigners {
		return d.Skip()
	}
	return d.Arr(func(*jx.Decoder) error {
		if len(d.signers) == d.signerLimit {
			d.hasSigners, d.tooManySigners = false, true
			return d.Skip()
		}
		d.signers = append(d.signers, signerSpans{})
		return d.readSigner(&d.signers[len(d.signers)-1])
	})
}

func (d *decoder) readSigner(s *signerSpans) error {
	if d.Next() != jx.Object {
		return d.Skip()
	}
	return d.ObjBytes(func(_ *jx.Decoder, key []byte) error {
		switch string(key) {
		case "name":
			return d.readText(&s.name)
		case "email":
			return d.readText(&s.email)
		case "phone_number":
			return d.readText(&s.phone)
		case "status":
			return d.readText(&s.status)
		}
		return d.Skip()
	})
}

// readText reads a string, or a number's digits. Any other value reads as "".
func (d *decoder) readText(s *span) (err error) {
	s.start = len(d.text)
	switch d.Next() {
	case jx.String:
		d.text, err = d.StrAppend(d.text)
	case jx.Number:
		var digits jx.Raw
		digits, err = d.Raw()
		d.text = append(d.text, digits...)
	default:
		err = d.Skip()
	}
	s.end = len(d.text)
	return err
}

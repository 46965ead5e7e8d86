package events

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

// payload holds every field of every event type, since event_type may come last.
type payload struct {
	Base
	actor          Signer
	reason         string
	signedFile     string
	tooManySigners bool
	document       []byte // may point into the caller's body
}

func (p *payload) unknown() *Unknown {
	return &Unknown{Base: p.Base, Raw: bytes.Clone(bytes.TrimSpace(p.document))}
}

func (p *payload) decode(body []byte, signerLimit int) error {
	p.document = bytes.TrimPrefix(body, []byte("\uFEFF"))
	if !utf8.Valid(p.document) {
		p.document = bytes.ToValidUTF8(p.document, []byte("\uFFFD"))
	}
	garbled, err := p.read(p.document, signerLimit)
	if garbled && err == nil {
		_, err = p.read(replaceLoneSurrogates(p.document), signerLimit)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrInvalidPayload, err)
	}
	return nil
}

func (p *payload) read(document []byte, signerLimit int) (garbled bool, err error) {
	r := newReader(document)
	defer r.release()
	err = r.top(func(_ *jx.Decoder, key []byte) error {
		switch string(key) {
		case "event_type":
			return r.text((*string)(&p.Type))
		case "token":
			return r.text(&p.Token)
		case "external_id":
			return r.text(&p.ExternalID)
		case "status":
			return r.text((*string)(&p.Status))
		case "signers":
			return p.readSigners(r, signerLimit)
		case "signer_who_signed":
			p.actor = Signer{}
			return readSigner(r, &p.actor)
		case "rejected_reason":
			return r.text(&p.reason)
		case "signed_file":
			return r.text(&p.signedFile)
		case "signed_scope":
			return r.text((*string)(&p.SignedScope))
		case "organization_id":
			return r.text(&p.ClaimedOrganization)
		}
		return r.Skip()
	})
	return r.garbled(), err
}

func (p *payload) readSigners(r *reader, limit int) error {
	p.Signers, p.tooManySigners = nil, false
	if r.Next() != jx.Array {
		return r.Skip()
	}
	err := r.Arr(func(*jx.Decoder) error {
		if len(r.signers) == limit {
			p.tooManySigners = true
			return r.Skip()
		}
		r.signers = append(r.signers, Signer{})
		return readSigner(r, &r.signers[len(r.signers)-1])
	})
	if !p.tooManySigners {
		p.Signers = make([]Signer, len(r.signers))
		copy(p.Signers, r.signers)
	}
	clear(r.signers)
	r.signers = r.signers[:0]
	return err
}

func readSigner(r *reader, s *Signer) error {
	if r.Next() != jx.Object {
		return r.Skip()
	}
	return r.ObjBytes(func(_ *jx.Decoder, key []byte) error {
		switch string(key) {
		case "name":
			return r.text(&s.Name)
		case "email":
			return r.text(&s.Email)
		case "phone_number":
			return r.text(&s.Phone)
		case "status":
			return r.text((*string)(&s.Status))
		}
		return r.Skip()
	})
}

package events

import "strings"

// Envelope is a document and its signers, as they stood when the event was
// first sent. Retries and resends repeat that state, however old.
type Envelope struct {
	// Token is the envelope's public identifier.
	Token string `json:"token"`
	// ExternalID is your own identifier, if you gave one at creation.
	ExternalID string   `json:"external_id"`
	Status     Status   `json:"status"`
	Signers    []Signer `json:"signers"`
}

// Declined returns the signers who refused to sign.
func (e Envelope) Declined() []Signer {
	var declined []Signer
	for _, s := range e.Signers {
		if s.Status == SignerDeclined {
			declined = append(declined, s)
		}
	}
	return declined
}

// FindSigner returns the entry of Signers with p's [Person.Identity]. Among
// entries that share an e-mail address, it prefers the one with p's name.
func (e Envelope) FindSigner(p Person) (signer Signer, ok bool) {
	identity := p.Identity()
	if identity == "" {
		return Signer{}, false
	}
	for _, s := range e.Signers {
		if s.Person().Identity() != identity {
			continue
		}
		if normalize(s.Name) == normalize(p.Name) {
			return s, true
		}
		if !ok {
			signer, ok = s, true
		}
	}
	return signer, ok
}

// Signer is one of an envelope's signers.
type Signer struct {
	Name   string       `json:"name"`
	Email  string       `json:"email"`
	Phone  string       `json:"phone_number"`
	Status SignerStatus `json:"status"`
	// Reason is why the signer declined. Only the API's reply sets it, and only if
	// the profile has status.signer_reason.
	Reason string `json:"-"`
}

// Person returns the signer's name and e-mail address.
func (s Signer) Person() Person { return Person{Name: s.Name, Email: s.Email} }

// Person is the signer who caused an event. It has no status because the
// provider always writes "signed" there, even in a refusal; the true one is in
// the entry that [Envelope.FindSigner] returns.
type Person struct {
	Name  string `json:"name"`
	Email string `json:"email"`
}

// Identity is the e-mail address or, if there is none, the name, in lower case
// and with spaces folded. It is empty if both are. Two signers of one envelope
// can share it; dedupe.KeyOf tells their refusals apart.
func (p Person) Identity() string {
	if email := normalize(p.Email); email != "" {
		return email
	}
	return normalize(p.Name)
}

func normalize(s string) string {
	return strings.ToLower(strings.Join(strings.Fields(s), " "))
}

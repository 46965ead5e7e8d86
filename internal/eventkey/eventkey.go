// Package eventkey gives an event the identity that ledgers store. Users keep
// these values, so none of them may change.
package eventkey

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sonarview-go/sonarsign/events"
)

// Identity names one event of an envelope.
type Identity struct {
	// Event is the type and, for a refusal, a colon and a digest of the signer.
	Event string
	// Shared, if it is set, is another mark that also means "done". It is the key
	// of the e-mail address alone, under which a ledger may hold the first refusal
	// of several signers who share that address.
	Shared string
}

// Of returns the identity of e, in the envelope with that token.
func Of(token string, e events.Event) (id Identity, ok bool) {
	switch e := e.(type) {
	case *events.DocSigned:
		id.Event = string(events.TypeDocSigned)
	case *events.DocCompleted:
		id.Event = string(events.TypeDocCompleted)
	case *events.DocCanceled:
		id.Event = string(events.TypeDocCanceled)
	case *events.DocExpired:
		id.Event = string(events.TypeDocExpired)
	case *events.DocRefused:
		id = ofRefusal(token, e)
	}
	return id, id.Event != ""
}

func ofRefusal(token string, e *events.DocRefused) Identity {
	peers := PeersOf(e.Who(), e.Signers)
	identity, ordinal := peers.Who.Identity(), Ordinal(e)
	if identity == "" && peers.Declined == 0 {
		return Identity{}
	}

	// The token salts the digest, so it links no signer across envelopes.
	event := func(signer string) string { return string(events.TypeDocRefused) + ":" + Digest(token, signer) }
	allTwins := peers.Twins == peers.Sharing
	if allTwins && ordinal == 1 {
		return Identity{Event: event(identity)}
	}
	id := Identity{Event: event(fmt.Sprintf("%s\t%s\t%d", identity, name(peers.Who), ordinal))} // No part holds a tab.
	if !allTwins && (e.Recovered || peers.Declined <= 1) {
		id.Shared = event(identity)
	}
	return id
}

// Digest returns 32 hex digits that stand for a detail of an envelope.
func Digest(token, detail string) string {
	sum := sha256.Sum256([]byte(token + "\n" + detail)) // No detail holds a line break.
	return hex.EncodeToString(sum[:16])
}

// Envelope stands for a token in our tables. Its size is fixed whatever the
// sender wrote, and without the token nobody can test guesses at a signer.
func Envelope(token string) []byte {
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}

var uuid = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)

// IsUUID reports whether token is a UUID, whose letter case means nothing.
func IsUUID(token string) bool { return uuid.MatchString(token) }

// Canonical returns a UUID in lower case, and any other token as it is.
func Canonical(token string) string {
	if lower := strings.ToLower(token); lower != token && IsUUID(token) {
		return lower
	}
	return token
}

// Spellings returns the tokens under which an envelope's marks may be stored. The
// first is the canonical one. A UUID may also be there in capitals, or as it is given.
func Spellings(token string) []string {
	if !IsUUID(token) {
		return []string{token}
	}
	spellings := []string{strings.ToLower(token)}
	for _, other := range []string{strings.ToUpper(token), token} {
		if !slices.Contains(spellings, other) {
			spellings = append(spellings, other)
		}
	}
	return spellings
}

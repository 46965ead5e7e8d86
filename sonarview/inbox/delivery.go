package inbox

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/eventkey"
)

// delivery is one piece of evidence: a body whose signature held.
type delivery struct {
	origin
	signature string
	digest    []byte
	name      string // of the event that it is filed under

	token, externalID string       // as the body states them
	event             events.Event // nil if refusal is set
	refusal           error        // why the body holds no event

	stored   bool // it has a row, which counts this arrival
	standing Standing
	outcome  Outcome
}

// newDelivery takes what the verifier made of a body.
func newDelivery(o origin, signature string, e events.Event, refusal error) *delivery {
	d := &delivery{origin: o, signature: signature}
	digest := sha256.New()
	digest.Write([]byte(strconv.Quote(d.KeyID)))
	digest.Write(d.Body)
	d.digest = digest.Sum(nil)
	d.read(e, refusal)
	if e != nil {
		d.name = markName(e)
	}
	if signed, ok := e.(*events.DocSigned); ok && signed.Status == events.StatusCompleted {
		d.name = completedName
	}
	if d.name == "" {
		d.name = unmarkedPrefix + hex.EncodeToString(d.digest)
	}
	return d
}

func (d *delivery) read(e events.Event, refusal error) {
	if d.event, d.refusal = e, refusal; refusal != nil {
		d.token, d.externalID = claims(d.Body)
		return
	}
	base := e.Common()
	base.Token = eventkey.Canonical(base.Token)
	d.token, d.externalID = base.Token, base.ExternalID
}

func (d *delivery) size() int64 { return int64(len(d.Body) + len(d.signature) + rowBytes) }

// waiting reports whether the stored row says that something may still become of it.
func (d *delivery) waiting() bool {
	return d.outcome == OutcomeUntracked || d.outcome == OutcomeHeld || d.outcome == OutcomeFailed
}

// These find the ids in a body that does not decode, so that Find and Erase reach it.
var (
	tokenField      = regexp.MustCompile(`"token"\s*:\s*"([^"\\]+)"`)
	externalIDField = regexp.MustCompile(`"external_id"\s*:\s*"([^"\\]+)"`)
)

// claims returns the ids that any body states.
func claims(body []byte) (token, externalID string) {
	if e, err := events.Parse(body); err == nil {
		return eventkey.Canonical(e.Common().Token), e.Common().ExternalID
	}
	if found := tokenField.FindSubmatch(body); found != nil {
		token = eventkey.Canonical(string(found[1]))
	}
	if found := externalIDField.FindSubmatch(body); found != nil {
		externalID = string(found[1])
	}
	return token, externalID
}

// claimText is an external id as the tables hold it.
func claimText(externalID string) string { return storable(trim(externalID), maxText) }

// An event's name is that of its mark. An event that has no mark, such as a view, is
// named after its delivery.
const (
	signedName     = string(events.TypeDocSigned)
	completedName  = string(events.TypeDocCompleted)
	unmarkedPrefix = "unmarked:"
)

func isUnmarked(name string) bool { return strings.HasPrefix(name, unmarkedPrefix) }

func isEnding(kind events.Type) bool {
	return kind == events.TypeDocCompleted || kind == events.TypeDocCanceled || kind == events.TypeDocExpired
}

// markName returns "" if e has no identity.
func markName(e events.Event) string {
	id, _ := eventkey.Of(e.Common().Token, e)
	return id.Event
}

// typeOf returns "" for a name that is no mark's.
func typeOf(name string) events.Type {
	if kind, _, _ := strings.Cut(name, ":"); strings.HasPrefix(kind, "doc_") {
		return events.Type(kind)
	}
	return ""
}

// eventList is the names of some of an envelope's events, with spaces between.
type eventList string

func (l eventList) has(name string) bool {
	return l != "" && slices.Contains(strings.Fields(string(l)), name)
}

// hasCompletion takes a doc_signed for the completion that it reports.
func (l eventList) hasCompletion() bool { return l.has(completedName) || l.has(signedName) }

func (l eventList) hasEnding() bool {
	return l.hasCompletion() || l.has(string(events.TypeDocCanceled)) || l.has(string(events.TypeDocExpired))
}

func (l eventList) ofType(t events.Type) []string {
	return slices.DeleteFunc(strings.Fields(string(l)), func(name string) bool { return typeOf(name) != t })
}

// marked reports whether l, an envelope's marks, says that e is done.
func (l eventList) marked(e events.Event) bool {
	return l != "" && slices.ContainsFunc(eventkey.Spellings(e.Common().Token), func(token string) bool {
		id, _ := eventkey.Of(token, e)
		return l.has(id.Event) || l.has(id.Shared)
	})
}

package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sonarview-go/sonarsign/events"
)

// statuses judges the status replies, one for each row of its table.
type statuses struct {
	*checker
	*table
	// event is the resent delivery of the first row, if a listed key signed it.
	event *events.Base
	// anchor is a field that is known to be the signature request's own, and so
	// shows which object of the reply is the signature request.
	anchor *field
}

func (c *checker) judgeStatuses() {
	if len(c.samples) == 0 {
		return
	}
	var replies []any
	for _, s := range c.samples {
		replies = append(replies, s.json)
	}
	c.show(status, replies...)
	c.show(numbers, replies...)
	s := &statuses{checker: c, table: newTable(replies...)}
	if d := c.delivery; d != nil && c.keys.signer >= 0 {
		s.event = d.event
	}

	s.judgeNumber()
	s.judgeToken()
	s.judgeState()
	s.judgeOwner()
	s.judgeExternalID()
	s.judgeSigners()
	c.note(status, holds, "")
	for _, sample := range c.samples {
		if c.findings[numbers].verdict < fails {
			c.confirm(status, sample.answer)
		}
	}
}

// moved is certain of a field that has the assumed name, inside the object that
// is the signature request. It is as sure as the default, but for a wrapper.
func (s *statuses) moved(key string) func([]*field) *field {
	return theOne(func(f *field) bool { return s.atHome(f) && f.named(s.defaults[key]) })
}

func (s *statuses) atHome(f *field) bool { return s.anchor != nil && f.parent() == s.anchor.parent() }

// matches tests a field against the value that is known for some rows. known
// is false if no row has one.
func (s *statuses) matches(want func(row int) string) (test func(*field) bool, known bool) {
	for row := range s.rows {
		known = known || want(row) != ""
	}
	return func(f *field) bool {
		for row := range s.rows {
			if want(row) != "" && !strings.EqualFold(f.text(row), want(row)) {
				return false
			}
		}
		return known
	}, known
}

func (s *statuses) judgeNumber() {
	number := func(row int) string { return strings.TrimPrefix(fmt.Sprint(s.samples[row].ID), "0") }
	isAsked, known := s.matches(number)
	could := func(f *field) bool { return isAsked(f) || !known && f.all(isNumber) }
	s.anchor, _ = s.settle(numbers, s.table, question{
		key: "status.id", meaning: "the number of the signature request",
		without: "Without it, the SDK cannot tell that a reply is about the right number, nor learn a number from a token.",
		fits:    could, could: could,
		certain: alone(func(f *field) bool { return known && (distinctive(f.text(0)) || f.varies() || f.named("id")) }),
	})
	if s.anchor != nil && known {
		s.note(numbers, holds, "The status has the number that the routes take.")
	}
}

func (s *statuses) judgeToken() {
	isAsked, known := s.matches(func(row int) string {
		if row == 0 && s.event != nil {
			return s.event.Token
		}
		return s.samples[row].Token
	})
	inSecrets := func(f *field) bool {
		return slices.ContainsFunc(s.keys.fields, func(other *field) bool { return other.has(f.text(0)) })
	}
	token, _ := s.settle(status, s.table, question{
		key: "status.token", meaning: "the token that deliveries carry",
		fits:   func(f *field) bool { return f.filled() && f.unique() && (isAsked(f) || !known) },
		could:  func(f *field) bool { return isAsked(f) || !known && f.unique() && f.all(isID) && !f.all(isNumber) },
		likely: shaped(isUUID),
		certain: firstOf(theOne(isAsked), s.moved("status.token"), func(candidates []*field) *field {
			return alone(func(f *field) bool { return s.atHome(f) && !inSecrets(f) })(keep(candidates, shaped(isUUID)))
		}),
	})
	s.anchor = cmp.Or(token, s.anchor)
}

func (s *statuses) judgeState() {
	known := s.knows(statusWords)
	// Many APIs wrap each reply as {"status": "success", "data": ...}.
	ofTheCall := func(f *field) bool {
		return !known(f) && (f.all(isResult) || !s.atHome(f) && s.moved("status.status")(s.fields) != nil && f.path == s.defaults["status.status"])
	}
	state, _ := s.settle(status, s.table, question{
		key: "status.status", meaning: "the status of the signature request",
		fits:    func(f *field) bool { return f.filled() && !ofTheCall(f) },
		could:   shaped(isWord),
		likely:  known,
		certain: firstOf(s.moved("status.status"), alone(known)),
	})
	if state == nil {
		return
	}
	s.judgeWords(status, statusWords, state.texts()...)
	if word := events.Status(s.translate(statusWords, state.text(0))); word != "" {
		s.unfinished = word != events.StatusCompleted
		s.note(status, holds, "The signature request is %s. Only the status words that these signature requests have were tried.", word)
	}
}

func isResult(word string) bool {
	return slices.Contains([]string{"ok", "success", "sucesso", "200"}, strings.ToLower(word))
}

func (s *statuses) judgeOwner() {
	// The profile says that these are organizations. A value that two replies
	// merely share could be the account's id.
	owners := append(s.keys.at(s.current["secrets.organization"]).texts(), s.current["organization"])
	isOwner := shaped(func(text string) bool { return distinctive(text) && slices.Contains(owners, text) })
	s.statusOwner, _ = s.settle(status, s.table, question{
		key: "status.organization", meaning: "the organization that owns the signature request", without: "Without it, recovered events have no proven origin.",
		fits:  (*field).filled,
		could: shaped(isID),
		likely: func(f *field) bool {
			return isOwner(f) || slices.ContainsFunc(s.keys.fields, func(other *field) bool { return other.has(f.text(0)) })
		},
		certain: firstOf(s.moved("status.organization"), theOne(isOwner)),
	})
	if owner := s.statusOwner.text(0); owner != "" && s.current["organization"] != "" && owner != s.current["organization"] {
		s.note(status, fails, "The signature request's owner is not the profile's organization. Check organization and status.organization.")
	}
}

func (s *statuses) judgeExternalID() {
	isDelivered, known := s.matches(func(row int) string {
		if row == 0 && s.event != nil {
			return s.event.ExternalID
		}
		return ""
	})
	s.settle(status, s.table, question{
		key: "status.external_id", meaning: "your own id for the signature request",
		without: "Without it, recovered events have no external id. Some APIs leave it out when it is null, so try a signature request that has one.",
		fits:    func(f *field) bool { return f.scalar() && (isDelivered(f) || !known) },
		could:   func(f *field) bool { return isDelivered(f) || !known && (f.all(isPlain) || f.scalar() && !f.filled()) },
		likely:  func(f *field) bool { return f.varies() },
		certain: firstOf(s.moved("status.external_id"), theOne(func(f *field) bool { return isDelivered(f) && distinctive(f.text(0)) })),
	})
}

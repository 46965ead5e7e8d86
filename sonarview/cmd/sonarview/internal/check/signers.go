package check

import (
	"slices"

	"github.com/sonarview-go/sonarsign/events"
)

func (s *statuses) judgeSigners() {
	hasNames := s.delivered(func(signer events.Signer) string { return signer.Name })
	hasEmails := s.delivered(func(signer events.Signer) string { return signer.Email })
	hasSigned := func(f *field) bool {
		return slices.ContainsFunc(f.texts(), func(word string) bool { return s.translate(signerWords, word) == string(events.SignerSigned) })
	}
	inside := func(list *field, test func(*field) bool) bool { return slices.ContainsFunc(items(list).fields, test) }

	signers := s.settleList(status, s.table, question{
		key: "status.signers", meaning: "the list of signers", without: "Without it, refusals and views can be neither confirmed nor recovered.",
		fits: (*field).list, could: (*field).list,
		likely: func(f *field) bool { return inside(f, hasEmails) || inside(f, hasSigned) },
		// Observers and entries of a history have e-mail addresses too.
		certain: firstOf(s.moved("status.signers"), alone(func(f *field) bool {
			return inside(f, hasEmails) || inside(f, shaped(isEmail)) && inside(f, hasSigned)
		})),
	})
	if signers.rows == 0 {
		return
	}

	s.settle(status, signers, question{
		key: "status.signer_email", meaning: "a signer's e-mail address", without: "Without it, a refusal could be applied twice.",
		fits:    func(f *field) bool { return f.all(isEmail) || f.scalar() && !f.filled() },
		could:   shaped(isEmail),
		certain: firstOf(theOne(hasEmails), alone(func(f *field) bool { return len(f.texts()) > 1 || signers.rows == 1 })),
	})
	state, _ := s.settle(status, signers, question{
		key: "status.signer_status", meaning: "a signer's status",
		fits: (*field).filled, could: shaped(isWord),
		likely:  s.knows(signerWords),
		certain: theOne(func(f *field) bool { return s.knows(signerWords)(f) && hasSigned(f) }),
	})
	s.settle(status, signers, question{
		key: "status.signer_name", meaning: "a signer's name", without: "Without it, recovered events have no names of signers.",
		fits: (*field).scalar, could: shaped(func(text string) bool { return isPlain(text) && !isNumber(text) }),
		likely:  (*field).unique,
		certain: theOne(hasNames),
	})
	if s.current["status.signer_reason"] != none {
		s.settle(status, signers, question{
			key: "status.signer_reason", meaning: "the reason for a refusal", without: "Without it, recovered refusals have no reason.",
			mild: true, // None of these signers may have refused.
			fits: (*field).filled, could: (*field).filled,
		})
	}
	if !signers.unsure {
		s.judgeWords(status, signerWords, state.texts()...)
	}
}

// delivered tests whether a field holds a detail of each signer in the delivery.
func (s *statuses) delivered(detail func(events.Signer) string) func(*field) bool {
	return func(f *field) bool {
		return s.event != nil && len(s.event.Signers) > 0 &&
			!slices.ContainsFunc(s.event.Signers, func(signer events.Signer) bool { return !f.has(detail(signer)) })
	}
}

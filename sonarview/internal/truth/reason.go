package truth

import (
	"slices"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/eventkey"
)

// Reason returns the reason that the API gives for the refusal, or "" if it gives
// none or e.Signers did not come from it.
//
// The API does not say which of several twins refused first. So if it gives
// e.Reason for any of them, that is the answer. Otherwise their order in the list
// stands for the order of their refusals.
func Reason(e *events.DocRefused) string {
	var reasons []string
	peers := eventkey.PeersOf(e.Who(), e.Signers)
	for _, s := range e.Declined() {
		if peers.IsTwin(s.Person()) {
			reasons = append(reasons, s.Reason)
		}
	}
	switch ordinal := eventkey.Ordinal(e); {
	case ordinal > len(reasons):
		return ""
	case e.Reason != "" && slices.Contains(reasons, e.Reason):
		return e.Reason
	default:
		return reasons[ordinal-1]
	}
}

package eventkey

import "github.com/sonarview-go/sonarsign/events"

// Peers describes the signers of an envelope who look like one person.
type Peers struct {
	// Who is the person as the list of signers spells them.
	Who events.Person
	// Sharing counts the signers with Who's identity, and Declined those of them
	// who refused.
	Sharing, Declined int
	// Twins counts the signers who have Who's name as well, and DeclinedTwins
	// those of them who refused. Nothing in a payload tells twins apart.
	Twins, DeclinedTwins int
}

// PeersOf finds the signer who refused as who: the one with that identity and
// name, or else the first with that identity who declined.
func PeersOf(who events.Person, signers []events.Signer) Peers {
	p := Peers{Who: who}
	identity, stated, named := who.Identity(), name(who), false
	var sharing []events.Signer
	for _, s := range signers {
		if s.Person().Identity() != identity {
			continue
		}
		sharing = append(sharing, s)
		declined := s.Status == events.SignerDeclined
		if same := name(s.Person()) == stated; !named && (same || declined && p.Declined == 0) {
			p.Who, named = s.Person(), same
		}
		if declined {
			p.Declined++
		}
	}

	p.Sharing = len(sharing)
	for _, s := range sharing {
		if p.Sharing == 1 || p.IsTwin(s.Person()) {
			p.Twins++
			if s.Status == events.SignerDeclined {
				p.DeclinedTwins++
			}
		}
	}
	return p
}

// IsTwin reports whether other has the identity and the name of p.Who.
func (p Peers) IsTwin(other events.Person) bool {
	return other.Identity() == p.Who.Identity() && name(other) == name(p.Who)
}

// Ordinal says which refusal among twins e is, from 1. A payload shows the
// envelope as it stood, so its own refusal is the last one that it lists.
func Ordinal(e *events.DocRefused) int {
	if e.Ordinal > 0 {
		return e.Ordinal
	}
	return max(PeersOf(e.Who(), e.Signers).DeclinedTwins, 1)
}

func name(p events.Person) string { return events.Person{Name: p.Name}.Identity() }

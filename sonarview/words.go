package sonarview

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview/internal/profiletext"
)

// vocabulary is [Words], checked and in lower case.
type vocabulary struct {
	scopes         dictionary[events.Scope]
	statuses       dictionary[events.Status]
	signerStatuses dictionary[events.SignerStatus]
}

type dictionary[W ~string] map[string]W

// translate returns our word for theirs or, if there is none, theirs in lower case.
func (d dictionary[W]) translate(theirs string) W {
	theirs = profiletext.FoldWord(theirs)
	if ours, ok := d[theirs]; ok {
		return ours
	}
	return W(theirs)
}

func (w Words) clone() Words {
	return Words{cloneWords(w.Scopes), cloneWords(w.Statuses), cloneWords(w.SignerStatuses)}
}

// cloneWords keeps the provider's spelling, and puts our words in lower case.
func cloneWords[W ~string](words map[string]W) map[string]W {
	words = maps.Clone(words)
	for theirs, ours := range words {
		words[theirs] = W(profiletext.FoldWord(string(ours)))
	}
	return words
}

func (w Words) vocabulary() (vocabulary, error) {
	scopes, scopesErr := newDictionary("words.scopes", w.Scopes, events.ScopeAccount, events.ScopeOrganization)
	statuses, statusesErr := newDictionary("words.statuses", w.Statuses,
		events.StatusDraft, events.StatusSent, events.StatusInProgress, events.StatusCompleted, events.StatusCanceled, events.StatusExpired)
	signers, signersErr := newDictionary("words.signer_statuses", w.SignerStatuses,
		events.SignerPending, events.SignerNotified, events.SignerViewed, events.SignerSigned, events.SignerDeclined)
	return vocabulary{scopes, statuses, signers}, errors.Join(scopesErr, statusesErr, signersErr)
}

func newDictionary[W ~string](key string, words map[string]W, known ...W) (dictionary[W], error) {
	d := dictionary[W]{}
	var faults []error
	for _, spelled := range slices.Sorted(maps.Keys(words)) {
		theirs, ours := profiletext.FoldWord(spelled), words[spelled]
		var fault error
		switch earlier, repeated := d[theirs]; {
		case theirs == "":
			fault = errors.New("maps an empty word; remove that entry")
		case strings.EqualFold(string(ours), profiletext.Placeholder):
			fault = fmt.Errorf("is still %q; it must be one of %q", profiletext.Placeholder, known)
		case !slices.Contains(known, ours):
			fault = fmt.Errorf("must be one of %q", known)
		case slices.Contains(known, W(theirs)) && W(theirs) != ours:
			fault = errors.New("is one of this SDK's own words, which cannot be given another meaning")
		case repeated && earlier != ours:
			fault = errors.New("is also there in another letter case, with another meaning; keep only one")
		default:
			d[theirs] = ours
			continue
		}
		faults = append(faults, keyError(key+"."+spelled, fault))
	}
	return d, errors.Join(faults...)
}

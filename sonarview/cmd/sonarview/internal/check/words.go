package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview/internal/profiletext"
)

// vocabulary is one part of the profile's "words".
type vocabulary struct {
	key     string
	subject string
	ours    []option
}

var (
	scopeWords = vocabulary{"words.scopes", "scope", []option{
		{string(events.ScopeAccount), "All the organizations of the account share the key."},
		{string(events.ScopeOrganization), "One organization alone holds the key. A wrong choice here gives false proofs."},
	}}
	statusWords = vocabulary{"words.statuses", "status of a signature request", []option{
		{string(events.StatusDraft), "It has not been sent."},
		{string(events.StatusSent), "It has been sent to the signers."},
		{string(events.StatusInProgress), "The signers are working on it."},
		{string(events.StatusCompleted), "Everyone has signed."},
		{string(events.StatusCanceled), "It was canceled."},
		{string(events.StatusExpired), "Its deadline has passed."},
	}}
	signerWords = vocabulary{"words.signer_statuses", "status of a signer", []option{
		{string(events.SignerPending), "The signer has not been told yet."},
		{string(events.SignerNotified), "The signer has been told."},
		{string(events.SignerViewed), "The signer has opened the document."},
		{string(events.SignerSigned), "The signer has signed."},
		{string(events.SignerDeclined), "The signer has refused to sign."},
	}}
)

// translate returns our word for the provider's, or "" if the profile has none.
func (c *checker) translate(v vocabulary, word string) string {
	if slices.ContainsFunc(v.ours, func(o option) bool { return o.value == profiletext.FoldWord(word) }) {
		return profiletext.FoldWord(word)
	}
	return c.current[v.keyOf(word)]
}

func (v vocabulary) keyOf(word string) string { return v.key + "." + profiletext.FoldWord(word) }

// knows tests whether each value of a field has a translation.
func (c *checker) knows(v vocabulary) func(*field) bool {
	return shaped(func(word string) bool { return c.translate(v, word) != "" })
}

// judgeWords asks what each unknown word means. A report keeps private
// values out, so it shows none that is not shaped like a word.
func (c *checker) judgeWords(row assumption, v vocabulary, words ...string) {
	const maxWords = 20
	for _, word := range words[:min(len(words), maxWords)] {
		c.seenWords = append(c.seenWords, v.keyOf(word))
		switch {
		case c.translate(v, word) != "":
		case !isWord(word):
			c.note(row, fails, "The %s is not a word, so the profile may name the wrong field. If the field is right, add its value to %s.", v.subject, v.key)
		default:
			c.note(row, fails, "The %s is %q, and %s does not say what that means.", v.subject, word, v.key)
			c.offer(choice{key: v.keyOf(word), ask: fmt.Sprintf("What does %q mean, as the %s?", word, v.subject), options: v.ours})
		}
	}
}

// judgeMeanings lists the meanings that have no word, if the provider has words
// of its own. The replies show only the words for the present states.
func (c *checker) judgeMeanings() {
	if len(c.mapped(scopeWords))+len(c.mapped(statusWords))+len(c.mapped(signerWords)) == 0 {
		return
	}
	c.note(everyWord, holds, "")
	if c.current["secrets.scope"] != none {
		c.warnOfMeanings(scopeWords)
	}
	c.warnOfMeanings(statusWords)
	if c.current["status.signers"] != none && c.current["status.signer_status"] != none {
		c.warnOfMeanings(signerWords)
	}
	if c.findings[everyWord].verdict == warning {
		c.note(everyWord, warning, "The check sees only the words in these replies, and the SDK never guesses a word. "+
			"Take the others from the provider's docs, or give a signature request in each state. A word that is the same as ours needs no line.")
	}
}

func (c *checker) warnOfMeanings(v vocabulary) {
	var lacking []string
	mapped := c.mapped(v)
	for _, ours := range v.ours {
		if !slices.Contains(mapped, ours.value) && !slices.Contains(c.seenWords, v.keyOf(ours.value)) {
			lacking = append(lacking, ours.value)
		}
	}
	if len(lacking) > 0 {
		c.note(everyWord, warning, `%s has no word for: %s. Add each one there, as "THEIR WORD": %q.`, v.key, strings.Join(lacking, ", "), lacking[0])
	}
}

// mapped returns the meanings for which the profile has a word.
func (c *checker) mapped(v vocabulary) (meanings []string) {
	for key, ours := range c.current {
		if strings.HasPrefix(key, v.key+".") {
			meanings = append(meanings, ours)
		}
	}
	return meanings
}

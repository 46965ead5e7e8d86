package check

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sonarview-go/sonarsign/sonarview/internal/profiletext"
)

// advice is how the profile has to change.
type advice struct {
	given   profile // as the user wrote it
	certain []string
	added   profile
	choices []choice
}

// choice is a key that only the user can settle.
type choice struct {
	key, ask string
	options  []option
	// keep is set if the profile may be right, or is safe, as it is. The key then
	// gets no placeholder.
	keep bool
}

type option struct{ value, note string }

// add records a line that is certain.
func (a *advice) add(key, value string) {
	a.certain, a.added[key] = append(a.certain, key), value
}

func (a *advice) offer(ch choice) {
	if !slices.ContainsFunc(a.choices, func(old choice) bool { return old.key == ch.key }) {
		a.choices = append(a.choices, ch)
	}
}

// next returns the user's profile with the changes.
func (a *advice) next() profile {
	next := maps.Clone(a.given)
	maps.Copy(next, a.added)
	for _, ch := range a.choices {
		if !ch.keep {
			next[ch.key] = profiletext.Placeholder
		}
	}
	return next
}

// Profile returns the profile that the report prints, as a file.
func (a *advice) Profile() []byte { return []byte(strings.Join(a.next().lines(), "\n") + "\n") }

// Changed reports whether Profile differs from the user's.
func (a *advice) Changed() bool { return !maps.Equal(a.next(), a.given) }

// steps prints a whole profile, since lines that go into different sections of
// a JSON file are hard to paste.
func (a *advice) steps() (lines []string) {
	if len(a.certain)+len(a.choices) == 0 {
		return nil
	}
	next := a.next()
	if len(a.certain) > 0 {
		lines = append(lines, "", "These lines are certain:")
		for _, key := range a.certain {
			lines = append(lines, fmt.Sprintf("  %s = %q", key, a.added[key]))
		}
	}
	lines = append(lines, "", "This is your profile, with any new lines. The flag -write FILE saves it, and -profile FILE reads it:", "")
	lines = append(lines, next.lines()...)
	if len(next.unchosen()) > 0 {
		lines = append(lines, "", fmt.Sprintf("Replace each %q in the file with a value from below. Use the provider's docs to decide.", profiletext.Placeholder))
	}
	// In the order of the file. Words of one kind share their list of meanings.
	choices := slices.SortedFunc(slices.Values(a.choices), func(a, b choice) int { return strings.Compare(a.key, b.key) })
	shares := func(i int) bool {
		return i > 0 && i < len(choices) && strings.HasPrefix(choices[i].key, "words.") && slices.Equal(choices[i-1].options, choices[i].options)
	}
	for i, ch := range choices {
		if !shares(i) {
			lines = append(lines, "")
		}
		lines = append(lines, fmt.Sprintf("Choose %s. %s", ch.key, ch.ask))
		if ch.keep {
			lines = append(lines, "The profile above leaves this key as it was. Change it there if you need to.")
		}
		if !shares(i + 1) {
			lines = append(lines, ch.optionLines()...)
		}
	}
	return lines
}

func (ch choice) optionLines() (lines []string) {
	width := 0
	for _, o := range ch.options {
		if o.note != "" {
			width = max(width, utf8.RuneCountInString(strconv.Quote(o.value)))
		}
	}
	for _, o := range ch.options {
		if o.note == "" {
			lines = append(lines, fmt.Sprintf("  %q", o.value))
		} else {
			lines = append(lines, fmt.Sprintf("  %-*q  %s", width, o.value, o.note))
		}
	}
	if len(ch.options) == 0 {
		lines = append(lines, "  The check found no candidate.")
	}
	return lines
}

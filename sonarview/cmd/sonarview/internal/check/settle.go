package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sonarview-go/sonarsign/sonarview/internal/jsonpath"
)

// none is the profile's way to say that the provider has no such field.
const none = jsonpath.None

// question is how to find the field for one key of the profile.
type question struct {
	key     string
	meaning string // completes "the field that holds"
	// without says what is lost if the provider has no such field. It is empty
	// if the SDK needs the field.
	without string
	// ifNone is the condition for "-", if it is not that the field does not exist.
	ifNone string
	// mild is set if a missing field is safe, and the user may have no cure.
	mild bool

	// fits reports whether the field that the profile names is right, as far
	// as the evidence shows.
	fits func(*field) bool
	// could reports whether another field has the right shape.
	could func(*field) bool
	// likely, if set, puts some candidates first.
	likely func(*field) bool
	// certain, if set, returns the candidate that the evidence singles out, or nil.
	certain func(candidates []*field) *field
}

// settle returns the field for q's key: the profile's if it fits, or else one
// that is certain. If the user has to choose, it returns the candidates instead.
func (c *checker) settle(row assumption, t *table, q question) (found *field, candidates []*field) {
	path := c.current[q.key]
	if path == none {
		c.note(row, holds, "The profile sets %s to %q. %s", q.key, none, q.without)
		return nil, nil
	}
	named := t.at(path)
	if named != nil && q.fits(named) {
		named.taken = true
		return named, nil
	}

	candidates = keep(t.fields, func(f *field) bool { return !f.taken && f != named && q.could(f) })
	// A null does not show that a line is wrong, and some APIs leave out a null field.
	blank, written := t.blank(path), c.given[q.key] != ""
	mayBeRight := blank || named == nil && q.without != "" && (written || q.mild)
	if q.certain != nil && !t.unsure && (!blank || !written) {
		found = q.certain(candidates)
	}
	problem, verdict := q.problem(path, named != nil, blank), fails
	switch {
	case q.without == "", named != nil && !blank:
	case found == nil && (q.mild || blank):
		verdict = warning
	default:
		verdict = missing
	}
	if found != nil {
		c.note(row, verdict, "%s The right field is %q.", problem, found.path)
		c.add(q.key, found.path)
		found.taken = true
		return found, nil
	}
	c.note(row, verdict, "%s %s", problem, q.without)
	ch := q.choice(candidates)
	if ch.keep = mayBeRight; mayBeRight || named == nil && q.without != "" {
		ch.options = slices.Insert(ch.options, 0, option{path, "Keep this if the provider's docs show this field. To confirm it, run the check when the field has a value."})
	}
	c.offer(ch)
	return nil, candidates
}

func (q question) problem(path string, exists, blank bool) string {
	switch {
	case blank:
		return fmt.Sprintf("%s is %q, but that field is null or empty in all that the provider sent.", q.key, path)
	case exists:
		return fmt.Sprintf("%s is %q, but that field does not hold %s.", q.key, path, q.meaning)
	}
	return fmt.Sprintf("%s is %q, but the provider sent no such field.", q.key, path)
}

func (q question) choice(candidates []*field) choice {
	if q.likely != nil {
		candidates = slices.Concat(keep(candidates, q.likely), keep(candidates, func(f *field) bool { return !q.likely(f) }))
	}
	ch := choice{key: q.key, ask: "Which field holds " + q.meaning + "?"}
	for _, f := range candidates {
		ch.options = append(ch.options, option{value: f.path})
	}
	if q.without != "" {
		ch.options = append(ch.options, option{none, cmp.Or(q.ifNone, "Use this only if the provider's docs show no such field.")})
	}
	return ch
}

// settleList is settle for a list, and returns its items. While the list is
// not known, they are the items of every candidate, so that one run can also
// show the candidates for the fields inside.
func (c *checker) settleList(row assumption, t *table, q question) *table {
	list, candidates := c.settle(row, t, q)
	if list != nil {
		return items(list)
	}
	merged := items(candidates...)
	merged.unsure = true
	return merged
}

// theOne is certain of a candidate if it alone passes the test.
func theOne(test func(*field) bool) func([]*field) *field {
	return func(candidates []*field) *field { return only(keep(candidates, test)) }
}

// alone is certain of a candidate if there is no other, and it passes the test.
func alone(test func(*field) bool) func([]*field) *field {
	return func(candidates []*field) *field {
		if f := only(candidates); f != nil && test(f) {
			return f
		}
		return nil
	}
}

// firstOf is certain of what the first rule with an answer gives.
func firstOf(rules ...func([]*field) *field) func([]*field) *field {
	return func(candidates []*field) *field {
		for _, rule := range rules {
			if f := rule(candidates); f != nil {
				return f
			}
		}
		return nil
	}
}

package console

import (
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// A batch takes no new work after batchTime, so that no proxy gives up on its page.
const (
	batchTime = 5 * time.Second
	batchSize = 500
)

// progress says how far work in batches has come. It is carried in the next batch's address.
type progress struct {
	Name                        string // the action's
	Done, Failed, Skipped, Left int
	LeftIsCut                   bool
	Failures                    []inbox.Problem // of this batch
	Next, Note                  string
}

func (v *visit) progressSoFar() progress {
	return progress{Name: v.query.Get("page"), Done: v.count("done"), Failed: v.count("failed"), Skipped: v.count("skipped")}
}

func (p *progress) fail(token string, err error) {
	const mostShown = 10
	if p.Failed++; len(p.Failures) < mostShown {
		p.Failures = append(p.Failures, inbox.Problem{Token: token, Failure: err.Error()})
	}
}

func (p progress) Past() int  { return p.Done + p.Failed + p.Skipped }
func (p progress) Total() int { return p.Past() + p.Left }

func (v *visit) showProgress(p progress, cursor ...string) error {
	if p.Left > 0 {
		p.Next = v.here(append(cursor, "done", strconv.Itoa(p.Done), "failed", strconv.Itoa(p.Failed), "skipped", strconv.Itoa(p.Skipped))...)
	}
	return v.render(http.StatusOK, "progress", v.say("action."+p.Name), p)
}

func (v *visit) isBulk() bool { return v.query.Has("kind") }

// bulkKind returns the query's kind of problem, if the action is one of its remedies in bulk.
func (v *visit) bulkKind(a action) (inbox.ProblemKind, error) {
	kind := inbox.ProblemKind(v.query.Get("kind"))
	if !a.inBulk || !slices.Contains(remedies[kind], v.query.Get("page")) {
		return "", refusal{http.StatusNotFound, "no_page"}
	}
	return kind, nil
}

func (v *visit) confirmInBulk(a action) error {
	shownAt, name := v.opts.Now(), v.query.Get("page")
	kind, err := v.bulkKind(a)
	if err != nil {
		return err
	}
	count, err := v.countProblems(kind)
	if err != nil {
		return err
	}
	const mostListed = 10
	g, err := v.group(kind, count, 0, mostListed)
	if err != nil {
		return err
	}
	return v.showConfirmation(confirmation{Name: name, Kind: kind, Count: count, First: g.Rows,
		Address: link(name, "kind", string(kind), "shown", stamp(shownAt)),
		Back:    link("problems", "kind", string(kind))})
}

func (v *visit) performInBulk(a action) error {
	kind, err := v.bulkKind(a)
	if err != nil {
		return err
	}
	shownAt, err := v.moment("shown")
	if err != nil {
		return err
	}
	last := v.token("after")
	tokens, err := v.problemsAfter(last, kind, shownAt)
	if err != nil {
		return err
	}

	p, start := v.progressSoFar(), v.opts.Now()
	p.Left, p.Note = len(tokens), v.r.PostFormValue("note")
	for _, last = range tokens[:min(len(tokens), batchSize)] {
		p.Left--
		switch h, err := v.find(last); {
		case errors.Is(err, errNoDocument):
			p.Skipped++
		case err != nil:
			return err
		case a.role == Admin && !hasOnly(h, kind, shownAt):
			p.Skipped++
		default:
			if err := a.do(v, h); err != nil {
				p.fail(last, err)
			} else {
				p.Done++
			}
		}
		if v.opts.Now().Sub(start) > batchTime {
			break
		}
	}
	return v.showProgress(p, "after", encodeToken(last))
}

// problemsAfter gives the tokens with a problem of that kind that is older than the confirmation.
// They are in the tokens' order, which stays the same whatever the earlier batches have resolved.
func (v *visit) problemsAfter(last string, kind inbox.ProblemKind, shownAt time.Time) (tokens []string, err error) {
	for p, err := range v.box.ProblemsOf(v.ctx, kind) {
		if err != nil {
			return nil, err
		}
		if p.Since.After(shownAt) {
			break
		}
		if p.Token > last {
			tokens = append(tokens, p.Token)
		}
	}
	slices.Sort(tokens)
	return slices.Compact(tokens), nil
}

// hasOnly reports whether the confirmation covered all of a signature request's problems. An
// action reaches the whole of it, so one with any other is left for a person to look at.
func hasOnly(h *inbox.History, kind inbox.ProblemKind, shownAt time.Time) bool {
	return !slices.ContainsFunc(h.Problems, func(p inbox.Problem) bool {
		return p.Stopped || !p.Dismissed && (p.Kind != kind || p.Since.After(shownAt))
	})
}

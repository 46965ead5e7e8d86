package console

import (
	"net/http"
	"strconv"

	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// remedies names the actions that resolve each kind of problem, the likeliest first.
var remedies = map[inbox.ProblemKind][]string{
	inbox.ProblemReceiverFailed:    {"retry", "dismiss"},
	inbox.ProblemReceiverStuck:     {"retry", "dismiss"},
	inbox.ProblemReceiverRefused:   {"retry", "dismiss"},
	inbox.ProblemCompletionSkipped: {"retry", "done"},
	inbox.ProblemStray:             {"track", "done", "dismiss"},
	inbox.ProblemSameExternalID:    {"track", "done"},
	inbox.ProblemImported:          {"release", "done"},
	inbox.ProblemAdoptFailed:       {"retry", "track", "dismiss"},
	inbox.ProblemPDFFailed:         {"retry", "dismiss"},
	inbox.ProblemAPIFailed:         {"retry", "dismiss"},
	inbox.ProblemNotFound:          {"correct", "done"},
	inbox.ProblemWrongRecord:       {"correct", "done"},
	inbox.ProblemUnnumbered:        {"correct", "done"},
	inbox.ProblemUnconfirmable:     {"retry", "dismiss"},
}

// group is some of the problems of one kind.
type group struct {
	Kind  inbox.ProblemKind
	Count int
	Rows  []problemRow
	// Buttons act on all of the kind. NeedsRole says that the user may not use the likeliest remedy.
	Buttons   []button
	NeedsRole bool
}

type problemRow struct {
	inbox.Problem
	Buttons []button
}

const (
	pageSize = 20
	// tokenRoom is the bytes that a list has for each row's token. Longer ones make it shorter.
	tokenRoom = 500
)

func (v *visit) group(kind inbox.ProblemKind, count, skip, most int) (group, error) {
	g := group{Kind: kind, Count: count, NeedsRole: !v.may(remedies[kind][0])}
	for _, name := range remedies[kind] {
		if count > 1 && actions[name].inBulk && v.may(name) {
			g.Buttons = append(g.Buttons, button{Label: v.say("action." + name + ".all"), Address: link(name, "kind", string(kind))})
		}
	}
	room := most * tokenRoom
	most = max(min(most, count-skip), 1) // Looking for one more would read every problem of the other kinds.
	for p, err := range v.box.ProblemsOf(v.ctx, kind) {
		if err != nil {
			return g, err
		}
		if skip--; skip >= 0 {
			continue
		}
		g.Rows = append(g.Rows, problemRow{p, v.buttons(p.Token, remedies[kind][0])})
		if room -= len(encodeToken(p.Token)); room < 0 || len(g.Rows) == most {
			break
		}
	}
	return g, nil
}

func (v *visit) countProblems(kind inbox.ProblemKind) (int, error) {
	health, err := v.box.Health(v.ctx)
	return health.Problems[kind], err
}

func (v *visit) showProblems() error {
	kind := inbox.ProblemKind(v.query.Get("kind"))
	if remedies[kind] == nil {
		return refusal{http.StatusNotFound, "no_page"}
	}
	count, err := v.countProblems(kind)
	if err != nil {
		return err
	}
	skip := v.count("skip")
	g, err := v.group(kind, count, skip, pageSize)
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "problems", v.say("problem."+string(kind)), struct {
		Group group
		Pager pager
	}{g, v.pager("skip", len(g.Rows), count)})
}

// pager says which part of a list is shown, and links to its neighbors.
type pager struct {
	First, Last, Total int
	Previous, Next     string
}

// pager takes the name under which the query says how many rows to pass over.
func (v *visit) pager(name string, shown, total int) pager {
	skip := v.count(name)
	p := pager{First: skip + 1, Last: skip + shown, Total: total}
	if skip > 0 {
		p.Previous = v.here(name, strconv.Itoa(max(min(skip, total)-pageSize, 0)))
	}
	if shown > 0 && p.Last < total {
		p.Next = v.here(name, strconv.Itoa(p.Last))
	}
	return p
}

// pageOf returns the rows that follow the first few.
func pageOf[T any](list []T, skip int) []T {
	return list[min(skip, len(list)):min(skip+pageSize, len(list))]
}

package chaos_test

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// trackUnheard tracks the documents made by hand of which no true delivery ever got
// through, since nothing can tell the inbox of those. It returns how many there were.
func (f *fleet) trackUnheard(stories []story, n *network) int {
	tracked := f.tally(`SELECT token FROM sonarsign_requests`)
	unheard := filter(stories, func(s story) bool {
		_, heard := n.heard.Load(s.Token)
		return s.kind == byHand && !heard && tracked[s.Token] == 0
	})
	f.track(unheard)
	return len(unheard)
}

// auditProblems wants every event that has not run to be under a problem.
func (f *fleet) auditProblems(stories []story, v *verdict) {
	applied, listed := f.applied(), map[string]bool{}
	for _, p := range f.problems() {
		listed[p.Token] = true
	}
	for _, s := range stories {
		for _, row := range s.rows() {
			if applied[row] == 0 && !listed[s.Token] {
				v.Unlisted++
			}
			if s.kind == imported {
				v.RanUnasked += applied[row]
			}
		}
	}
}

// resolve does what each problem advises, and returns how many there were of each kind.
// It leaves alone a problem that the stories do not explain.
func (f *fleet) resolve(stories []story) map[inbox.ProblemKind]int {
	ctx, ours, counts := inbox.WithActor(f.t.Context(), "operator"), map[string]story{}, map[inbox.ProblemKind]int{}
	for _, s := range stories {
		ours[s.Token] = s
	}
	f.addOrders(filter(stories, func(s story) bool { return s.kind == orphan }))

	var release, retry []string
	for _, p := range f.problems() {
		counts[p.Kind]++
		switch s, isOurs := ours[p.Token]; {
		case p.Kind == inbox.ProblemStray && !isOurs:
			testkit.Must(f.t, f.desk.Dismiss(ctx, p.Token, "The provider has no such document."))
		case p.Kind == inbox.ProblemImported && s.closedByHand:
			testkit.Must(f.t, f.desk.Track(ctx, inbox.Request{Token: p.Token, Done: true}))
		case p.Kind == inbox.ProblemImported:
			release = append(release, p.Token)
		case p.Kind == inbox.ProblemReceiverFailed && s.closedByHand:
			testkit.Must(f.t, f.desk.Dismiss(ctx, p.Token, "It was settled by phone."))
		case p.Kind == inbox.ProblemReceiverFailed && s.kind == orphan:
			retry = append(retry, p.Token)
		}
	}
	f.mustControl("release", release)
	f.mustControl("retry", slices.Compact(slices.Sorted(slices.Values(retry))))
	f.awaitCheck(f.now())
	return counts
}

// replayCompletions kills a replica in the middle of a ReplayAll, and then runs it twice at once.
func (f *fleet) replayCompletions(stories []story, v *verdict) (beforeTheKill int) {
	f.watchRuns()
	selection := inbox.Selection{Type: events.TypeDocCompleted, From: time.Now().Add(-24 * time.Hour), To: f.now().Add(time.Hour)}
	runs := func() int { return rig.Count(f.t, f.db, `SELECT count(*) FROM runs`) }

	var calls sync.WaitGroup
	var over atomic.Bool
	calls.Go(func() {
		defer over.Store(true)
		_ = f.control(0, "replay", selection) // The kill cuts it short.
	})
	testkit.Eventually(f.t, time.Minute, "the first replay", func() bool { return over.Load() || runs() > 0 })
	f.kill(f.replicas[0])
	calls.Wait()
	beforeTheKill = runs()
	f.start(f.replicas[0])

	for i := range 2 {
		calls.Go(func() { testkit.ErrorIs(f.t, f.control(i%len(f.replicas), "replay", selection), nil) })
	}
	calls.Wait()
	v.WrongReplays = notOncePerCompletion(stories, f.tally(`SELECT order_id FROM runs`))
	return beforeTheKill
}

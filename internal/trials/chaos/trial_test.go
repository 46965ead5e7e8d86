// Package chaos_test runs examples/service as real processes, through lost and
// repeated deliveries, a sister company's forgeries, rotations, crashes and
// outages. An operator then resolves its problems and replays its completions, and
// the trial audits its database and its archive. The seed fixes the envelopes,
// the losses, the forgeries and the order of faults; the operating system still
// chooses the timing.
package chaos_test

import (
	"flag"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

var (
	full = flag.Bool("full", false, "run 10,000 envelopes and 24 kills, not 300 and 4")
	seed = flag.Uint64("seed", 1, "seed of the trial")
)

func TestTrial(t *testing.T) {
	program := build(t)
	for _, dialect := range rig.Dialects {
		t.Run(string(dialect), func(t *testing.T) {
			if !*full {
				t.Parallel()
			}
			testkit.Equal(t, run(t, program, dialect, withOutages), verdict{})
		})
	}
}

func TestTrialFailsWithoutOnce(t *testing.T) {
	t.Parallel()
	// The receiver keeps its transaction, and takes the marks away.
	const advance = "if err := advance("
	program := build(t, edit{"examples/service/orders.go", advance,
		`if _, err := tx.ExecContext(ctx, "DELETE FROM sonarsign_marks"); err != nil { return err }; ` + advance})
	if v := run(t, program, dedupe.SQLite, noOutages); v.Twice == 0 {
		t.Errorf("the trial saw nothing applied twice: %+v", v)
	}
}

func TestTrialFailsWithoutTheCheck(t *testing.T) {
	t.Parallel()
	// Stored deliveries are still processed, but a status check finds no event.
	program := build(t, edit{"sonarview/inbox/examine.go", "for _, e := range list {", "for _, e := range list[:0] {"})
	v := run(t, program, dedupe.SQLite, noOutages)
	if v.Lost == 0 {
		t.Errorf("the trial saw nothing lost: %+v", v)
	}
	if v.BadPDFs == 0 {
		t.Errorf("the trial saw no PDF missing: %+v", v)
	}
	if v.Unlisted == 0 {
		t.Errorf("the trial saw nothing fail in silence: %+v", v)
	}
}

func TestTrialFailsWithoutConfirming(t *testing.T) {
	t.Parallel()
	program := build(t,
		edit{"sonarview/inbox/trust.go", "if base.CheckOrganization(ours.Organization) == nil ||", "if true ||"},
		edit{"sonarview/inbox/decide_untracked.go", "if r.keyIsOurs(f, evidence) {", "if r.isOurs(ownerOf(evidence.event.Common())) {"})
	v := run(t, program, dedupe.SQLite, noOutages)
	if v.Invented == 0 {
		t.Errorf("the trial saw nothing invented: %+v", v)
	}
	if v.HersAdopted == 0 {
		t.Errorf("the trial saw nothing of hers adopted: %+v", v)
	}
	if v.HerLinksFetched == 0 {
		t.Errorf("the trial saw no forged link fetched: %+v", v)
	}
}

// The outages take most of a small trial's time, and a mutant fails without them.
const withOutages, noOutages = true, false

func run(t *testing.T, program string, dialect dedupe.Dialect, outages bool) verdict {
	t.Helper()
	start, random := time.Now(), rand.New(rand.NewPCG(*seed, 0))
	envelopes, kills := 300, 4
	if *full {
		envelopes, kills = 10_000, 24
	}
	settings, err := sonarview.ParseProfile([]byte(profile))
	testkit.Must(t, err)
	downloads := new(downloads)
	provider := sonarviewtest.NewServer(&sonarviewtest.Options{
		Profile: settings, Scope: events.ScopeOrganization, Wrap: downloads.wrap, OnAttempt: func(sonarviewtest.Attempt) {},
	})
	t.Cleanup(provider.Close)
	f := newFleet(t, program, dialect, provider)
	network := newNetwork(t, f.addresses())
	provider.SetEndpoint(network.url)
	sister := newSister(t, provider, network)
	stories := invent(provider, random, envelopes)
	of := func(kinds ...kind) []story {
		return filter(stories, func(s story) bool { return slices.Contains(kinds, s.kind) })
	}

	for _, s := range of(imported) {
		testkit.Must(t, s.play(provider))
	}
	f.watchStatuses()
	f.addOrders(of(ordinary, byHand, imported))
	f.track(of(ordinary, imported, orphan))
	f.nextDay() // Without this first check, every lost webhook would wait as part of the import.

	network.open.Store(true)
	faults, halfWritten := plan(f, sister, downloads, random, kills, outages)
	stopClock := runClock(provider)
	live(t, of(ordinary, late, byHand, orphan), sister, faults)
	f.addOrders(of(late))
	f.track(of(late))
	stopClock()
	for provider.Pending() > 0 { // The provider gives up after 7 of its days.
		advance(provider, 2*time.Hour)
		time.Sleep(100 * time.Millisecond)
	}

	var before, v verdict
	f.auditOrders(of(ordinary, late, byHand), &before)
	unheard := f.trackUnheard(stories, network)
	// A refusal that only the API shows waits a day for its webhook. It may first
	// have waited a day behind a stored delivery.
	for range 3 {
		f.nextDay()
	}
	f.auditProblems(stories, &v)
	problems := f.resolve(stories)
	v.ProblemsLeft = len(f.problems())
	f.nextDay() // What was dismissed must not run now.
	v.ProblemsLeft += len(f.problems())
	replayed := f.replayCompletions(stories, &v)
	f.auditOrders(stories, &v)
	f.auditArchive(stories, &v)
	f.auditExports(stories, &v)
	f.auditSister(stories, sister, downloads, &v)

	// The API confirms that a signer refused, but not why. So a forgery that cannot
	// be judged until it has come true gives a real refusal her reason.
	reasons := rig.Count(t, f.db, `SELECT count(*) FROM order_history WHERE reason = $1`, forgedReason)
	t.Logf("%s, seed %d, %d envelopes, %d kills, %v: %s; %d forgeries, %d refusals with her reason; %d lost before the days passed; "+
		"%d tracked by hand since no delivery came; problems %v; %d replayed before the kill; in the end %+v", dialect, *seed, envelopes, kills,
		time.Since(start).Round(time.Second), network, sister.forged.Load(), reasons, before.Lost, unheard, problems, replayed, v)
	t.Logf("%d half-written files left by kills", *halfWritten)
	for what, n := range map[string]int{
		"lost deliveries":                 int(network.dropped.Load()),
		"repeats":                         int(network.repeated.Load()),
		"dead links tried":                int(downloads.dead.Load()),
		"downloads cut by a kill":         int(downloads.cut.Load()),
		"adoptions":                       rig.Count(t, f.db, `SELECT count(*) FROM sonarsign_requests WHERE adopted`),
		"envelopes of the sister's held":  rig.Count(t, f.db, `SELECT count(DISTINCT token) FROM sonarsign_deliveries WHERE outcome = 'untracked'`),
		"forgeries whose signature held":  rig.Count(t, f.db, `SELECT count(*) FROM sonarsign_deliveries WHERE standing = 'contradicted'`),
		"failures that waited for a cure": problems[inbox.ProblemReceiverFailed],
		"imported events":                 problems[inbox.ProblemImported],
	} {
		t.Log(n, what)
		if n == 0 && outages {
			t.Errorf("the trial was too gentle: it had no %s", what)
		}
	}
	if before.Lost > envelopes/4 {
		t.Error("the webhooks did too little of the work")
	}
	return v
}

// live plays the stories in batches, with one fault in the middle of each.
func live(t *testing.T, stories []story, sister *sister, faults []func()) {
	t.Helper()
	for i, fault := range faults {
		var signers errgroup.Group
		signers.SetLimit(16)
		var wg sync.WaitGroup
		batch := stories[i*len(stories)/len(faults) : (i+1)*len(stories)/len(faults)]
		midway := make(chan struct{})
		wg.Go(func() {
			for j, s := range batch {
				if j == len(batch)/2 {
					close(midway)
				}
				signers.Go(func() error {
					sister.meddle(s)
					return s.play(sister.provider)
				})
			}
		})
		<-midway
		fault()
		wg.Wait()
		testkit.Must(t, signers.Wait())
	}
}

// plan returns the faults, in a seeded order, and a count that they raise for each file
// that a kill leaves half written.
func plan(f *fleet, sister *sister, d *downloads, random *rand.Rand, kills int, outages bool) (faults []func(), halfWritten *int) {
	provider, halfWritten := f.provider, new(int)
	if outages {
		faults = append(faults, f.databaseOutage, func() {
			provider.SetOutage(true)
			time.Sleep(3 * time.Second)
			provider.SetOutage(false)
		})
	}
	for range kills / 2 {
		victim := f.replicas[random.IntN(len(f.replicas))]
		faults = append(faults, func() { f.crash(victim) })
	}
	for range kills / 4 {
		faults = append(faults, func() {
			d.stalling.Store(true)
			f.crashWhen(func() bool { return d.stalled.Load() > 0 }, func() { d.stalling.Store(false) })
		}, func() {
			known := len(f.temporaryFiles())
			added := func() int { return max(len(f.temporaryFiles())-known, 0) } // A check may remove older ones meanwhile.
			f.crashWhen(func() bool { return added() > 0 }, func() { *halfWritten += added() })
		})
	}
	rotations := 0
	for range kills / 2 {
		faults = append(faults, func() {
			old := provider.Key("")
			provider.RotateKey()
			sister.learnKeys()
			provider.SetScope([]events.Scope{events.ScopeAccount, events.ScopeOrganization}[rotations%2])
			provider.RevokeKey(old.KeyID)
			rotations++
		})
	}
	random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	return faults, halfWritten
}

// advance moves the provider's clock from several goroutines, so that retries
// race each other. In all, it moves by about d to 8d.
func advance(provider *sonarviewtest.Server, d time.Duration) {
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() { provider.Advance(d) })
	}
	wg.Wait()
}

func runClock(provider *sonarviewtest.Server) (stop func()) {
	done := make(chan struct{})
	var wg sync.WaitGroup
	wg.Go(func() {
		for {
			select {
			case <-time.After(100 * time.Millisecond):
				advance(provider, time.Minute)
			case <-done:
				return
			}
		}
	})
	return func() { close(done); wg.Wait() }
}

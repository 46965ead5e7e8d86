// Package chaos_test runs examples/service as real processes, through lost and
// repeated deliveries, a sister company's forgeries, rotations, crashes and
// outages, and then audits its database and its archive. The seed fixes the
// envelopes, the losses, the forgeries and the order of faults; the operating
// system still chooses the timing.
package chaos_test

import (
	"encoding/json"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

var (
	full = flag.Bool("full", false, "run 10,000 envelopes and 24 kills, not 300 and 4")
	seed = flag.Uint64("seed", 1, "seed of the trial")
)

func TestTrial(t *testing.T) {
	program := rig.Build(t, "examples/service")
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
	program := mutant(t, "examples/service/orders.go", advance,
		`if _, err := tx.ExecContext(ctx, "DELETE FROM sonarsign_marks"); err != nil { return err }; `+advance)
	if v := run(t, program, dedupe.SQLite, noOutages); v.Twice == 0 {
		t.Errorf("the trial saw nothing applied twice: %+v", v)
	}
}

func TestTrialFailsWithoutTheCheck(t *testing.T) {
	t.Parallel()
	// Stored deliveries are still processed, but no signature request is ever due.
	const start = "_ = s.inbox.Run(ctx)"
	program := mutant(t, "examples/service/service.go", start, `s.db.Exec("UPDATE sonarsign_requests SET due_at = NULL"); `+start)
	v := run(t, program, dedupe.SQLite, noOutages)
	if v.Lost == 0 {
		t.Errorf("the trial saw nothing lost: %+v", v)
	}
	if v.BadPDFs == 0 {
		t.Errorf("the trial saw no PDF missing: %+v", v)
	}
}

func TestTrialFailsWithoutConfirming(t *testing.T) {
	t.Parallel()
	program := mutant(t, "sonarview/inbox/origin.go", "return StandingUnchecked, nil", "return StandingProven, nil")
	v := run(t, program, dedupe.SQLite, noOutages)
	if v.Invented == 0 {
		t.Errorf("the trial saw nothing invented: %+v", v)
	}
	if v.ForgedLinksFetched == 0 {
		t.Errorf("the trial saw no forged link fetched: %+v", v)
	}
}

// mutant builds the example with a text replaced in one file of the repository.
func mutant(t *testing.T, file, old, replacement string) string {
	t.Helper()
	original := filepath.Join(rig.Root(), file)
	source, err := os.ReadFile(original)
	testkit.Must(t, err)
	if n := strings.Count(string(source), old); n != 1 {
		t.Fatalf("%s has %q %d times, and the mutant needs it once", file, old, n)
	}

	changed, overlay := filepath.Join(t.TempDir(), "mutant.go"), filepath.Join(t.TempDir(), "overlay.json")
	testkit.Must(t, os.WriteFile(changed, []byte(strings.Replace(string(source), old, replacement, 1)), 0o600))
	index, err := json.Marshal(map[string]map[string]string{"Replace": {original: changed}})
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(overlay, index, 0o600))
	return rig.Build(t, "examples/service", "-overlay", overlay)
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
	provider := sonarviewtest.NewServer(&sonarviewtest.Options{Scope: events.ScopeOrganization, OnAttempt: func(sonarviewtest.Attempt) {}})
	t.Cleanup(provider.Close)
	f := newFleet(t, program, dialect, provider)
	network := newNetwork(t, f.addresses())
	provider.SetEndpoint(network.url)

	sister := newSister(t, provider, network)
	stories := invent(provider, random, envelopes)
	watchStatuses(t, f)
	store(t, f, stories, false)

	faults := plan(f, provider, sister, random, kills, outages)
	stopClock := runClock(provider)
	for i, fault := range faults {
		var signers errgroup.Group
		signers.SetLimit(16)
		var wg sync.WaitGroup
		batch := stories[i*envelopes/len(faults) : (i+1)*envelopes/len(faults)]
		midway := make(chan struct{})
		wg.Go(func() {
			for j, s := range batch {
				if j == len(batch)/2 {
					close(midway)
				}
				signers.Go(func() error {
					if s.forged {
						sister.forge(s)
					}
					return s.play(provider)
				})
			}
		})
		<-midway
		fault()
		wg.Wait()
		testkit.Must(t, signers.Wait())
	}
	store(t, f, stories, true)
	stopClock()
	for provider.Pending() > 0 { // The provider gives up after 7 of its days.
		advance(provider, 2*time.Hour)
		time.Sleep(100 * time.Millisecond)
	}

	before := audit(t, f, provider, stories)
	// A refusal that only the API shows waits a day for its webhook. It may first
	// have waited a day behind a stored delivery.
	for range 3 {
		f.nextDay()
	}
	f.awaitArchive()
	after := audit(t, f, provider, stories)
	after.ForgedLinksFetched = int(sister.fetched.Load())

	// The API confirms that a signer refused, but not why. So a forgery that cannot
	// be judged until it has come true gives a real refusal her reason.
	reasons := rig.Count(t, f.db, `SELECT count(*) FROM order_history WHERE reason = $1`, forgedReason)
	contradicted := rig.Count(t, f.db, `SELECT count(*) FROM sonarsign_deliveries WHERE standing = 'contradicted'`)
	hers := rig.Count(t, f.db, `SELECT count(DISTINCT token) FROM sonarsign_deliveries WHERE outcome = 'untracked'`)
	t.Logf("%s, seed %d, %d envelopes, %d kills, %v: %s; %d envelopes of the sister company held; %d forgeries, %d stored as contradicted, "+
		"%d refusals with her reason; %d lost before the days passed; after them %+v",
		dialect, *seed, envelopes, kills, time.Since(start).Round(time.Second), network, hers, sister.forged.Load(), contradicted, reasons, before.Lost, after)
	for what, n := range map[string]int64{
		"lost delivery": network.dropped.Load(), "repeat": network.repeated.Load(), "dead link": network.deadLinks.Load(),
		"envelope of the sister company": int64(hers), "forgery whose signature held": int64(contradicted),
	} {
		if n == 0 {
			t.Errorf("the trial was too gentle: it had no %s", what)
		}
	}
	if before.Lost > envelopes/4 {
		t.Error("the webhooks did too little of the work")
	}
	return after
}

// plan returns the faults, in a seeded order.
func plan(f *fleet, provider *sonarviewtest.Server, sister *sister, random *rand.Rand, kills int, outages bool) (faults []func()) {
	if outages {
		faults = append(faults, f.databaseOutage, func() {
			provider.SetOutage(true)
			time.Sleep(3 * time.Second)
			provider.SetOutage(false)
		})
	}
	for range kills {
		victim := random.IntN(len(f.replicas))
		faults = append(faults, func() { f.crash(victim) })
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
	return faults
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

// Package chaos_test runs examples/service as real processes, through lost and
// repeated deliveries, rotations, crashes and outages, and then audits its
// database and its archive. The seed fixes the envelopes, the losses and the
// order of faults; the operating system still chooses the timing.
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
			testkit.Equal(t, run(t, program, dialect), verdict{})
		})
	}
}

func TestTrialFailsWithoutOnce(t *testing.T) {
	t.Parallel()
	// A key that never repeats keeps the transaction, and takes the memory away.
	program := mutant(t, "main.go", "dedupe.Once(s.ledger, webhook.ReceiverFunc(s.apply))", `webhook.ReceiverFunc(func(ctx context.Context, e events.Event) error {
		return s.ledger.Do(ctx, dedupe.Key{Token: rand.Text()}, func(ctx context.Context) error { return s.apply(ctx, e) })
	})`, "import (", `import ("crypto/rand"; "github.com/sonarview-go/sonarsign/events"`)
	if v := run(t, program, dedupe.SQLite); v.Twice == 0 {
		t.Errorf("the trial saw nothing applied twice: %+v", v)
	}
}

func TestTrialFailsWithoutTheDailyCheck(t *testing.T) {
	t.Parallel()
	program := mutant(t, "jobs.go", "s.openRequests(ctx),", "func(func(sonarview.RequestID, error) bool) {},")
	if v := run(t, program, dedupe.SQLite); v.Lost == 0 || v.BadPDFs == 0 {
		t.Errorf("the trial saw nothing lost: %+v", v)
	}
}

// mutant builds the example with pairs of old and new text replaced in one file.
func mutant(t *testing.T, file string, pairs ...string) string {
	t.Helper()
	original := filepath.Join(rig.Root(), "examples", "service", file)
	source, err := os.ReadFile(original)
	testkit.Must(t, err)
	testkit.Contains(t, string(source), pairs[0])

	changed, overlay := filepath.Join(t.TempDir(), file), filepath.Join(t.TempDir(), "overlay.json")
	testkit.Must(t, os.WriteFile(changed, []byte(strings.NewReplacer(pairs...).Replace(string(source))), 0o600))
	index, err := json.Marshal(map[string]map[string]string{"Replace": {original: changed}})
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(overlay, index, 0o600))
	return rig.Build(t, "examples/service", "-overlay", overlay)
}

func run(t *testing.T, program string, dialect dedupe.Dialect) verdict {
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

	stories := invent(provider, random, envelopes)
	watchStatuses(t, f)
	store(t, f, stories, false)

	faults := plan(f, provider, random, kills)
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
				signers.Go(func() error { return s.play(provider) })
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
	f.nextDay()
	after := audit(t, f, provider, stories)
	t.Logf("%s, seed %d, %d envelopes, %d kills, %v: %s; %d lost before the daily check; after it %+v",
		dialect, *seed, envelopes, kills, time.Since(start).Round(time.Second), network, before.Lost, after)
	if network.dropped.Load() == 0 || network.repeated.Load() == 0 || network.deadLinks.Load() == 0 {
		t.Error("the trial was too gentle")
	}
	if before.Lost > envelopes/4 {
		t.Error("the webhooks did too little of the work")
	}
	return after
}

// plan returns the faults, in a seeded order.
func plan(f *fleet, provider *sonarviewtest.Server, random *rand.Rand, kills int) []func() {
	faults := []func(){
		func() {
			provider.SetOutage(true)
			time.Sleep(3 * time.Second)
			provider.SetOutage(false)
		},
		f.databaseOutage,
	}
	for range kills {
		victim := random.IntN(len(f.replicas))
		faults = append(faults, func() { f.crash(victim) })
	}
	rotations := 0
	for range kills / 2 {
		faults = append(faults, func() {
			old := provider.Key("")
			provider.SetScope([]events.Scope{events.ScopeAccount, events.ScopeOrganization}[rotations%2])
			provider.RotateKey()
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

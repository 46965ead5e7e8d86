// Package simulation drives the real inbox through random histories, on a real database
// and a fake clock, and compares what it does with a small model of its promises.
//
// A history has three parts. In the storm (steps_test.go), anything can fail. Then the
// machines work again while people's mistakes remain, and all that is undone must be a
// problem. Last, a person does what each problem advises, and nothing may remain
// (ending_test.go). The promises that hold all along are in model_test.go.
//
// The provider (provider_test.go) follows our reading of its docs, so a pass says nothing
// about the real one.
package simulation

import (
	"flag"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

var (
	firstSeed  = flag.Uint64("seed", 1, "the seed of the first history; each later one has the next")
	onSQLite   = flag.Int("sqlite", 40, "how many histories to run on SQLite")
	onPostgres = flag.Int("postgresql", 5, "how many histories to run on PostgreSQL")
	patience   = flag.Int("failures", 1, "stop after this many histories have failed")
	trace      = flag.Bool("trace", false, "print each history whole, with its SQL and the inbox's log")
)

// stage is what the histories of one run share.
type stage struct {
	database *database
	files    string // the address of the server behind the links to PDFs
	counts   map[string]int
}

func newStage(t *testing.T, dialect inbox.Dialect) *stage {
	// Only one goroutine works at a time anyway, and on one processor those that wake together keep their order.
	before := runtime.GOMAXPROCS(1)
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
	return &stage{database: openDatabase(t, dialect), files: serveFiles(t), counts: map[string]int{}}
}

// play runs one history in a bubble, where time passes only while every goroutine waits.
func (s *stage) play(t *testing.T, seed uint64) (w *world) {
	s.database.empty(t)
	watchdog := time.AfterFunc(time.Minute, func() {
		debug.SetTraceback("all")
		panic(fmt.Sprint("the fake clock has stopped, or a call never returns, under the seed ", seed))
	})
	defer watchdog.Stop()
	synctest.Test(t, func(*testing.T) {
		w = newWorld(s, seed)
		defer w.close()
		for _, part := range []func(){w.storm, w.calm, w.cure} {
			if w.breach == nil {
				part()
			}
		}
	})
	return w
}

func TestSimulation(t *testing.T) {
	for dialect, histories := range map[inbox.Dialect]int{inbox.SQLite: *onSQLite, inbox.PostgreSQL: *onPostgres} {
		if histories > 0 {
			t.Run(fmt.Sprint(dialect), func(t *testing.T) { simulate(t, dialect, histories) })
		}
	}
}

func simulate(t *testing.T, dialect inbox.Dialect, histories int) {
	s, start := newStage(t, dialect), time.Now()
	played, failed, broken := 0, 0, map[string][]uint64{}
	for ; played < histories && failed < *patience; played++ {
		seed := *firstSeed + uint64(played)
		w := s.play(t, seed)
		if *trace {
			t.Log(w.story(nil))
		}
		if b := w.breach; b != nil {
			if failed++; broken[b.promise] == nil {
				t.Errorf("seed %d, history %d of this run, breaks a promise: %s\n%s\n%s",
					seed, played+1, b.promise, w.story(b.doc), again(dialect, seed))
			}
			broken[b.promise] = append(broken[b.promise], seed)
		}
	}

	var report strings.Builder
	for _, name := range slices.Sorted(maps.Keys(s.counts)) {
		fmt.Fprintf(&report, "\n%9d  %s", s.counts[name], name)
	}
	for promise, seeds := range broken {
		fmt.Fprintf(&report, "\nBROKEN by the seeds %v: %s", seeds, promise)
	}
	each := (time.Since(start) / time.Duration(played)).Round(time.Millisecond)
	t.Logf("%d histories from seed %d, at %v each, and %d failed. What happened, and how often:%s",
		played, *firstSeed, each, failed, &report)
}

func again(dialect inbox.Dialect, seed uint64) string {
	counts := "SQLITE=1 POSTGRESQL=0"
	if dialect == inbox.PostgreSQL {
		counts = "SQLITE=0 POSTGRESQL=1"
	}
	return fmt.Sprintf("To see it whole: make simulate SEED=%d %s FLAGS=-trace", seed, counts)
}

func TestASeedGivesOneHistory(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector shuffles the goroutines that wake together; make simulate runs this test")
	}
	for _, dialect := range rig.Dialects {
		t.Run(fmt.Sprint(dialect), func(t *testing.T) {
			s, histories := newStage(t, dialect), *onSQLite
			if dialect == inbox.PostgreSQL {
				histories = *onPostgres
			}
			for i := range uint64(min(histories, 20)) {
				seed := *firstSeed + i
				first, second := s.play(t, seed).lines, s.play(t, seed).lines
				for n := range min(len(first), len(second)) {
					if first[n].String() != second[n].String() {
						t.Errorf("seed %d gave two histories, which part at:\n%v\n%v", seed, first[n], second[n])
						break
					}
				}
			}
		})
	}
}

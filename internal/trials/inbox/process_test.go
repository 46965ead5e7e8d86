package inbox_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/webhook"
)

// doomed describes a replica in a process of its own, which dies on one signature request.
type doomed struct {
	Kind               rig.StoreKind
	Database           rig.Database
	URL, APIKey, Fatal string
	Ahead              time.Duration
}

const doomedVariable = "TRIAL_DOOMED_REPLICA"

// check is the whole life of that process.
func (d doomed) check(t *testing.T) {
	client, err := sonarview.NewClient(d.URL, d.APIKey, &sonarview.Options{Organization: ours})
	testkit.Must(t, err)
	receiver := &webhook.Router{DocCompleted: func(ctx context.Context, e *events.DocCompleted) error {
		if e.Token == d.Fatal {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		}
		time.Sleep(200 * time.Millisecond) // Whatever runs beside the fatal event dies with it.
		return d.Kind.Write(ctx, `INSERT INTO effects VALUES ($1, $2)`, e.Token, string(e.Type))
	}}
	options := &inbox.Options{Now: func() time.Time { return time.Now().Add(d.Ahead) }}
	_, err = inbox.New(client, d.Kind.Open(t, d.Database, "loans", 10), receiver, options).Check(t.Context())
	testkit.Must(t, err)
}

// checkInAnotherProcess starts this test program again, as a doomed replica.
func (w *world) checkInAnotherProcess(fatal sonarview.Request) (died bool) {
	w.t.Helper()
	description, err := json.Marshal(doomed{w.kind, w.database, w.URL, w.APIKey, fatal.Token, time.Duration(w.ahead.Load())})
	w.must(err)
	test, _, _ := strings.Cut(w.t.Name(), "/")
	cmd := exec.CommandContext(w.ctx, os.Args[0], "-test.run=^"+test+"$")
	cmd.Env = append(cmd.Environ(), doomedVariable+"="+string(description), "GORACE=atexit_sleep_ms=0")
	out, err := cmd.CombinedOutput()
	if died = cmd.ProcessState != nil && !cmd.ProcessState.Exited(); err != nil && !died {
		w.t.Fatalf("the replica failed: %v\n%s", err, out)
	}
	return died
}

func TestAnEventThatKillsTheProcessBacksOffAndTheOthersFinish(t *testing.T) {
	if description := os.Getenv(doomedVariable); description != "" {
		var d doomed
		testkit.Must(t, json.Unmarshal([]byte(description), &d))
		d.check(t)
		return
	}
	onEachStore(t, setup{stores: bothDatabases}, func(t *testing.T, w *world) {
		loans := w.loans(4)
		fatal, rest := loans[0], loans[1:]
		w.completeUnheard(loans...)
		deaths := 0
		for range 8 {
			if w.checkInAnotherProcess(fatal) {
				deaths++
			}
			w.pass(6 * time.Minute)
		}
		if deaths < 2 || deaths > 4 {
			t.Errorf("%d of 8 restarts died", deaths)
		}
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, rest...))
		w.wantProblems(inbox.ProblemReceiverStuck)
		problem := only(t, w.problems())
		testkit.Equal(t, problem.Token, fatal.Token)
		testkit.Equal(t, problem.Attempts, deaths)

		w.retry() // This process has the fixed receiver.
		w.check()
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, loans...))
		w.wantProblems()
	})
}

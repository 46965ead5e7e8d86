package inbox_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

// version1Commit is the last one whose code used version 1 of the tables.
const version1Commit = "689ca63"

func buildVersion1(t *testing.T) (program string) {
	t.Helper()
	dir := t.TempDir()
	if out, err := exec.Command("git", "-C", rig.Root(), "archive", "-o", dir+"/old.tar", version1Commit).CombinedOutput(); err != nil {
		rig.Missing(t, fmt.Sprintf("commit %s (%v: %s)", version1Commit, err, out))
	}
	rig.Run(t, dir, nil, "tar", "-xf", "old.tar")
	folder := filepath.Join(dir, "internal", "trials", "version1")
	testkit.Must(t, os.CopyFS(folder, os.DirFS("testdata/version1")))
	rig.Run(t, folder, []string{"GOWORK=off"}, "go", "build", "-buildvcs=false", "-o", "version1")
	return filepath.Join(folder, "version1")
}

// oldReplica is a process of that code, in a world's database.
type oldReplica struct {
	w   *world
	url string
}

// startOld returns what the program has printed, as an error, if it does not start.
func (w *world) startOld(program string) (oldReplica, error) {
	w.t.Helper()
	database := w.database
	if w.kind.Dialect == dedupe.PostgreSQL && !strings.Contains(database.Source, "sslmode") {
		database = database.With(w.t, "sslmode", "disable")
	}
	cmd, log := exec.Command(program, string(w.kind.Dialect), database.Source, w.URL, w.APIKey), new(testkit.Buffer)
	cmd.Stderr = log
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	w.must(errors.Join(inputErr, outputErr, cmd.Start()))
	stop := sync.OnceValue(func() error { return errors.Join(input.Close(), cmd.Wait()) })
	w.t.Cleanup(func() { _ = stop() })

	old := oldReplica{w: w}
	if _, err := fmt.Fscanln(output, &old.url); err != nil {
		return old, fmt.Errorf("%w: %s", stop(), log)
	}
	return old, nil
}

// call runs a method of the old inbox, and returns its result as JSON.
func (old oldReplica) call(method string, r inbox.Request) ([]byte, error) {
	body, err := json.Marshal(r)
	old.w.must(err)
	answer, err := http.Post(old.url+"/"+method, "application/json", bytes.NewReader(body))
	old.w.must(err)
	defer answer.Body.Close()
	if body, err = io.ReadAll(answer.Body); answer.StatusCode != 200 {
		return nil, errors.New(string(body))
	}
	return body, err
}

func (old oldReplica) do(method string, r inbox.Request) []byte {
	old.w.t.Helper()
	result, err := old.call(method, r)
	old.w.must(err)
	return result
}

// live takes the old code through every state that it stores, and returns the signature requests by name.
func (old oldReplica) live() map[string]sonarview.Request {
	w, r := old.w, map[string]sonarview.Request{}
	for _, name := range []string{"held", "stray", "unnumbered", "done"} {
		r[name] = w.create(name)
	}
	for _, name := range []string{
		"waiting", "paid", "recovered", "awaited", "erased", "planted", "failing", "failing check", "unconfirmed",
	} {
		r[name] = w.create(name)
		old.do("Track", recordOf(r[name]))
	}
	r["hers"] = w.hers("paid")
	old.do("Track", inbox.Request{Token: r["unnumbered"].Token})
	old.do("Track", inbox.Request{Token: r["done"].Token, Done: true})
	w.unheard(func() error {
		return errors.Join(w.Complete(r["recovered"].ID), w.Refuse(r["awaited"].ID, 0, "lost"), w.Expire(r["failing check"].ID))
	})
	w.SetEndpoint(old.url + "/hook")
	_, err := old.call("Check", inbox.Request{})
	testkit.Contains(w.t, err, "2 of 10") // One has no number, and the receiver fails for the other.

	w.must(errors.Join(
		w.View(r["paid"].ID, 0), w.Complete(r["paid"].ID), w.Complete(r["done"].ID), w.Cancel(r["erased"].ID),
		w.View(r["held"].ID, 0), w.Refuse(r["held"].ID, 0, "held"), w.Complete(r["stray"].ID), w.Complete(r["hers"].ID),
		w.Refuse(r["unnumbered"].ID, 0, "unnumbered"), w.Refuse(r["failing"].ID, 0, "failing"),
	))
	testkit.Equal(w.t, old.send(r["planted"], planted()), 503)
	w.breakStatus()
	w.must(w.Refuse(r["unconfirmed"].ID, 0, "unconfirmed"))
	w.intercept(nil)
	old.do("Sync", recordOf(r["paid"]))
	old.do("Replay", recordOf(r["paid"]))
	old.do("Erase", recordOf(r["erased"]))
	w.SetEndpoint("")
	return r
}

func (old oldReplica) send(r sonarview.Request, e events.Event) int {
	key := old.w.Key("")
	request := signed(key, payload(key, r, e))
	request.RequestURI = ""
	request.URL, _ = url.Parse(old.url + "/hook")
	answer, err := http.DefaultClient.Do(request)
	old.w.must(err)
	defer answer.Body.Close()
	return answer.StatusCode
}

// histories returns what the old code says about each signature request.
func (old oldReplica) histories(requests map[string]sonarview.Request) map[string]inbox.History {
	all := map[string]inbox.History{}
	for name, r := range requests {
		var found []inbox.History
		old.w.must(json.Unmarshal(old.do("Find", recordOf(r)), &found))
		all[name] = only(old.w.t, found)
	}
	return all
}

func TestADatabaseThatVersion1WroteOpensWhole(t *testing.T) {
	t.Parallel()
	program := buildVersion1(t)
	for name, upgrade := range map[string]func(*world){
		"many replicas at once": func(w *world) {
			replicas := []*inbox.Inbox{w.replica(), w.replica(), w.replica(), w.replica(), w.replica(), w.replica()}
			w.must(together(len(replicas), func(i int) error { return replicas[i].Migrate(w.ctx) }))
		},
		"the user's own tool": func(w *world) {
			w.applySplit(inbox.Upgrade(w.kind.Dialect, 2))
			w.must(w.Migrate(w.ctx))
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEachStore(t, setup{unstarted: true, receiver: everything}, func(_ *testing.T, w *world) {
				old, err := w.startOld(program)
				w.must(err)
				requests := old.live()
				before := old.histories(requests)

				upgrade(w)
				w.wantSameHistories(before)
				w.wantOldCodeStopped(old, program, requests)
				w.wantOldWorkGoesOn(requests)
				w.wantEraseLeavesNoName(requests)
			})
		})
	}
}

func (w *world) wantSameHistories(before map[string]inbox.History) {
	w.t.Helper()
	added := cmpopts.IgnoreFields(inbox.History{}, "NextCheck", "Problems", "DeliveryCount", "Actions")
	plannedAfresh := cmpopts.IgnoreFields(inbox.Delivery{}, "RetryAt")
	for _, want := range before {
		testkit.Equal(w.t, w.history(want.Token), want, added, plannedAfresh, cmpopts.EquateEmpty())
	}
}

func (w *world) wantOldCodeStopped(old oldReplica, program string, r map[string]sonarview.Request) {
	w.t.Helper()
	w.completeUnheard(r["waiting"])
	stored, queries := w.dump(), w.queries.Load()
	for _, name := range []string{"waiting", "paid", "held"} {
		testkit.Equal(w.t, old.send(r[name], &events.DocCompleted{}), 503)
	}
	for _, method := range []string{"Check", "Sync", "Replay", "Track", "Erase"} {
		if _, err := old.call(method, recordOf(r["waiting"])); err == nil {
			w.t.Errorf("the old code's %s succeeded", method)
		}
	}
	if _, err := w.startOld(program); err == nil {
		w.t.Error("the old code started")
	}
	testkit.Equal(w.t, w.queries.Load(), queries)
	testkit.Equal(w.t, w.dump(), stored)
}

func (w *world) wantOldWorkGoesOn(r map[string]sonarview.Request) {
	t := w.t
	w.attempt()
	testkit.Equal(t, w.health().Strays, []string{r["stray"].Token})
	testkit.Equal(t, w.effectsOf(events.TypeDocRefused), times(1, r["failing"], r["unconfirmed"]))

	w.track(recordOf(r["held"]), recordOf(r["stray"]), recordOf(r["unnumbered"]))
	w.check()
	w.checkFor(2*day, day)
	reasons := map[string]string{}
	for _, e := range w.take() {
		if refusal, ok := e.(*events.DocRefused); ok {
			reasons[refusal.ExternalID] = refusal.Reason
		}
	}
	testkit.Equal(t, reasons, map[string]string{
		"held": "held", "unnumbered": "unnumbered", "failing": "failing", "unconfirmed": "unconfirmed", "awaited": "",
	})
	w.sync(r["paid"].Token)
	testkit.Equal(t, w.effectsOf(events.TypeDocSigned), times(1, r["waiting"], r["stray"])) // None for what was paid before.

	w.reconnect()
	w.checkFor(day, day)
	testkit.Equal(t, w.Pending(), 0)
	completions := times(1, r["waiting"], r["stray"], r["recovered"])
	completions[r["paid"].Token] = 2 // The old code replayed it.
	testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), completions)
	testkit.Equal(t, w.effectsOf(events.TypeDocViewed), times(1, r["paid"], r["held"]))
	testkit.Equal(t, w.effectsOf(events.TypeDocCanceled), times(1, r["erased"]))
	testkit.Equal(t, w.effectsOf(events.TypeDocExpired), times(1, r["failing check"]))
	testkit.Equal(t, len(w.effectsOf(events.TypeDocRefused)), len(reasons))
	w.wantHealthy()

	w.must(w.Erase(w.ctx, "paid")) // Her body states that external id too.
	testkit.Equal(t, w.history(r["hers"].Token).Deliveries[0].Body, nil)
}

func (w *world) wantEraseLeavesNoName(requests map[string]sonarview.Request) {
	if w.kind.Dialect == dedupe.PostgreSQL {
		w.wantNoNameInStatistics()
		return
	}
	for _, r := range requests {
		w.must(w.Erase(w.ctx, r.Token))
	}
	testkit.Equal(w.t, w.fileHas(ana.Name), false)
}

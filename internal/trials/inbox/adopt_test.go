package inbox_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

type adoptFunc = func(context.Context, events.Event) (*inbox.Request, error)

// mine is an Adopt that takes whatever it is offered.
func mine(context.Context, events.Event) (*inbox.Request, error) { return &inbox.Request{}, nil }

// adoptWith restarts the replica with Options.Adopt, and returns a function that gives the offers so far.
func (w *world) adoptWith(fn adoptFunc) (offers func() []events.Event) {
	var mu sync.Mutex
	var list []events.Event
	w.options.Adopt = func(ctx context.Context, e events.Event) (*inbox.Request, error) {
		mu.Lock()
		list = append(list, e)
		mu.Unlock()
		return fn(ctx, e)
	}
	w.restart()
	return func() []events.Event {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(list)
	}
}

func TestAServiceThatNeverTracksPaysOnceAndKeepsEveryPDF(t *testing.T) {
	s := setup{unstarted: true, archive: true, options: inbox.Options{SoleOrganization: true}}
	onEachStore(t, s, func(t *testing.T, w *world) {
		w.adoptWith(func(ctx context.Context, e events.Event) (*inbox.Request, error) {
			if strings.HasPrefix(e.Common().ExternalID, "loan-") {
				return mine(ctx, e)
			}
			return nil, nil
		})
		w.must(w.Migrate(w.ctx))
		w.check()
		w.wantHealthy()

		var loans []sonarview.Request
		for i := range 22 { // So many would be an import, had they been tracked.
			loans = append(loans, w.create(fmt.Sprint("loan-", i)))
		}
		w.failFor(loans[1])
		w.must(errors.Join(w.View(loans[0].ID, 0), w.Complete(w.create("staging").ID), w.Cancel(w.create("loan-canceled").ID)))
		for _, r := range loans {
			w.must(w.Complete(r.ID))
		}
		w.must(w.client().Resend(w.ctx, loans[0].ID))
		w.failWith(nil)
		w.checkOnThreeReplicas()
		w.checkFor(2*day, day)

		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, loans...))
		for _, r := range loans {
			w.wantPDF(r)
		}
		testkit.Equal(t, len(w.archived()), len(loans))
		testkit.Equal(t, w.health().Open, 0)
		w.wantHealthy()
	})
}

func TestTheSisterGetsNothingAdoptedAndNoLinkFetched(t *testing.T) {
	for name, s := range map[string]setup{
		"with no way to ask":         {},
		"with a status by token":     {profile: sonarview.Options{Routes: byToken}},
		"SoleOrganization is untrue": {options: inbox.Options{SoleOrganization: true}},
	} {
		t.Run(name, func(t *testing.T) {
			s.archive, s.stores = true, bothDatabases
			onEachStore(t, s, func(t *testing.T, w *world) {
				keys, link := []webhook.Secret{w.Key(""), w.ownKey(sister)}, w.bait()
				offers := w.adoptWith(mine)
				hers := w.hers("loan-1")
				invented := sonarview.Request{Envelope: events.Envelope{Token: goldenToken(9), ExternalID: "loan-1"}}
				w.must(w.Complete(hers.ID))
				for _, key := range keys {
					for _, r := range []sonarview.Request{hers, invented} {
						w.post(key, payload(key, r, &events.DocCompleted{SignedFile: link}))
					}
				}
				w.checkFor(2*day, day)
				testkit.Equal(t, len(offers()), 0)
				testkit.Equal(t, w.effects(), 0)
				testkit.Equal(t, w.archived(), nil)
				testkit.Equal(t, w.history(hers.Token).Tracked, false)
			})
		})
	}
}

func TestUnderASharedKeyAdoptGetsTheAPIsVersion(t *testing.T) {
	onEachStore(t, setup{archive: true, profile: sonarview.Options{Routes: byToken}}, func(t *testing.T, w *world) {
		offers := w.adoptWith(mine)
		r := w.create("loan-1")
		forged := r
		forged.ExternalID = "loan-2"
		w.send(r, &events.DocCompleted{}) // Nobody has signed yet.
		testkit.Equal(t, w.effects(), 0)

		r = w.create("loan-3")
		forged.Token = r.Token
		w.completeUnheard(r)
		w.send(forged, &events.DocCompleted{SignedFile: w.bait()})
		offer := offers()[len(offers())-1].(*events.DocCompleted)
		testkit.Equal(t, offer.ExternalID, "loan-3")
		testkit.Equal(t, offer.SignedFile, "")
		testkit.Equal(t, w.history(r.Token).Request, inbox.Request{ID: r.ID, Token: r.Token, ExternalID: "loan-3", Organization: ours})

		w.checkFor(day, day)
		testkit.Equal(t, takeOne[*events.DocCompleted](w).ExternalID, "loan-3")
		w.wantPDF(r)
	})
}

func TestAdoptIsAskedAboutEachOfOurOrganizations(t *testing.T) {
	onEachStore(t, setup{proven: true, options: inbox.Options{Organizations: []string{"branch"}}}, func(t *testing.T, w *world) {
		offers := w.adoptWith(mine)
		branch := w.Create(sonarviewtest.Document{Organization: "branch"})
		w.must(errors.Join(w.Cancel(branch.ID), w.Cancel(w.hers("").ID)))
		testkit.Equal(t, only(t, offers()).Common().Token, branch.Token)
		testkit.Equal(t, w.effectsOf(events.TypeDocCanceled), times(1, branch))
		testkit.Equal(t, w.history(branch.Token).Organization, "branch")
		w.check()
		w.wantHealthy()
	})
}

func TestTheDeliveryGoesOnFromTheStoredRecord(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		numbered, done, overtaken := w.create("numbered"), w.create("done"), w.create("overtaken")
		w.adoptWith(func(_ context.Context, e events.Event) (*inbox.Request, error) {
			switch e.Common().Token {
			case numbered.Token:
				return &inbox.Request{ID: numbered.ID}, nil
			case done.Token:
				return &inbox.Request{Done: true}, nil
			}
			return &inbox.Request{ID: 99}, w.Track(w.ctx, inbox.Request{Token: overtaken.Token, Done: true})
		})
		w.must(errors.Join(w.Complete(numbered.ID), w.Complete(done.ID), w.Complete(overtaken.ID)))
		testkit.Equal(t, w.Pending(), 0)
		testkit.Equal(t, takeOne[*events.DocCompleted](w).RequestID, numbered.ID)
		testkit.Equal(t, w.history(numbered.Token).ExternalID, "numbered")
		testkit.Equal(t, w.actions(numbered.Token), []string{"adopt"})
		testkit.Equal(t, w.history(done.Token).Done, true)
		testkit.Equal(t, w.history(overtaken.Token).Request, inbox.Request{Token: overtaken.Token, Done: true})
	})
}

func TestWhatAdoptDisownsStaysHeldWithNoAlarm(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		w.adoptWith(func(context.Context, events.Event) (*inbox.Request, error) { return nil, nil })
		r := w.create("staging")
		w.must(w.Complete(r.ID))
		testkit.Equal(t, w.Pending(), 0)
		w.checkFor(3*day, day)
		testkit.Equal(t, w.health().Held, 1)
		w.wantHealthy()

		w.track(recordOf(r))
		w.check()
		testkit.Equal(t, takeOne[*events.DocCompleted](w).Recovered, false)
	})
}

func TestAnAdoptThatFailsIsTriedAgain(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		for name, broken := range map[string]adoptFunc{
			"an error":      func(context.Context, events.Event) (*inbox.Request, error) { return &inbox.Request{}, errBug },
			"a skip":        func(context.Context, events.Event) (*inbox.Request, error) { return nil, webhook.ErrSkip },
			"a panic":       func(context.Context, events.Event) (*inbox.Request, error) { panic("no table") },
			"another token": func(context.Context, events.Event) (*inbox.Request, error) { return &inbox.Request{Token: "t"}, nil },
		} {
			w.adoptWith(broken)
			r := w.create(name)
			testkit.Equal(t, w.send(r, &events.DocCanceled{}), 503)
			w.attempt()
			w.wantProblems(inbox.ProblemAdoptFailed)

			w.adoptWith(mine)
			w.checkFor(time.Hour, 30*time.Minute)
			testkit.Equal(t, takeOne[*events.DocCanceled](w).Token, r.Token)
			w.wantHealthy()
		}
	})
}

func TestNothingIsAdoptedBesideAnOpenOrCompletedRequestWithItsExternalID(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		w.adoptWith(mine)
		w.loan("open")
		w.must(errors.Join(w.Complete(w.loan("completed").ID), w.Expire(w.loan("expired").ID), w.Complete(w.loan("").ID)))
		w.check()
		rig.Exec(t, w.db, `DELETE FROM effects`)

		second := map[string]sonarview.Request{}
		for _, id := range []string{"open", "completed", "expired", ""} {
			second[id] = w.create(id)
			w.must(w.Complete(second[id].ID))
		}
		w.checkFor(2*day, day)
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, second["expired"], second[""]))
		w.wantProblems(nOf(2, inbox.ProblemSameExternalID)...)

		w.track(recordOf(second["open"]), inbox.Request{Token: second["completed"].Token, Done: true})
		w.check()
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, second["expired"], second[""], second["open"]))
		w.wantHealthy()
	})
}

func TestOfTwoReplicasThatAdoptOneExternalIDAtOnceOneWins(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		var both sync.WaitGroup
		w.adoptWith(func(ctx context.Context, e events.Event) (*inbox.Request, error) {
			both.Done()
			both.Wait()
			return mine(ctx, e)
		})
		replicas, key := []*inbox.Inbox{w.Inbox, w.replica()}, w.Key("")
		const rounds = 8
		for round := range rounds {
			both.Add(2)
			w.must(together(2, func(i int) error {
				body := payload(key, w.create(fmt.Sprint("loan-", round)), &events.DocCompleted{})
				replicas[i].Dispatch(w.ctx, body, webhooktest.Sign(key, body))
				return nil
			}))
		}
		testkit.Equal(t, w.effects(), rounds)
		w.wantProblems(nOf(rounds, inbox.ProblemSameExternalID)...)
	})
}

func TestWhatWasHeldBeforeAdoptWasSetIsNotOffered(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		r := w.create("paid by hand")
		w.must(w.Complete(r.ID))
		offers := w.adoptWith(mine)
		w.retry()
		w.retry(r.Token)
		w.checkFor(3*day, day)
		testkit.Equal(t, len(offers()), 0)
		w.wantProblems(inbox.ProblemStray)
	})
}

func TestAnAdoptedRequestWithNoNumberClosesWithItsEnding(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		w.adoptWith(mine)
		r := w.create("loan-1")
		w.must(w.View(r.ID, 0))
		w.checkFor(3*day, day)
		testkit.Equal(t, w.history("loan-1").Open, true)
		w.wantHealthy()

		w.must(w.Expire(r.ID))
		w.check()
		testkit.Equal(t, w.history("loan-1").Open, false)
		w.wantHealthy()
	})
}

func TestAdoptWithNoOrganizationToGoByIsRefused(t *testing.T) {
	onEachStore(t, setup{stores: oneStore}, func(t *testing.T, w *world) {
		w.profile.Organization = ""
		w.adoptWith(mine)
		testkit.Contains(t, w.Migrate(w.ctx), "Adopt", "SoleOrganization")
	})
}

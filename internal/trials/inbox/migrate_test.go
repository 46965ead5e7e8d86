package inbox_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/inbox/pgxstore"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

var lookalikes = map[string][]events.Person{
	"one address":          {{Name: "Ana", Email: "casa@example.com"}, {Name: "Bruno", Email: "Casa@example.com"}},
	"one name":             {{Name: "José Silva"}, {Name: "José Silva"}},
	"one name and address": {{Name: "Ana", Email: "casa@example.com"}, {Name: "Ana", Email: "casa@example.com"}},
}

// markWithOnce processes an event as a service did before it had an inbox.
func (w *world) markWithOnce(token string, e events.Event) {
	w.t.Helper()
	ledger := dedupe.NewSQL(w.db, w.kind.Dialect, nil)
	w.must(ledger.Migrate(w.ctx))
	e.Common().Token = token
	w.must(dedupe.Once(ledger, webhook.ReceiverFunc(func(context.Context, events.Event) error { return nil })).Receive(w.ctx, e))
}

func TestTheMarksOfOnceStillCount(t *testing.T) {
	onEachStore(t, setup{name: "default", unstarted: true}, func(t *testing.T, w *world) {
		plain, capitals := w.create("plain"), w.create("capitals")
		w.markWithOnce(plain.Token, &events.DocCompleted{})
		w.markWithOnce(strings.ToUpper(capitals.Token), &events.DocRefused{Signer: ana})
		w.markWithOnce(strings.ToUpper(capitals.Token), &events.DocCanceled{})
		w.must(w.Migrate(w.ctx))
		w.track(recordOf(plain), recordOf(capitals))

		w.must(w.Complete(plain.ID))
		w.must(w.Refuse(capitals.ID, 0, "no"))
		w.must(w.Cancel(capitals.ID))
		testkit.Equal(t, w.Pending(), 0)
		testkit.Equal(t, w.check().Duplicates, 3)
		testkit.Equal(t, w.effects(), 0)

		for range 2 {
			w.must(w.Replay(w.ctx, "capitals", events.TypeDocRefused))
			takeOne[*events.DocRefused](w)
		}
	})
}

func TestAMarkForTheAddressAloneStillCounts(t *testing.T) {
	onEachStore(t, setup{name: "default"}, func(t *testing.T, w *world) {
		for name, signers := range lookalikes {
			r := w.Create(sonarviewtest.Document{Signers: signers})
			w.markWithOnce(r.Token, &events.DocRefused{Signer: signers[1]})
			w.track(recordOf(r))
			w.must(w.Refuse(r.ID, 1, "no"))
			w.must(w.Refuse(r.ID, 0, "nor I"))
			_, err := w.Sync(w.ctx, r.Token)
			w.must(err)
			if got := w.take(); len(got) != 1 || got[0].(*events.DocRefused).Reason != "nor I" {
				t.Errorf("%s: got %+v, want only the second refusal", name, got)
			}
		}
	})
}

func TestANewNameIsRefusedWhileDefaultHasMarks(t *testing.T) {
	onEachStore(t, setup{unstarted: true}, func(t *testing.T, w *world) {
		r := w.create("loan-1")
		w.markWithOnce(r.Token, &events.DocCompleted{})
		w.unheard(func() error { return w.Complete(r.ID) })
		for range 2 {
			testkit.Contains(t, w.Migrate(w.ctx), `name the store "default"`, "FreshMarks")
		}
		w.track(recordOf(r)) // The service has ignored that error.
		testkit.Equal(t, w.send(r, &events.DocCompleted{}), 503)
		_, err := w.Check(w.ctx)
		testkit.Contains(t, err, "call Migrate")
		_, err = w.Sync(w.ctx, "loan-1")
		testkit.Contains(t, err, "call Migrate")
		testkit.Equal(t, w.effects(), 0)

		w.options.FreshMarks = true
		w.must(w.replica().Migrate(w.ctx))
		w.must(w.Migrate(w.ctx)) // The name is no longer new.
		testkit.Equal(t, w.check().Recovered, 1)
	})
}

func TestTwoNamesKeepApart(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		archive := w.inboxOn(w.kind.Open(t, w.database, "archive", 2))
		w.must(archive.Migrate(w.ctx))
		r := w.loan("loan-1")
		w.must(w.Cancel(r.ID))
		_, err := archive.Find(w.ctx, r.Token)
		testkit.ErrorIs(t, err, inbox.ErrNotFound)

		w.must(archive.Track(w.ctx, recordOf(r)))
		w.must(archive.Erase(w.ctx, r.Token))
		_, err = archive.Check(w.ctx)
		w.must(err)
		testkit.Equal(t, w.effects(), 2)
		testkit.Contains(t, string(w.delivery("loan-1").Body), ana.Name)
	})
}

// wantWorking takes a signature request through a delivery and a check.
func (w *world) wantWorking() {
	w.t.Helper()
	w.must(w.Migrate(w.ctx))
	r := w.loan("working")
	w.must(w.Complete(r.ID))
	testkit.Equal(w.t, w.check().Duplicates, 1)
	w.must(w.Erase(w.ctx, r.Token))
	testkit.Equal(w.t, w.effects(), 1)
}

func TestMigrateFromManyReplicas(t *testing.T) {
	onEachStore(t, setup{unstarted: true, connections: 1}, func(_ *testing.T, w *world) {
		var replicas []*inbox.Inbox
		for range 8 {
			replicas = append(replicas, w.replica())
		}
		w.must(together(len(replicas), func(i int) error { return replicas[i].Migrate(w.ctx) }))
		w.wantWorking()
	})
}

func TestMigrateWaitsForAnotherReplicaWhateverTheLockTimeout(t *testing.T) {
	onEachStore(t, setup{unstarted: true, only: dedupe.PostgreSQL}, func(t *testing.T, w *world) {
		const migrationLock int64 = 0x736f6e6172736967
		other, err := w.db.BeginTx(w.ctx, nil)
		w.must(err)
		_, err = other.ExecContext(w.ctx, `SELECT pg_advisory_xact_lock($1)`, migrationLock)
		w.must(err)
		time.AfterFunc(time.Second, func() { _ = other.Rollback() })

		w.database = w.database.With(t, "lock_timeout", "500ms")
		w.must(w.replica().Migrate(w.ctx))
		w.wantWorking()
	})
}

func TestTheSchemaCanBeAppliedByHand(t *testing.T) {
	onEachStore(t, setup{unstarted: true}, func(t *testing.T, w *world) {
		for range 2 {
			rig.Exec(t, w.db, inbox.Schema(w.kind.Dialect))
		}
		testkit.Equal(t, rig.Count(t, w.db, `SELECT max(version) FROM sonarsign_inbox_version`), inbox.SchemaVersion)
		w.wantWorking()
	})
}

func TestARoleThatCannotCreateTablesIsEnough(t *testing.T) {
	onEachStore(t, setup{unstarted: true, only: dedupe.PostgreSQL}, func(t *testing.T, w *world) {
		rig.Exec(t, w.db, inbox.Schema(dedupe.PostgreSQL))
		owner, demoted := w.database.Open(t, 1), w.database.Open(t, 1)
		rig.Demote(t, demoted, owner)
		var role string
		w.must(demoted.QueryRow(`SELECT current_user`).Scan(&role))
		w.database = w.database.With(t, "role", role)
		w.restart()
		testkit.Contains(t, w.store.Exec(w.ctx, `CREATE TABLE mine ()`), "permission denied")
		w.wantWorking()

		rig.Exec(t, w.db, `DROP TABLE sonarsign_inbox_state`)
		testkit.Contains(t, w.Migrate(w.ctx), "creating the tables", "permission denied")
	})
}

func TestTablesOfALaterVersionAreRefused(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		rig.Exec(t, w.db, `INSERT INTO sonarsign_inbox_version VALUES (98, 2)`)
		w.wantWorking() // That version only added to the tables.
		rig.Exec(t, w.db, `INSERT INTO sonarsign_inbox_version VALUES (99, 99)`)
		testkit.Contains(t, w.Migrate(w.ctx), "version 99")
	})
}

// With PostgreSQL's default search path, a schema that is named after the role comes before "public".
func TestASchemaThatComesEarlierInThePathHidesNoMark(t *testing.T) {
	onEachStore(t, setup{only: dedupe.PostgreSQL, name: "default"}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.must(w.Complete(r.ID))
		earlier := rig.NewDatabase(t, dedupe.PostgreSQL).Schema
		w.database = w.database.With(t, "search_path", earlier+","+w.database.Schema)
		w.restart()

		w.must(dedupe.NewSQL(w.database.Open(t, 1), dedupe.PostgreSQL, nil).Migrate(w.ctx))
		w.must(pgxstore.New(w.database.Pool(t, 1), "default").Migrate(w.ctx))
		w.must(w.Migrate(w.ctx))
		testkit.Equal(t, rig.Count(t, w.db, `SELECT count(*) FROM pg_tables WHERE schemaname = $1`, earlier), 0)
		w.track(recordOf(r))
		w.check()
		testkit.Equal(t, w.send(r, &events.DocCompleted{}), 200)
		testkit.Equal(t, w.effects(), 1)
	})
}

func TestARenamedInboxIsRefusedAndRegisteredNamesGoOn(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		registered := w.inboxOn(w.kind.Open(t, w.database, "leases", 1))
		w.must(registered.Migrate(w.ctx))
		w.must(w.Complete(w.loan("loan-1").ID))

		renamed := w.inboxOn(w.kind.Open(t, w.database, "Loans", 1))
		testkit.Contains(t, renamed.Migrate(w.ctx), `"loans"`, `"Loans"`, "FreshMarks")
		w.must(registered.Migrate(w.ctx))
		w.must(w.Migrate(w.ctx))
	})
}

// applySplit runs statements as a simple migration tool does: cut at each ";", in one transaction.
func (w *world) applySplit(statements string) {
	w.t.Helper()
	tx, err := w.db.Begin()
	w.must(err)
	defer func() { _ = tx.Rollback() }()
	for statement := range strings.SplitSeq(statements, ";") {
		if strings.TrimSpace(statement) != "" {
			_, err := tx.Exec(statement)
			w.must(err)
		}
	}
	w.must(tx.Commit())
}

func TestTheSchemaCanBeSplitAtEachSemicolon(t *testing.T) {
	onEachStore(t, setup{unstarted: true}, func(_ *testing.T, w *world) {
		w.applySplit(inbox.Schema(w.kind.Dialect))
		w.wantWorking()
	})
}

func TestADumpOfTheSchemaAloneStarts(t *testing.T) {
	for name, create := range map[string]func(*world){
		"version 1":    func(w *world) { w.load("version1_postgresql.sql") },
		"this version": func(w *world) { w.must(w.Migrate(w.ctx)) },
	} {
		t.Run(name, func(t *testing.T) {
			onEachStore(t, setup{unstarted: true, stores: []string{"pgxstore"}}, func(t *testing.T, w *world) {
				create(w)
				dir, server := t.TempDir(), os.Getenv("DATABASE_URL")
				rig.Run(t, dir, nil, rig.Program(t, "pg_dump"), "--schema-only", "--clean", "-n", w.database.Schema, "-f", "dump", server)
				rig.Run(t, dir, nil, rig.Program(t, "psql"), "-X", "-v", "ON_ERROR_STOP=1", "-f", "dump", server)
				testkit.Equal(t, rig.Count(t, w.db, `SELECT count(*) FROM sonarsign_inbox_version`), 0)
				w.restart()
				w.wantWorking()
			})
		})
	}
}

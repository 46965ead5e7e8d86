package inbox_test

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

// selectAll returns each value of each row of a query, as text.
func (w *world) selectAll(query string) (values []string) {
	w.t.Helper()
	rows, err := w.db.Query(query)
	w.must(err)
	defer rows.Close()
	columns, err := rows.Columns()
	w.must(err)
	for rows.Next() {
		row := make([]any, len(columns))
		for i := range row {
			row[i] = new([]byte)
		}
		w.must(rows.Scan(row...))
		for _, value := range row {
			values = append(values, string(*value.(*[]byte)))
		}
	}
	w.must(rows.Err())
	return values
}

// dump returns every column of every table in the database.
func (w *world) dump() string {
	w.t.Helper()
	tables := `SELECT tablename FROM pg_tables WHERE schemaname = current_schema()`
	if w.kind.Dialect == dedupe.SQLite {
		tables = `SELECT name FROM sqlite_schema WHERE type = 'table'`
	}
	var values []string
	for _, table := range w.selectAll(tables) {
		values = append(values, w.selectAll(`SELECT * FROM `+table)...)
	}
	return strings.Join(values, "\n")
}

func TestAfterEraseNoTableHoldsPersonalData(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		const phone, reason, link = "+5511987654321", "my divorce", "https://files.example.invalid/secret.pdf"
		personal := []string{ana.Name, ana.Email, bruno.Name, bruno.Email, phone, reason, link}
		r, untracked := w.loan("loan-1"), w.create("untracked")
		everyKind := func() {
			base := events.Base{Envelope: events.Envelope{Signers: []events.Signer{{Name: ana.Name, Email: ana.Email, Phone: phone}}}}
			w.failWith(nil)
			w.send(r, &events.DocCompleted{Base: base, SignedFile: link})
			w.send(untracked, &events.DocRefused{Base: base, Reason: reason})
			w.post(w.Key(""), fmt.Appendf(nil, `{"token": %q, "name": %q`, r.Token, bruno.Name))
			w.post(w.Key(sister), payload(w.Key(sister), r, &events.DocViewed{Signer: bruno}))
			w.failWith(errors.New("cannot write to " + bruno.Email))
			w.send(r, &events.DocRefused{Signer: bruno, Reason: reason})
			_, err := w.Sync(w.ctx, "loan-1")
			testkit.Contains(t, err, bruno.Email)
		}
		w.unheard(func() error { return w.Cancel(r.ID) })
		everyKind()
		testkit.Contains(t, w.dump(), personal...)

		w.must(errors.Join(w.Erase(w.ctx, "loan-1"), w.Erase(w.ctx, untracked.Token)))
		testkit.Omits(t, w.dump(), personal...)
		testkit.Equal(t, w.history("loan-1").Erased, true)

		everyKind()
		w.RotateKey() // Under a new key they are new rows.
		everyKind()
		testkit.Omits(t, w.dump(), personal...)
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, r))
	})
}

func TestEraseLosesNoEventAndSparesOtherEnvelopes(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		r, other := w.loan("loan-1"), w.loan("other")
		w.must(w.View(other.ID, 0))
		w.check()
		w.take()
		w.failWith(errBug)
		w.must(w.Complete(r.ID))
		w.failWith(nil)
		w.must(w.Erase(w.ctx, "loan-1"))

		w.check()
		testkit.Equal(t, takeOne[*events.DocCompleted](w).Recovered, true)
		w.must(w.Replay(w.ctx, "loan-1", events.TypeDocCompleted))
		takeOne[*events.DocCompleted](w)
		testkit.Contains(t, string(w.delivery("other").Body), ana.Name)
	})
}

func TestAReceiverMayEraseItsOwnEnvelope(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		w.beforeEach(func(ctx context.Context, e events.Event) error { return w.Erase(ctx, e.Common().Token) })
		w.must(w.Cancel(w.loan("loan-1").ID))
		w.pass(time.Hour)
		w.check()
		testkit.Equal(t, w.effects(), 1)
		testkit.Equal(t, w.delivery("loan-1").Outcome, inbox.OutcomeProcessed)
		testkit.Omits(t, w.dump(), ana.Name)
	})
}

func TestEraseFindsABodyByTheExternalIDThatItStates(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		bare, untracked := w.create("C1"), w.create("C2")
		w.track(inbox.Request{Token: bare.Token})
		w.must(errors.Join(w.Cancel(bare.ID), w.Cancel(untracked.ID)))
		w.must(errors.Join(w.Erase(w.ctx, "C1"), w.Erase(w.ctx, "C2")))
		testkit.Omits(t, w.dump(), ana.Name, ana.Email)
	})
}

func TestEraseOfAUUIDKeepsNoLaterBody(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.create("loan-1")
		testkit.ErrorIs(t, w.Erase(w.ctx, "loan-1"), inbox.ErrNotFound)
		w.must(w.Erase(w.ctx, strings.ToUpper(r.Token)))
		w.must(w.View(r.ID, 0))
		w.track(recordOf(r))
		w.must(w.Complete(r.ID))
		takeOne[*events.DocCompleted](w)
		testkit.Omits(t, w.dump(), ana.Name, ana.Email)
	})
}

// fillWithNames stores Ana's name in bodies, errors and notes.
func (w *world) fillWithNames() []sonarview.Request {
	w.t.Helper()
	w.failWith(errors.New("cannot pay " + ana.Name))
	list := w.loans(4)
	for i, r := range list {
		w.must(w.Refuse(r.ID, 0, strings.Repeat(ana.Name, 1+i*i*100))) // The larger ones take several pages.
		w.must(w.Dismiss(w.ctx, r.Token, "called "+ana.Name))
	}
	return list
}

func TestPostgreSQLKeepsNoStatisticsOnPersonalColumns(t *testing.T) {
	onEachStore(t, setup{stores: []string{"pgxstore"}}, func(t *testing.T, w *world) {
		w.fillWithNames()
		w.wantNoNameInStatistics()
		testkit.Contains(t, w.dump(), ana.Name)
	})
}

func (w *world) wantNoNameInStatistics() {
	w.t.Helper()
	for _, table := range w.selectAll(`SELECT tablename FROM pg_tables WHERE schemaname = current_schema()`) {
		rig.Exec(w.t, w.db, `ANALYZE `+table)
	}
	statistics := strings.Join(w.selectAll(`SELECT s::text FROM pg_stats s WHERE schemaname = current_schema()`), "\n")
	testkit.Contains(w.t, statistics, "sonarsign_deliveries")
	testkit.Omits(w.t, statistics, ana.Name, hex.EncodeToString([]byte(ana.Name)))
}

// fileHas reports whether SQLite's main file holds a text after a checkpoint. Another program
// reads it, since closing the file in this one would drop SQLite's locks.
func (w *world) fileHas(text string) bool {
	w.t.Helper()
	rig.Exec(w.t, w.db, `PRAGMA wal_checkpoint(TRUNCATE)`)
	return strings.Contains(rig.Run(w.t, "", nil, "cat", w.database.Path), text)
}

func TestErasedNamesLeaveSQLitesFile(t *testing.T) {
	onEachStore(t, setup{only: dedupe.SQLite}, func(t *testing.T, w *world) {
		w.store.DB.SetMaxIdleConns(0) // No connection can profit from the settings of an earlier one.
		list := w.fillWithNames()
		testkit.Equal(t, w.fileHas(ana.Name), true)
		for _, r := range list {
			w.must(w.Erase(w.ctx, r.Token))
		}
		testkit.Equal(t, w.fileHas(ana.Name), false)
	})
}

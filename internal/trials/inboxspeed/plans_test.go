package inboxspeed_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"modernc.org/sqlite"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

// recorder opens SQLite, and keeps the text of each statement.
type recorder struct {
	source     string
	statements sync.Map
}

func (r *recorder) Driver() driver.Driver { return new(sqlite.Driver) }

func (r *recorder) Connect(context.Context) (driver.Conn, error) {
	conn, err := r.Driver().Open(r.source)
	return recordedConn{conn, r}, err
}

type recordedConn struct {
	driver.Conn
	recorder *recorder
}

func (c recordedConn) Prepare(query string) (driver.Stmt, error) {
	c.recorder.statements.Store(query, true)
	return c.Conn.Prepare(query)
}

// SQLite has no statistics unless the user asks for them, so an empty database gets
// the same plans as a large one.
func TestNoStatementReadsTheClosedRows(t *testing.T) {
	ctx, provider := t.Context(), sonarviewtest.NewServer(nil)
	defer provider.Close()
	database := rig.NewDatabase(t, dedupe.SQLite)
	r := &recorder{source: database.Source}
	db := sql.OpenDB(r)
	defer db.Close()
	box := inbox.New(provider.Client(), inbox.SQL(db, dedupe.SQLite, "loans"), webhook.ReceiverFunc(func(context.Context, events.Event) error { return nil }),
		&inbox.Options{KeepBodies: time.Hour, Logger: testkit.Quiet})
	testkit.Must(t, box.Migrate(ctx))
	r.statements.Clear()

	provider.SetEndpoint(testkit.Serve(t, box.ServeHTTP))
	for range 2 {
		request := provider.Create(sonarviewtest.Document{})
		testkit.Must(t, provider.Refuse(request.ID, 0, "no"))
		_, healthErr := box.Health(ctx)
		testkit.Must(t, box.Track(ctx, inbox.Request{ID: request.ID, Token: request.Token}))
		_, checkErr := box.Check(ctx)
		testkit.Must(t, provider.Cancel(request.ID))
		_, listErr := box.Events(ctx, events.TypeDocCanceled, time.Now().Add(-time.Hour), time.Now())
		for _, err := range []error{healthErr, checkErr, listErr, box.Replay(ctx, request.Token, events.TypeDocCanceled), box.Erase(ctx, request.Token)} {
			testkit.Must(t, err)
		}
	}

	// These indexes hold only the rows that still need something.
	harmless := regexp.MustCompile(`_(open|any|retry|held|unpassed)\b|sonarsign_inboxes`)
	whole := regexp.MustCompile(`^SCAN (sonarsign_\w+|[der])\b|^SEARCH .*\(name=\?\)$`)
	explainer, count := database.Open(t, 1), 0
	for statement := range r.statements.Range {
		query := statement.(string)
		rows, err := explainer.Query("EXPLAIN QUERY PLAN "+query, make([]any, strings.Count(query, "?"))...)
		testkit.Must(t, err)
		for count++; rows.Next(); {
			var step string
			testkit.Must(t, rows.Scan(new(int), new(int), new(int), &step))
			if whole.MatchString(step) && !harmless.MatchString(step) {
				t.Errorf("%s, in:\n%s", step, query)
			}
		}
		testkit.Must(t, rows.Err())
	}
	if count < 25 {
		t.Errorf("only %d statements were seen", count)
	}
}

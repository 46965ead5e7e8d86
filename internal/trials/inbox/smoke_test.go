package inbox_test

import (
	"context"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
)

func TestSmoke(t *testing.T) {
	for _, kind := range rig.StoreKinds {
		t.Run(kind.Name, func(t *testing.T) {
			ctx := t.Context()
			p := sonarviewtest.NewServer(nil)
			defer p.Close()
			d := rig.NewDatabase(t, kind.Dialect)
			db := d.Open(t, 1)
			rig.Exec(t, db, `CREATE TABLE payouts (token text)`)
			box := inbox.New(p.Client(), kind.Open(t, d, "loans", 4), &webhook.Router{DocCompleted: func(ctx context.Context, e *events.DocCompleted) error {
				return kind.Write(ctx, `INSERT INTO payouts VALUES ($1)`, e.Token)
			}}, &inbox.Options{KeepBodies: time.Hour})
			testkit.Must(t, box.Migrate(ctx))
			testkit.Must(t, box.Migrate(ctx))
			s := httptest.NewServer(box)
			defer s.Close()
			p.SetEndpoint(s.URL)
			a, b, c := p.Create(sonarviewtest.Document{ExternalID: "a"}), p.Create(sonarviewtest.Document{}), p.Create(sonarviewtest.Document{})
			testkit.Must(t, box.Track(ctx, inbox.Request{ID: a.ID, Token: a.Token, ExternalID: "a"}, inbox.Request{Token: c.Token}))
			t.Log(box.Check(ctx))
			testkit.Must(t, p.Complete(a.ID))
			testkit.Must(t, p.Complete(b.ID))
			t.Log(box.Health(ctx))
			p.SetEndpoint("")
			testkit.Must(t, p.Complete(c.ID))
			testkit.Must(t, box.Track(ctx, inbox.Request{ID: b.ID, Token: b.Token}))
			t.Log(box.Match(ctx, c.ID))
			t.Log(box.Check(ctx))
			t.Log(box.Sync(ctx, "a"))
			testkit.Equal(t, rig.Count(t, db, `SELECT count(*) FROM payouts`), 3)
			testkit.Must(t, box.Replay(ctx, "a", events.TypeDocCompleted))
			testkit.Must(t, box.Replay(ctx, c.Token, events.TypeDocCompleted))
			testkit.Equal(t, rig.Count(t, db, `SELECT count(*) FROM payouts`), 5)
			t.Log(box.Events(ctx, events.TypeDocCompleted, time.Time{}, time.Time{}))
			testkit.Must(t, box.Resend(ctx, "a"))
			testkit.Must(t, box.Erase(ctx, "a"))
			h, err := box.Find(ctx, "a")
			t.Logf("%+v %v", h, err)
			t.Log(box.Health(ctx))
		})
	}
}

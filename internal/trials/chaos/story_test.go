package chaos_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

// story is what happens to one envelope.
type story struct {
	sonarview.Request
	refusals int           // by the first signers
	end      events.Status // or "" if it stays open
	late     bool          // its events outrun its order
	forged   bool          // the sister company forges events for it
	twin     *story        // her own envelope with the same external id, or nil
}

func invent(provider *sonarviewtest.Server, random *rand.Rand, n int) []story {
	create := func(i int, organization string) story {
		s := story{end: events.StatusCompleted}
		s.Request = provider.Create(sonarviewtest.Document{
			ExternalID:   fmt.Sprint("order-", i),
			Organization: organization,
			Signers:      []events.Person{{Name: "Inês", Email: "a@example.com"}, {Name: "João", Email: "b@example.com"}},
		})
		if random.IntN(10) < 3 {
			s.refusals = random.IntN(3)
			s.end = []events.Status{events.StatusCanceled, events.StatusExpired, ""}[random.IntN(3)]
		}
		return s
	}
	stories := make([]story, n)
	for i := range stories {
		s := create(i, "")
		s.late, s.forged = random.IntN(50) == 0, random.IntN(5) == 0
		if random.IntN(5) == 0 {
			twin := create(i, sisterCompany)
			s.twin = &twin
		}
		stories[i] = s
	}
	return stories
}

func (s story) play(provider *sonarviewtest.Server) error {
	err := provider.View(s.ID, 0)
	if s.twin != nil {
		err = errors.Join(err, s.twin.play(provider))
	}
	for i := range s.refusals {
		err = errors.Join(err, provider.Refuse(s.ID, i, "PostgreSQL refuses \x00"))
	}
	switch s.end {
	case events.StatusCompleted:
		return errors.Join(err, provider.Complete(s.ID))
	case events.StatusCanceled:
		return errors.Join(err, provider.Cancel(s.ID))
	case events.StatusExpired:
		return errors.Join(err, provider.Expire(s.ID))
	}
	return err
}

// store adds the orders, and has the example track them.
func store(t *testing.T, f *fleet, stories []story, late bool) {
	t.Helper()
	tx, err := f.db.Begin()
	testkit.Must(t, err)
	var rows strings.Builder
	for _, s := range stories {
		if s.late == late {
			fmt.Fprintf(&rows, "%s,%d,%s,%s,false\n", s.ExternalID, s.ID, s.Token, s.Organization)
			_, err := tx.Exec(`INSERT INTO orders (id, request_id, token, organization, status) VALUES ($1, $2, $3, $4, 'sent')`,
				s.ExternalID, s.ID, s.Token, s.Organization)
			testkit.Must(t, err)
		}
	}
	testkit.Must(t, tx.Commit())
	f.command(rows.String(), "adopt")
}

// watchStatuses has the database itself record each change of status.
func watchStatuses(t *testing.T, f *fleet) {
	t.Helper()
	const record = `INSERT INTO moves VALUES (OLD.status, NEW.status);`
	const trigger = `CREATE TRIGGER watch AFTER UPDATE ON orders FOR EACH ROW WHEN (OLD.status <> NEW.status) `
	rig.Exec(t, f.db, `CREATE TABLE moves (was text, became text)`)
	if f.dialect == dedupe.SQLite {
		rig.Exec(t, f.db, trigger+`BEGIN `+record+` END`)
		return
	}
	rig.Exec(t, f.db, `CREATE FUNCTION watch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN `+record+` RETURN NULL; END $$`)
	rig.Exec(t, f.db, trigger+`EXECUTE FUNCTION watch()`)
}

// verdict counts what went wrong.
type verdict struct{ Lost, Twice, Invented, Backwards, WrongStatus, BadPDFs, ForgedLinksFetched int }

func audit(t *testing.T, f *fleet, provider *sonarviewtest.Server, stories []story) (v verdict) {
	t.Helper()
	applied := tally(t, f, `SELECT order_id || ' ' || event || ' ' || signer FROM order_history WHERE event <> 'doc_viewed'`)
	statuses := tally(t, f, `SELECT id || ' ' || status FROM orders`)
	expect := func(row string) {
		v.Lost += max(1-applied[row], 0)
		v.Twice += max(applied[row]-1, 0)
		delete(applied, row)
	}
	for _, s := range stories {
		for _, signer := range s.Signers[:s.refusals] {
			expect(s.ExternalID + " doc_refused " + signer.Email)
		}
		if s.end != "" {
			expect(fmt.Sprintf("%s doc_%s ", s.ExternalID, s.end))
			v.WrongStatus += 1 - statuses[fmt.Sprint(s.ExternalID, " ", s.end)]
		} else {
			v.WrongStatus += 1 - statuses[s.ExternalID+" sent"] - statuses[s.ExternalID+" in_progress"]
		}
		pdf, err := os.ReadFile(filepath.Join(f.data, "archive", fmt.Sprint(s.ID, ".pdf")))
		if completed := s.end == events.StatusCompleted; completed != (err == nil) || completed && !bytes.Equal(pdf, provider.PDF(s.ID)) {
			v.BadPDFs++
		}
	}
	v.Invented = len(applied)
	v.Backwards = rig.Count(t, f.db, `SELECT count(*) FROM moves WHERE was NOT IN ('sent', 'in_progress') OR became IN ('draft', 'sent')`)
	return v
}

// tally counts each value that a query selects.
func tally(t *testing.T, f *fleet, query string) map[string]int {
	t.Helper()
	rows, err := f.db.Query(query)
	testkit.Must(t, err)
	defer rows.Close()
	counts := map[string]int{}
	for rows.Next() {
		var value string
		testkit.Must(t, rows.Scan(&value))
		counts[value]++
	}
	testkit.Must(t, rows.Err())
	return counts
}

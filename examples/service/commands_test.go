package main

import (
	"context"
	"fmt"
	"testing"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

func TestImportKeepsTheMarksOfALedger(t *testing.T) {
	s := newSite(t, nil)
	dialect := dedupe.SQLite
	if s.env["DATABASE_URL"] != "" {
		dialect = dedupe.PostgreSQL
	}
	ledger := dedupe.NewSQL(s.db, dialect, nil)
	testkit.Must(t, ledger.Migrate(t.Context()))
	once := dedupe.Once(ledger, webhook.ReceiverFunc(func(context.Context, events.Event) error { return nil }))

	rows := "\uFEFF" // A spreadsheet writes this, and ends its lines as below.
	existing := func(id, done string) sonarview.Request {
		r := s.provider.Create(sonarviewtest.Document{ExternalID: id})
		s.exec(`INSERT INTO orders VALUES ($1, $2, $3, $4, 'sent')`, id, r.ID, r.Token, r.Organization)
		rows += fmt.Sprintf("%s,%d,%s,%s,%s\r\n", id, r.ID, r.Token, r.Organization, done)
		testkit.Must(t, s.provider.Complete(r.ID))
		return r
	}
	existing("settled", "t")
	existing("missed", "0")
	marked := existing("marked", "FALSE")
	completion := &events.DocCompleted{Base: events.Base{Type: events.TypeDocCompleted, Envelope: marked.Envelope}}
	testkit.Must(t, once.Receive(t.Context(), completion))

	for _, name := range []string{"import", "adopt"} {
		out, err := s.try(rows, name)
		testkit.Must(t, err)
		testkit.Equal(t, out, "orders tracked: 3\n")
		s.sync("settled", "missed", "marked")
		testkit.Equal(t, s.history(), []string{"missed doc_completed"})
	}
}

func TestBadInput(t *testing.T) {
	s := newSite(t, nil)
	s.order("order-1")
	for _, row := range []struct {
		name, input string
		args        []string
		want        string
	}{
		{"an unknown subcommand", "", []string{"fnid", "order-1"}, "usage: service"},
		{"no order", "", []string{"add"}, "usage: service"},
		{"no token, and nothing can be adopted", "", []string{"add", "order-2"}, `"organization" in the profile`},
		{"the token before the number", "", []string{"add", "order-2", "abc", "2"}, "signature request's number"},
		{"no token", "", []string{"add", "order-2", "2", " "}, "and its token"},
		{"an id that is taken", "", []string{"add", "order-1", "2", "abc"}, "must both be new"},
		{"a short row", "order-2,2,abc\n", []string{"import"}, "id,number,token,organization,done"},
		{"a bad second row", "order-2,2,abc,,f\norder-3,3,def,,maybe\n", []string{"import"}, "row 2"},
	} {
		t.Run(row.name, func(t *testing.T) {
			_, err := s.try(row.input, row.args...)
			testkit.Contains(t, err, row.want)
			testkit.Equal(t, s.column(`SELECT id FROM orders`), []string{"order-1"})
			testkit.Equal(t, s.column(`SELECT external_id FROM sonarsign_requests`), []string{"order-1"})
		})
	}
}

func TestBadSettings(t *testing.T) {
	for _, row := range []struct{ name, value string }{
		{"CONSOLE_PASSWORD", "short"},
		{"SMTP_ADDR", "127.0.0.1:25"},
		{"MAIL_TO", "vendas@example.com"},
		{"SONARVIEW_PROFILE", "no-such-file.json"},
	} {
		t.Run(row.name, func(t *testing.T) {
			_, err := readConfig(func(name string) string { return map[string]string{row.name: row.value}[name] })
			testkit.Contains(t, err, row.name)
		})
	}
}

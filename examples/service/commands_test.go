package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

func TestFindEscapesWhatSignersWrote(t *testing.T) {
	s := newSite(t, nil)
	s.serve()
	r := s.order("order-1", events.Person{Name: "Inês\x1b[2J", Email: "ines@example.com"})
	testkit.Must(t, s.provider.Refuse(r.ID, 0, "Não\n\u202e\u009b\x00"))
	out := s.do("find", "order-1")
	testkit.Contains(t, out, `order "order-1" is sent`, `"doc_refused": confirmed, processed`, `"Inês\x1b[2J" refused: "Não\n\u202e\u009b`)
	testkit.Omits(t, out, "\x1b", "\u202e", "\u009b", "\x00")
	testkit.Equal(t, s.do("find", strings.ToUpper(r.Token)), out)
}

func TestEventThatOutranItsOrderIsKept(t *testing.T) {
	s := newSite(t, nil)
	s.serve()
	s.order("order-1")
	r := s.provider.Create(sonarviewtest.Document{ExternalID: "order-2"})
	testkit.Must(t, s.provider.Refuse(r.ID, 0, "Too dear."))
	testkit.Contains(t, s.do("find", r.Token), "is not tracked", "unchecked, untracked")

	s.do("add", "order-2", fmt.Sprint(r.ID), r.Token)
	s.do("sync", "order-2")
	testkit.Equal(t, s.history(), []string{"order-2 doc_refused Too dear."})
}

func TestSyncAndResend(t *testing.T) {
	s := newSite(t, nil)
	s.serve()
	r := s.order("order-1")
	s.do("health")
	s.provider.SetEndpoint("")
	testkit.Must(t, s.provider.Complete(r.ID))

	out, err := s.try("", "sync", "order-0", "order-1")
	testkit.ErrorIs(t, err, inbox.ErrNotFound)
	testkit.Contains(t, err, `"order-0"`)
	testkit.Contains(t, out, `"order-1": 1 recovered`)
	out, err = s.try("", "health")
	testkit.Contains(t, err, "a person is needed")
	testkit.Contains(t, out, "webhooks seem to have stopped")
	testkit.Contains(t, s.get("/metrics"), "sonarsign_inbox_missed 1\n", "sonarsign_inbox_needs_attention 1\n")

	s.provider.SetEndpoint(s.url + "/hooks/sign")
	s.do("resend", "order-1")
	s.await("the resent completion", func() bool { return strings.Contains(s.do("find", "order-1"), "duplicate") })
	testkit.Contains(t, s.get("/metrics"), "sonarsign_inbox_missed 0\n", "sonarsign_inbox_needs_attention 0\n")
	testkit.Equal(t, s.history(), []string{"order-1 doc_completed"})
}

func TestReplayRepairsAndDoublesNothing(t *testing.T) {
	s := newSite(t, nil)
	s.serve()
	signed := s.order("order-1")
	refused := s.order("order-2", events.Person{Name: "Ana", Email: "casa@example.com"}, events.Person{Name: "Rui", Email: "casa@example.com"})
	testkit.Must(t, errors.Join(s.provider.Complete(signed.ID), s.provider.Refuse(refused.ID, 0, "No."), s.provider.Refuse(refused.ID, 1, "Never.")))
	want := []string{"order-1 doc_completed", "order-2 doc_refused Never.", "order-2 doc_refused No."}
	testkit.Equal(t, s.history(), want)
	s.awaitPDF(signed.ID)

	// As if a bug had acknowledged the events and done nothing.
	s.exec(`DELETE FROM order_history`)
	s.exec(`UPDATE orders SET status = 'sent'`)
	testkit.Must(t, os.Remove(s.pdfPath(signed.ID)))
	for range 2 {
		s.do("replay", "doc_completed", "order-1")
		s.do("replay", "doc_refused", "order-2")
		testkit.Equal(t, s.history(), want)
	}
	testkit.Equal(t, s.column(`SELECT status FROM orders WHERE id = 'order-1'`), []string{"completed"})
	s.awaitPDF(signed.ID)

	// With the bodies gone, the refusals come from the API and have no reason.
	s.exec(`UPDATE sonarsign_deliveries SET body = NULL`)
	s.do("replay", "doc_refused", "order-2")
	testkit.Equal(t, s.history(), want)
}

func TestAdoptKeepsTheMarksOfALedger(t *testing.T) {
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
	testkit.Must(t, once.Receive(t.Context(), &events.DocCompleted{Base: events.Base{Type: events.TypeDocCompleted, Envelope: marked.Envelope}}))

	for range 2 {
		out, err := s.try(rows, "adopt")
		testkit.Must(t, err)
		testkit.Equal(t, out, "orders tracked: 3\n")
		s.do("sync", "settled", "missed", "marked")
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
		{"no order", "", []string{"replay", "doc_completed"}, "usage: service"},
		{"an unknown type", "", []string{"replay", "completed", "order-1"}, "the types that have one are"},
		{"the token before the number", "", []string{"add", "order-2", "abc", "2"}, "signature request's number"},
		{"no token", "", []string{"add", "order-2", "2", " "}, "has no Token"},
		{"an id that is taken", "", []string{"add", "order-1", "2", "abc"}, "must both be new"},
		{"a short row", "order-2,2,abc\n", []string{"adopt"}, "id,number,token,organization,done"},
		{"a bad second row", "order-2,2,abc,,f\norder-3,3,def,,maybe\n", []string{"adopt"}, "row 2"},
	} {
		t.Run(row.name, func(t *testing.T) {
			_, err := s.try(row.input, row.args...)
			testkit.Contains(t, err, row.want)
			testkit.Equal(t, s.column(`SELECT id FROM orders`), []string{"order-1"})
			testkit.Equal(t, s.column(`SELECT external_id FROM sonarsign_requests`), []string{"order-1"})
		})
	}
}

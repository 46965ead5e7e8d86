package main

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"

	"go.opentelemetry.io/otel/trace"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

// addOrder saves an order and tracks its signature request, both or neither. Call
// it as soon as you have created one, with the order's id as the external id.
func (s *service) addOrder(ctx context.Context, r inbox.Request) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // After Commit it does nothing.
	if _, err := tx.ExecContext(ctx, `INSERT INTO orders (id, request_id, token, organization, status) VALUES ($1, $2, $3, $4, $5)`,
		r.ExternalID, r.ID, r.Token, r.Organization, events.StatusSent); err != nil {
		return fmt.Errorf("saving order %q, whose id and token must both be new: %w", r.ExternalID, err)
	}
	if err := s.inbox.TrackTx(ctx, tx, r); err != nil {
		return err
	}
	return tx.Commit()
}

// receiver is the business logic. It gets only true events of tracked orders, and
// what it writes through dedupe.Tx happens once.
func (s *service) receiver() webhook.Receiver {
	return &webhook.Router{
		DocViewed:    func(ctx context.Context, e *events.DocViewed) error { return record(ctx, e, e.Signer, "") },
		DocRefused:   func(ctx context.Context, e *events.DocRefused) error { return record(ctx, e, e.Who(), e.Reason) },
		DocCanceled:  func(ctx context.Context, e *events.DocCanceled) error { return record(ctx, e, events.Person{}, "") },
		DocExpired:   func(ctx context.Context, e *events.DocExpired) error { return record(ctx, e, events.Person{}, "") },
		DocCompleted: s.complete,
	}
}

func (s *service) complete(ctx context.Context, e *events.DocCompleted) error {
	if err := record(ctx, e, events.Person{}, ""); err != nil {
		return err
	}
	tx, err := dedupe.Tx(ctx)
	if err != nil {
		return err
	}
	_, err = s.jobs.InsertTx(ctx, tx, archivePDF{RequestID: e.RequestID, Link: e.SignedFile}, nil)
	return err
}

// record updates an order's status, and adds a line to its history.
func record(ctx context.Context, e events.Event, signer events.Person, reason string) error {
	order, kind := e.Common().ExternalID, e.Common().Type
	slog.InfoContext(ctx, "applying", "order", order, "event", e, "recovered", e.Common().Recovered,
		"trace_id", trace.SpanContextFromContext(ctx).TraceID().String())
	tx, err := dedupe.Tx(ctx)
	if err != nil {
		return err
	}
	if err := advance(ctx, tx, order, e.Common().Status); err != nil {
		return err
	}

	// A replay adds only a line that is missing. Its refusal may come from the API,
	// and then has no reason.
	if ctx.Value(replaying{}) != nil {
		var recorded bool
		err := tx.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM order_history
			WHERE order_id = $1 AND event = $2 AND signer = $3 AND $4 IN ('', reason))`, order, kind, signer.Identity(), reason).Scan(&recorded)
		if err != nil || recorded {
			return err
		}
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO order_history (order_id, event, signer, reason) VALUES ($1, $2, $3, $4)`,
		order, kind, signer.Identity(), reason)
	return err
}

// advance moves an order only forward, since events arrive in any order.
func advance(ctx context.Context, tx *sql.Tx, order string, status events.Status) error {
	var stored events.Status
	// This locks the row against the order's other events, on both databases.
	err := tx.QueryRowContext(ctx, `UPDATE orders SET status = status WHERE id = $1 RETURNING status`, order).Scan(&stored)
	if err != nil {
		return fmt.Errorf("reading order %q: %w", order, err)
	}
	if status.Advances(stored) {
		_, err = tx.ExecContext(ctx, `UPDATE orders SET status = $1 WHERE id = $2`, status, order)
	}
	return err
}

// replaying marks the context of a replay, the one time that an event runs again.
type replaying struct{}

// replay runs the receiver again, to repair what a bug has left undone. It is safe
// to repeat: a status only advances, no line is doubled, and a PDF replaces itself.
func (s *service) replay(ctx context.Context, order string, t events.Type) error {
	return s.inbox.Replay(context.WithValue(ctx, replaying{}, true), order, t)
}

package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"

	"go.opentelemetry.io/otel/trace"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/webhook"
)

// addOrder saves an order and tracks its signature request, both or neither. Call
// it as soon as you have created one, with the order's id as the external id.
//
// Leave out the token if staff will create the document on the provider's site.
func (s *service) addOrder(ctx context.Context, r inbox.Request) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // After Commit it does nothing.
	if _, err := tx.ExecContext(ctx, `INSERT INTO orders (id, request_id, token, organization, status)
		VALUES ($1, $2, NULLIF($3, ''), $4, $5)`, r.ExternalID, r.ID, r.Token, r.Organization, events.StatusSent); err != nil {
		return fmt.Errorf("saving order %q, whose id and token must both be new: %w", r.ExternalID, err)
	}
	if r.Token != "" {
		if err := s.inbox.TrackTx(ctx, tx, r); err != nil {
			return err
		}
	}
	return tx.Commit()
}

// findOrder adopts a document of ours that nobody has tracked, if an order waits for it.
// Last year's contract is ours too, so an order that has ended adopts nothing.
func (s *service) findOrder(ctx context.Context, e events.Event) (*inbox.Request, error) {
	var status events.Status
	err := s.db.QueryRowContext(ctx, `SELECT status FROM orders WHERE id = $1`, e.Common().ExternalID).Scan(&status)
	switch {
	case errors.Is(err, sql.ErrNoRows), status.Final():
		return nil, nil
	case err != nil:
		return nil, err
	}
	return &inbox.Request{}, nil // The inbox fills it in from the event.
}

// receiver is the business logic. It gets only true events of tracked orders, and
// what it writes through inbox.Tx happens once.
func (s *service) receiver() *webhook.Router {
	return &webhook.Router{
		DocViewed:    func(ctx context.Context, e *events.DocViewed) error { return s.record(ctx, e, e.Signer, "") },
		DocRefused:   func(ctx context.Context, e *events.DocRefused) error { return s.record(ctx, e, e.Who(), e.Reason) },
		DocCanceled:  func(ctx context.Context, e *events.DocCanceled) error { return s.record(ctx, e, events.Person{}, "") },
		DocExpired:   func(ctx context.Context, e *events.DocExpired) error { return s.record(ctx, e, events.Person{}, "") },
		DocCompleted: func(ctx context.Context, e *events.DocCompleted) error { return s.record(ctx, e, events.Person{}, "") },
	}
}

// record updates an order's status, adds a line to its history, and tells of a completion.
func (s *service) record(ctx context.Context, e events.Event, signer events.Person, reason string) error {
	order, kind := e.Common().ExternalID, e.Common().Type
	slog.InfoContext(ctx, "applying", "order", order, "event", e, "recovered", e.Common().Recovered,
		"trace_id", trace.SpanContextFromContext(ctx).TraceID().String())
	tx, err := inbox.Tx(ctx)
	if err != nil {
		return err
	}
	if err := advance(ctx, tx, order, e.Common().Status); err != nil {
		return err
	}

	// A replay does only what a bug has left undone. Its refusal may come from the API,
	// and then has no reason.
	if e.Common().Replayed {
		var recorded bool
		err := tx.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM order_history
			WHERE order_id = $1 AND event = $2 AND signer = $3 AND $4 IN ('', reason))`, order, kind, signer.Identity(), reason).Scan(&recorded)
		if err != nil || recorded {
			return err
		}
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO order_history (order_id, event, signer, reason) VALUES ($1, $2, $3, $4)`,
		order, kind, signer.Identity(), reason)
	if err != nil || kind != events.TypeDocCompleted {
		return err
	}

	// A rollback cannot take back an e-mail, so the transaction only queues it.
	_, err = s.jobs.InsertTx(ctx, tx, signedMail{Order: order}, nil)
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

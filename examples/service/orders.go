package main

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"strings"

	"go.opentelemetry.io/otel/trace"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/reconcile"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

// orderPrefix starts the external id of every envelope that this service creates.
const orderPrefix = "order-"

// addOrder stores a request. Call it as soon as you have created one.
func (s *service) addOrder(ctx context.Context, r sonarview.Request) error {
	_, err := s.db.ExecContext(ctx,
		`INSERT INTO orders (id, request_id, token, organization, status) VALUES ($1, $2, $3, $4, $5)`,
		r.ExternalID, r.ID, r.Token, r.Organization, r.Status)
	return err
}

// lookup tells Confirm whose envelope an event is about.
func (s *service) lookup(ctx context.Context, e events.Event) (r reconcile.Record, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT request_id, organization, id FROM orders WHERE token = $1`,
		storable(e.Common().Token)).Scan(&r.RequestID, &r.Organization, &r.ExternalID)
	// An unknown token with one of our ids may have outrun addOrder's commit, so
	// its error stands and the provider tries again.
	if errors.Is(err, sql.ErrNoRows) && !strings.HasPrefix(e.Common().ExternalID, orderPrefix) {
		return r, webhook.ErrSkip
	}
	return r, err
}

// apply is the business logic. All its writes commit with the event's mark.
func (s *service) apply(ctx context.Context, e events.Event) error {
	var (
		signer, reason string
		archive        *archivePDF
	)
	switch e := e.(type) {
	case *events.DocSigned, *events.Unknown:
		return webhook.ErrSkip // DocCompleted reports the same completion.
	case *events.DocViewed:
		signer = e.Signer.Identity()
	case *events.DocRefused:
		signer, reason = e.Who().Identity(), e.Reason
	case *events.DocCompleted:
		archive = &archivePDF{RequestID: e.RequestID, Link: storable(e.SignedFile)}
	}

	tx, err := dedupe.Tx(ctx)
	if err != nil {
		return err
	}
	order, err := advance(ctx, tx, e.Common().Envelope)
	if err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, `INSERT INTO order_history (order_id, event, signer, reason) VALUES ($1, $2, $3, $4)`,
		order, e.Common().Type, storable(signer), storable(reason)); err != nil {
		return err
	}
	if archive != nil {
		if _, err := s.jobs.InsertTx(ctx, tx, *archive, nil); err != nil {
			return err
		}
	}
	slog.InfoContext(ctx, "applying", "order", order, "event", e, "recovered", e.Common().Recovered,
		"trace_id", trace.SpanContextFromContext(ctx).TraceID().String())
	return nil
}

// advance moves an order only forward, since events arrive in any order.
func advance(ctx context.Context, tx *sql.Tx, e events.Envelope) (order string, err error) {
	var stored events.Status
	// This locks the row against the envelope's other events, on both databases.
	err = tx.QueryRowContext(ctx, `UPDATE orders SET status = status WHERE token = $1 RETURNING id, status`, e.Token).Scan(&order, &stored)
	if err == nil && e.Status.Advances(stored) {
		_, err = tx.ExecContext(ctx, `UPDATE orders SET status = $1 WHERE id = $2`, e.Status, order)
	}
	return order, err
}

// storable replaces U+0000, which PostgreSQL would refuse on every retry.
func storable(text string) string { return strings.ReplaceAll(text, "\x00", "\uFFFD") }

// Package pgxstore keeps an inbox, or a plain ledger, in PostgreSQL through pgx.
// It is the only package of this SDK that links pgx.
package pgxstore

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sonarview-go/sonarsign/internal/database"
	"github.com/sonarview-go/sonarsign/internal/marks"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

// Store is an [inbox.Store], and also a [dedupe.Ledger] for dedupe.Once. It uses
// the same tables as the stores on database/sql, and behaves as [dedupe.SQL] does.
//
// Each running event holds one of the pool's connections, and the store leaves one
// free for other work. pgx opens only a few by default, so set pool_max_conns to
// one more than the events that should run at once. An inbox's checks use at most half.
type Store struct{ handle }

type handle = marks.Handle

// New returns a store in pool. name is as in [inbox.SQL]. New does no I/O.
func New(pool *pgxpool.Pool, name string) *Store {
	if pool == nil || name == "" {
		panic("pgxstore: New needs a pool and a name")
	}
	db := database.New(pool, poolDriver{runner{pool}, pool, int(pool.Config().MaxConns)}, false, 0)
	return &Store{marks.Hold(&marks.Ledger{DB: db, Name: name})}
}

// Tx returns the transaction that also commits the event's mark. What you write in
// it happens exactly once. Do not commit it or roll it back: return nil or an error.
// Outside a receiver, the error is [dedupe.ErrNoTx].
func Tx(ctx context.Context) (pgx.Tx, error) {
	tx, err := marks.Tx(ctx)
	if err != nil {
		return nil, err
	}
	if tx, ok := tx.(txDriver); ok {
		return tx.tx, nil
	}
	return nil, dedupe.ErrNoTx
}

// TrackTx is [inbox.Inbox.Track] inside your own transaction, so that the signature
// request is tracked only if your own rows are saved.
func TrackTx(ctx context.Context, box *inbox.Inbox, tx pgx.Tx, requests ...inbox.Request) error {
	return box.Track(marks.Within(ctx, runner{tx}), requests...)
}

// Migrate creates the ledger's table unless it exists. With an inbox, call the
// inbox's Migrate instead.
func (s *Store) Migrate(ctx context.Context) error { return marks.Of(s).Migrate(ctx) }

// Do implements [dedupe.Ledger]. fn's context carries the transaction; see [Tx].
func (s *Store) Do(ctx context.Context, key dedupe.Key, fn func(context.Context) error) error {
	_, err := marks.Of(s).Run(ctx, marks.Job{Token: key.Token, Event: key.Event}, fn)
	return err
}

// Forget implements [dedupe.Ledger].
func (s *Store) Forget(ctx context.Context, token string) error {
	return marks.Of(s).Forget(ctx, token)
}

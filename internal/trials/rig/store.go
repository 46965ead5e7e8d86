package rig

import (
	"context"
	"database/sql"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/inbox/pgxstore"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

// StoreKind is one way to keep an inbox.
type StoreKind struct {
	Name    string
	Dialect dedupe.Dialect
	Driver  string // of database/sql, or "" for pgxstore
}

// StoreKinds lists pgxstore, and inbox.SQL on each driver.
var StoreKinds = []StoreKind{
	{"pgxstore", dedupe.PostgreSQL, ""},
	{"postgresql", dedupe.PostgreSQL, "pgx"},
	{"sqlite", dedupe.SQLite, "sqlite"},
	{"postgresql-pq", dedupe.PostgreSQL, "postgres"},
	{"sqlite-mattn", dedupe.SQLite, "sqlite3"},
}

// Store is one replica's store, with the pool under it.
type Store struct {
	inbox.Store
	// One of these is set.
	DB   *sql.DB
	Pool *pgxpool.Pool
}

// Exec runs a statement on the store's pool.
func (s Store) Exec(ctx context.Context, query string) (err error) {
	if s.Pool != nil {
		_, err = s.Pool.Exec(ctx, query)
	} else {
		_, err = s.DB.ExecContext(ctx, query)
	}
	return err
}

// Close closes the store's pool before the test ends.
func (s Store) Close() {
	if s.Pool != nil {
		s.Pool.Close()
	} else {
		_ = s.DB.Close()
	}
}

// Open returns a store with a pool of its own.
func (k StoreKind) Open(t testing.TB, d Database, name string, connections int) Store {
	t.Helper()
	if d.Driver = k.Driver; k.Driver != "" {
		db := d.Open(t, connections)
		return Store{Store: inbox.SQL(db, k.Dialect, name), DB: db}
	}
	pool := d.Pool(t, connections)
	return Store{Store: pgxstore.New(pool, name), Pool: pool}
}

// Pool is [Database.Open] for pgx's own pool.
func (d Database) Pool(t testing.TB, connections int) *pgxpool.Pool {
	t.Helper()
	pool, err := pgxpool.New(context.Background(), d.With(t, "pool_max_conns", fmt.Sprint(connections)).Source)
	testkit.Must(t, err)
	t.Cleanup(pool.Close)
	return pool
}

// Write runs a statement in a receiver's transaction.
func (k StoreKind) Write(ctx context.Context, query string, args ...any) error {
	if k.Driver == "" {
		tx, err := pgxstore.Tx(ctx)
		if err == nil {
			_, err = tx.Exec(ctx, query, args...)
		}
		return err
	}
	tx, err := dedupe.Tx(ctx)
	if err == nil {
		_, err = tx.ExecContext(ctx, query, args...)
	}
	return err
}

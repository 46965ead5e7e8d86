package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	_ "modernc.org/sqlite"

	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// steps make the service's own tables. Each runs once, so add to the list and change none.
var steps = []string{
	`CREATE TABLE IF NOT EXISTS orders (
		id           text    PRIMARY KEY, -- the envelope's external id
		request_id   bigint  NOT NULL,
		token        text    NOT NULL UNIQUE,
		organization text    NOT NULL,
		status       text    NOT NULL
	);
	CREATE TABLE IF NOT EXISTS order_history (
		order_id text NOT NULL REFERENCES orders,
		event    text NOT NULL,
		signer   text NOT NULL,
		reason   text NOT NULL
	)`,
	// An order has no token if staff create its document on the provider's site.
	`ALTER TABLE orders ALTER COLUMN token DROP NOT NULL`,
	revivePDFJobs,
}

type database struct {
	db      *sql.DB
	dialect inbox.Dialect
	driver  riverdriver.Driver[*sql.Tx]
}

func openDatabase(ctx context.Context, cfg config) (*database, error) {
	name, source := "pgx", cfg.databaseURL
	if source == "" {
		path := url.URL{Path: filepath.ToSlash(filepath.Join(cfg.dataDir, "service.db"))}
		name, source = "sqlite", "file:"+path.EscapedPath()+"?_pragma=busy_timeout(5000)&_pragma=journal_mode(WAL)&_txlock=immediate"
	}
	db, err := sql.Open(name, source)
	if err != nil {
		return nil, err
	}

	d := &database{db: db}
	if name == "sqlite" {
		db.SetMaxOpenConns(1) // as River advises
		d.dialect, d.driver = inbox.SQLite, riversqlite.New(db)
		err = d.migrate(ctx)
	} else {
		db.SetMaxOpenConns(16)
		db.SetMaxIdleConns(16)
		d.dialect, d.driver = inbox.PostgreSQL, riverdatabasesql.New(db)
		err = d.migrateInTurn(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("preparing the database: %w", err), db.Close())
	}
	return d, nil
}

// migrateInTurn lets replicas start at once.
func (d *database) migrateInTurn(ctx context.Context) error {
	lock, err := d.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Rollback() }() // It only holds the lock.
	if _, err := lock.ExecContext(ctx, `SELECT pg_advisory_xact_lock(hashtext(current_schema()))`); err != nil {
		return err
	}
	return d.migrate(ctx)
}

func (d *database) migrate(ctx context.Context) error {
	migrator, err := rivermigrate.New(d.driver, nil)
	if err != nil {
		return err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}

	tx, err := d.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // After Commit it does nothing.
	if _, err := tx.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS service_steps (step integer PRIMARY KEY)`); err != nil {
		return err
	}
	var done int
	if err := tx.QueryRowContext(ctx, `SELECT count(*) FROM service_steps`).Scan(&done); err != nil {
		return err
	}
	for i := done; i < len(steps); i++ {
		if _, err := tx.ExecContext(ctx, fmt.Sprintf("%s; INSERT INTO service_steps VALUES (%d)", steps[i], i+1)); err != nil {
			return err
		}
	}
	return tx.Commit()
}

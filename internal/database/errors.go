package database

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// code returns PostgreSQL's code for err, or "". Its text is in the server's language.
func code(err error) string {
	var coded interface{ SQLState() string }
	if err != nil && errors.As(err, &coded) {
		return coded.SQLState()
	}
	return ""
}

// says is for SQLite, whose drivers share no error type, but all pass on its text.
func says(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }

// NoTable reports whether err says that a table does not exist.
func NoTable(err error) bool { return code(err) == "42P01" || says(err, "no such table") }

// readOnly is true on a connection that still leads to the old primary after a failover.
// lib/pq begins with READ WRITE, which a standby calls unsupported.
func readOnly(err error) bool {
	const readOnlyTransaction, unsupported = "25006", "0A000"
	return code(err) == readOnlyTransaction || code(err) == unsupported
}

// contended reports whether err says only that another writer was in the way.
func contended(err error) bool {
	const serializationFailure, deadlock = "40001", "40P01"
	state := code(err)
	return state == serializationFailure || state == deadlock || state == "" && says(err, "database is locked")
}

// maxContention ends the wait for other writers under a context with no deadline.
const maxContention = time.Minute

// whileContended repeats try, which must leave nothing behind when it fails.
func whileContended(ctx context.Context, try func() error) error {
	for start := time.Now(); ; {
		err := try()
		if !contended(err) || time.Since(start) > maxContention {
			return err
		}
		select {
		case <-time.After(rand.N(10 * time.Millisecond)):
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), err)
		}
	}
}

// onGoodConn repeats try, which takes a connection each time, while that connection
// turns out to have died, or to have become read-only, in the pool. Each such try drops
// one. A database that is really read-only would cost a new connection each time, so
// that gets few tries.
func onGoodConn(ctx context.Context, try func() error) error {
	const readOnlyTries = 5 // one more than pgx's smallest default pool
	for n := 1; ; n++ {
		err := try()
		again := errors.Is(err, driver.ErrBadConn) && n < unlimited || readOnly(err) && n < readOnlyTries
		if !again || ctx.Err() != nil {
			return explain(err)
		}
	}
}

// explain names the likely cause of the errors that a statement gets when it is
// prepared on one server connection and run on another.
func explain(err error) error {
	const duplicateStatement, unknownStatement, protocolViolation = "42P05", "26000", "08P01"
	switch code(err) {
	case duplicateStatement, unknownStatement, protocolViolation:
		return fmt.Errorf("%w; behind PgBouncer in transaction mode, add default_query_exec_mode=exec to pgx's URL, "+
			"or binary_parameters=yes to lib/pq's", err)
	}
	return err
}

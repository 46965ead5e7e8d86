package inboxspeed_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-github/v93/github"
	"github.com/jackc/pgx/v5"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/database"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

const (
	handTables = `
		CREATE TABLE loans (token text PRIMARY KEY, request_id bigint, external_id text, organization text);
		INSERT INTO loans SELECT token, number, external_id, 'org-1' FROM sonarsign_requests;
		CREATE TABLE audit (token text, body {bytes}, signature text, at timestamp DEFAULT CURRENT_TIMESTAMP);
		CREATE INDEX audit_token ON audit (token);
		CREATE TABLE done (token text, event text, PRIMARY KEY (token, event))`
	lookUp = `SELECT external_id, organization FROM loans WHERE token = $1`
	audit  = `INSERT INTO audit (token, body, signature) VALUES ($1, $2, $3)`
	mark   = `INSERT INTO done VALUES ($1, $2) ON CONFLICT DO NOTHING`
)

// byHand is what a careful user writes: verify, look the token up, keep an audit
// row, and commit a mark with one business write. That takes 6 round trips, or 5
// for a duplicate. It knows the signature requests that the inbox tracks.
func byHand(t testing.TB, d rig.Database, store rig.Store) http.Handler {
	rig.Exec(t, d.Open(t, 1), database.Translate(handTables, d.Dialect == dedupe.SQLite))
	if d.Dialect == dedupe.PostgreSQL {
		rig.Exec(t, d.Open(t, 1), `VACUUM ANALYZE loans`)
	}
	save := func(ctx context.Context, e *events.DocCompleted, body []byte, signature string) error {
		return saveWithPgx(ctx, store, e, body, signature)
	}
	if store.DB != nil {
		db := store.DB
		if d.Dialect == dedupe.SQLite {
			// One connection is SQLite's fastest setting. Each commit is synced, as the inbox's is.
			d.Source += "&_pragma=synchronous(FULL)"
			db = d.Open(t, 1)
		}
		save = func(ctx context.Context, e *events.DocCompleted, body []byte, signature string) error {
			return saveWithSQL(ctx, db, e, body, signature)
		}
	}

	return withGitHubsCheck(t, save)
}

type saver func(ctx context.Context, e *events.DocCompleted, body []byte, signature string) error

// withGitHubsCheck verifies a completion with go-github, decodes it, and saves it.
func withGitHubsCheck(t testing.TB, save saver) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 30*time.Second)
		defer cancel()
		body, err := io.ReadAll(r.Body)
		testkit.Must(t, err)
		signature := r.Header.Get(webhook.SignatureHeader)
		_, digest, _ := strings.Cut(signature, ",")
		var e events.DocCompleted
		if github.ValidateSignature(digest, body, []byte(secretValue)) != nil || json.Unmarshal(body, &e) != nil {
			w.WriteHeader(http.StatusUnauthorized)
		} else if err := save(ctx, &e, body, signature); err != nil {
			t.Error(err)
		}
	})
}

func checkOwner(row database.Row, e *events.DocCompleted) error {
	var externalID, organization string
	err := row.Scan(&externalID, &organization)
	if err == nil && (externalID != e.ExternalID || organization != e.ClaimedOrganization) {
		return errors.New("not ours")
	}
	return err
}

func saveWithPgx(ctx context.Context, store rig.Store, e *events.DocCompleted, body []byte, signature string) error {
	if err := checkOwner(store.Pool.QueryRow(ctx, lookUp, e.Token), e); err != nil {
		return err
	}
	if _, err := store.Pool.Exec(ctx, audit, e.Token, body, signature); err != nil {
		return err
	}
	return pgx.BeginFunc(ctx, store.Pool, func(tx pgx.Tx) error {
		tag, err := tx.Exec(ctx, mark, e.Token, e.Type)
		if err == nil && tag.RowsAffected() > 0 {
			_, err = tx.Exec(ctx, pay, e.Token)
		}
		return err
	})
}

func saveWithSQL(ctx context.Context, db *sql.DB, e *events.DocCompleted, body []byte, signature string) error {
	if err := checkOwner(db.QueryRowContext(ctx, lookUp, e.Token), e); err != nil {
		return err
	}
	if _, err := db.ExecContext(ctx, audit, e.Token, body, signature); err != nil {
		return err
	}
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	result, err := tx.ExecContext(ctx, mark, e.Token, string(e.Type))
	if err != nil {
		return err
	}
	if n, _ := result.RowsAffected(); n > 0 {
		if _, err := tx.ExecContext(ctx, pay, e.Token); err != nil {
			return err
		}
	}
	return tx.Commit()
}

package inbox

import (
	"context"
	"fmt"

	"github.com/sonarview-go/sonarsign/internal/database"
)

// migrate brings the tables to SchemaVersion.
func (t *tables) migrate(ctx context.Context) error {
	if err := t.ledger.Migrate(ctx); err != nil {
		return err
	}
	var needed []int
	err := t.ledger.DB.Migrate(ctx, func(tx database.Session) error {
		statements, err := missingStatements(ctx, tx)
		if err == nil && statements != "" {
			_, err = tx.Exec(ctx, statements, nil)
		}
		if err == nil { // A copy of the schema without its rows leaves this table empty.
			needed, err = database.Select(ctx, tx, `SELECT COALESCE(max(oldest_code), 2) FROM sonarsign_inbox_version`, nil, database.Column[int])
		}
		return err
	})
	switch {
	case err != nil:
		return fmt.Errorf("inbox: creating the tables, or upgrading them: %w", err)
	case needed[0] > SchemaVersion:
		return fmt.Errorf("inbox: the tables need an SDK that knows version %d of them, and this one knows version %d", needed[0], SchemaVersion)
	}
	return nil
}

// missingStatements tells the version by the tables that exist.
func missingStatements(ctx context.Context, tx database.Session) (string, error) {
	if current, err := tx.HasTable(ctx, "sonarsign_inbox_state"); current || err != nil {
		return "", err
	}
	if first, err := tx.HasTable(ctx, "sonarsign_inboxes"); !first || err != nil {
		return spell(schema, tx.SQLite), err
	}
	return upgrade(2, tx.SQLite), tx.Beside(ctx, "sonarsign_inboxes")
}

// register adds the inbox's name, unless it is new, has no marks, and another name
// has some. Then it returns that name.
func (t *tables) register(ctx context.Context, fresh bool) (other string, err error) {
	others, err := query(ctx, t, "looking for other names", `SELECT name FROM (SELECT name FROM sonarsign_marks LIMIT 1) other WHERE NOT @fresh
		AND NOT EXISTS (SELECT 1 FROM sonarsign_inbox_state WHERE name = @name)
		AND NOT EXISTS (SELECT 1 FROM sonarsign_marks WHERE name = @name)`, args{"fresh": fresh}, database.Column[string])
	switch {
	case err != nil:
		return "", err
	case len(others) > 0:
		return others[0], nil
	}
	_, err = t.exec(ctx, "registering the name", `INSERT INTO sonarsign_inbox_state (name) VALUES (@name) ON CONFLICT DO NOTHING`, nil)
	return "", err
}

// unread is a delivery whose body nobody has searched for an external id.
type unread struct {
	envelope, digest, body []byte
	event                  string
}

func (t *tables) unreadDeliveries(ctx context.Context) ([]unread, error) {
	return query(ctx, t, "reading the deliveries of version 1", `SELECT envelope, event, digest, body FROM sonarsign_deliveries
		WHERE name = @name AND external_id IS NULL LIMIT @batch`, args{"batch": int64(batchSize)},
		func(d *unread) []any { return []any{&d.envelope, &d.event, &d.digest, &d.body} })
}

func (t *tables) saveClaims(ctx context.Context, list []unread) error {
	return t.together(ctx, func(ctx context.Context) error {
		for _, d := range list {
			_, externalID := claims(d.body)
			_, err := t.exec(ctx, "upgrading a delivery", `UPDATE sonarsign_deliveries SET external_id = @external_id WHERE`+thisDelivery,
				args{"envelope": d.envelope, "event": d.event, "digest": d.digest, "external_id": claimText(externalID)})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

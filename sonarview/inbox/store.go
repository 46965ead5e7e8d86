package inbox

import (
	"database/sql"

	"github.com/sonarview-go/sonarsign/internal/marks"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

// Store is the database of an inbox. [SQL] and pgxstore.New make one. You cannot
// write your own.
type Store interface{ marks.Holder }

// SQL returns a store in PostgreSQL or SQLite, on any driver of database/sql. The
// receiver writes through [dedupe.Tx].
//
// name keeps this inbox apart from others in the same database, and replicas share
// it. It is also the ledger's name. If you already use dedupe.Once, give that
// ledger's name, or "default" if it had none, so that its marks still count.
func SQL(db *sql.DB, dialect dedupe.Dialect, name string) Store {
	if name == "" {
		panic("inbox: SQL needs a name")
	}
	return dedupe.NewSQL(db, dialect, &dedupe.SQLOptions{Name: name})
}

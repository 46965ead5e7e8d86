package dedupe

import "github.com/sonarview-go/sonarsign/internal/marks"

// Dialect is the kind of database behind a [SQL] ledger.
type Dialect string

// The supported databases.
const (
	PostgreSQL Dialect = "postgresql"
	SQLite     Dialect = "sqlite"
)

// Schema returns the ledger's table as one statement, for a migration tool. It
// returns "" for an unsupported dialect.
func (d Dialect) Schema() string {
	if d != PostgreSQL && d != SQLite {
		return ""
	}
	return marks.Schema(d == SQLite)
}

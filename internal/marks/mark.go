package marks

import (
	"context"

	"github.com/sonarview-go/sonarsign/internal/database"
	"github.com/sonarview-go/sonarsign/internal/eventkey"
)

// plainMark is the [Marker] that writes the mark and nothing else.
type plainMark struct {
	unmarked bool
	args     database.Args
}

func (l *Ledger) plainMark(job Job) plainMark {
	return plainMark{job.Unmarked, database.Args{"name": l.Name, "envelope": eventkey.Envelope(job.Token), "event": job.Event}}
}

func (m plainMark) Look(ctx context.Context, s database.Session) (bool, error) {
	found, err := database.Select(ctx, s, `SELECT 1 FROM sonarsign_marks WHERE name = @name AND envelope = @envelope AND event = @event`,
		m.args, database.Column[int64])
	return len(found) == 0, err
}

func (m plainMark) Write(ctx context.Context, tx database.Session, _ bool) (bool, error) {
	switch {
	case m.unmarked && tx.SQLite:
		// A write that changes nothing takes SQLite's lock. A transaction that reads
		// first fails if another one writes meanwhile.
		_, err := tx.Exec(ctx, deleteMarks+` AND false`, m.args)
		return true, err
	case m.unmarked:
		return true, nil
	}
	rows, err := tx.Exec(ctx, `INSERT INTO sonarsign_marks (name, envelope, event) VALUES (@name, @envelope, @event)
		ON CONFLICT (name, envelope, event) DO NOTHING`, m.args)
	return rows > 0, err
}

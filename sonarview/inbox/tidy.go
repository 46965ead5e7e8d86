package inbox

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/sonarview-go/sonarsign/sonarview/internal/atomicfile"
)

const (
	// keepHeld is how long a delivery that is not kept is stored.
	keepHeld = 30 * 24 * time.Hour
	// countEvery is the time between the counts that read many rows.
	countEvery = 10 * time.Minute
)

// countIsOld is also true of a count that a clock which ran ahead has dated.
func (b *Inbox) countIsOld(countedAt moment) bool {
	now := b.now()
	return now >= after(countedAt, min(countEvery, b.opts.Every)) || countedAt > after(now, time.Minute)
}

// tidy removes what is too old, and counts what is left.
func (b *Inbox) tidy(ctx context.Context, countedAt moment, count bool) error {
	now := b.now()
	removed, err := b.tables.expire(ctx, after(now, -keepHeld))
	errs := []error{err, b.tables.scrubSince(ctx, after(min(countedAt, now), -2*b.opts.Every))}
	if b.opts.KeepBodies > 0 {
		errs = append(errs, b.tables.forgetBodies(ctx, after(now, -b.opts.KeepBodies)))
	}
	if count || removed > 0 {
		errs = append(errs, b.tables.recountHeldBytes(ctx))
	}
	if count {
		if b.rules.archives {
			atomicfile.Sweep(os.TempDir(), abandoned)
		}
		if folder, ok := b.opts.Archive.(folder); ok {
			folder.sweep(min(abandoned, b.opts.Every))
		}
		// An event's time is that of its transaction's start, so the last hour may have grown.
		from := max(after(min(countedAt, now), -time.Hour), after(now, -(activityDays+1)*24*time.Hour))
		if err = b.tables.countActivity(ctx, from); err == nil {
			err = b.tables.recountOpen(ctx, now)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

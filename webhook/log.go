package webhook

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/option"
	"github.com/sonarview-go/sonarsign/internal/usercode"
)

// Anyone can send an HTTP request whose signature does not hold, so those get
// only this many log lines for each outcome in each period.
const (
	strangerLines  = 10
	strangerPeriod = time.Minute
)

// logSkip is silent about a bare [ErrSkip], which is routine.
func (v *Verifier) logSkip(ctx context.Context, x *exchange, err error) {
	if _, unknown := x.event.(*events.Unknown); unknown {
		option.Logger(v.opts.Logger).WarnContext(ctx, "sonarsign: skipped an event of unknown type", "event", x.event, "reason", err)
	} else if usercode.Explained(err, ErrSkip) {
		option.Logger(v.opts.Logger).WarnContext(ctx, "sonarsign: skipped an event", "event", x.event, "reason", err)
	}
}

func (v *Verifier) logFailure(ctx context.Context, x *exchange, outcome Outcome, status int, err error) {
	logger, level := option.Logger(v.opts.Logger), slog.LevelWarn
	if status >= http.StatusInternalServerError {
		level = slog.LevelError
	}
	if x.delivery.KeyID == "" && !v.strangers.admit(logger, level, outcome) {
		return
	}
	attrs := []slog.Attr{slog.String("outcome", string(outcome)), slog.Int("status", status), slog.Any("error", err)}
	if x.event != nil {
		attrs = append(attrs, slog.Any("event", x.event))
	}
	logger.LogAttrs(ctx, level, "sonarsign: delivery failed", attrs...)
}

// logBudget counts each outcome apart, so that a flood of junk cannot hide the
// lines about a real fault.
type logBudget struct {
	mu      sync.Mutex
	periods map[Outcome]*logPeriod
}

type logPeriod struct {
	end      time.Time
	failures int
}

// admit reports whether a failure gets a line of its own. The others are counted
// in one line when the period ends.
func (b *logBudget) admit(logger *slog.Logger, level slog.Level, outcome Outcome) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	period := b.periods[outcome]
	if now := time.Now(); period == nil || !now.Before(period.end) {
		period = &logPeriod{end: now.Add(strangerPeriod)}
		b.periods[outcome] = period
	}

	period.failures++
	if period.failures == strangerLines+1 {
		time.AfterFunc(time.Until(period.end), func() {
			b.mu.Lock()
			omitted := period.failures - strangerLines
			b.mu.Unlock()
			logger.Log(context.Background(), level, "sonarsign: more deliveries failed in the last minute than were logged",
				"outcome", string(outcome), "not_logged", omitted)
		})
	}
	return period.failures <= strangerLines
}

package webhook

import (
	"container/list"
	"log/slog"
	"sync"
	"time"

	"github.com/sonarview-go/sonarsign/internal/option"
)

// hangGrace is the time that a receiver has to return once its context has ended.
const hangGrace = 50 * time.Millisecond

// watchdog logs the receivers that run on after their timeout. They all have the
// same timeout, so one timer, for the oldest, serves them all.
type watchdog struct {
	mu      sync.Mutex
	running list.List // of *exchange, oldest first
	armed   bool
}

// watch puts x under the watchdog, until unwatch.
func (v *Verifier) watch(x *exchange) *list.Element {
	if x.event != nil {
		x.token = x.event.Common().Token // The receiver may change the event.
	}
	w := &v.watchdog
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.armed {
		w.armed = true
		time.AfterFunc(v.opts.Timeout+hangGrace, v.logHangs)
	}
	return w.running.PushBack(x)
}

func (v *Verifier) unwatch(entry *list.Element) {
	v.watchdog.mu.Lock()
	defer v.watchdog.mu.Unlock()
	v.watchdog.running.Remove(entry)
}

func (v *Verifier) logHangs() {
	for _, x := range v.takeOverdue() {
		option.Logger(v.opts.Logger).LogAttrs(x.ctx, slog.LevelError,
			"sonarsign: the receiver is still running after its timeout, so the delivery has no answer yet; pass its context to every call that can block",
			slog.Duration("timeout", v.opts.Timeout), slog.String("token", x.token))
	}
}

// takeOverdue also sets the timer for the oldest receiver that is not overdue.
func (v *Verifier) takeOverdue() (overdue []*exchange) {
	w := &v.watchdog
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.running.Len() > 0 {
		deadline, _ := w.running.Front().Value.(*exchange).ctx.Deadline()
		if left := time.Until(deadline) + hangGrace; left > 0 {
			time.AfterFunc(left, v.logHangs)
			return overdue
		}
		overdue = append(overdue, w.running.Remove(w.running.Front()).(*exchange))
	}
	w.armed = false
	return overdue
}

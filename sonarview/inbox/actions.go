package inbox

import (
	"context"
	"time"

	"github.com/sonarview-go/sonarsign/events"
)

// Action is something that a person, or your code, did to a signature request.
type Action struct {
	Kind ActionKind
	At   time.Time
	// Actor is the name given to [WithActor], or empty.
	Actor string
	// Type is the event's, for a replay.
	Type events.Type
	// Note is the one given to Dismiss or, for a correction, the old and new values, as in
	// "6 → 9; loan-1 → loan-2". Erase removes it.
	Note string
}

// ActionKind names the method that was called.
type ActionKind string

// The kinds of action.
const (
	ActionTrack   ActionKind = "track" // the first Track
	ActionAdopt   ActionKind = "adopt"
	ActionDone    ActionKind = "done"    // the Track that set Done
	ActionCorrect ActionKind = "correct" // a Track that replaced the number, the external id or the organization
	ActionSync    ActionKind = "sync"
	ActionResend  ActionKind = "resend"
	ActionRetry   ActionKind = "retry"
	ActionRelease ActionKind = "release"
	ActionDismiss ActionKind = "dismiss"
	ActionReplay  ActionKind = "replay" // one for each event that ran, also under ReplayAll
	ActionExport  ActionKind = "export"
	ActionErase   ActionKind = "erase"
)

const maxNote = 1000

type actorKey struct{}

// WithActor returns a context under which the inbox records that name with each [Action].
func WithActor(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, actorKey{}, storable(name, maxText))
}

func actorOf(ctx context.Context) string {
	name, _ := ctx.Value(actorKey{}).(string)
	return name
}

// actions returns those that the record itself holds.
func (r *record) actions() []Action {
	list := []Action{{Kind: ActionTrack, At: timeOf(r.trackedAt), Actor: r.trackedBy}}
	if r.adopted {
		list[0].Kind = ActionAdopt
	}
	if r.doneAt != 0 {
		list = append(list, Action{Kind: ActionDone, At: timeOf(r.doneAt), Actor: r.doneBy})
	}
	return list
}

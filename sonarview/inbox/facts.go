package inbox

import (
	"cmp"
	"slices"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/internal/jsonpath"
	"github.com/sonarview-go/sonarsign/sonarview/internal/truth"
	"github.com/sonarview-go/sonarsign/webhook"
)

// rules are the settings that decisions depend on. Their methods do no I/O.
type rules struct {
	name          string   // the store's
	organization  string   // the profile's
	organizations []string // all of ours
	sole          bool
	asksByToken   bool
	listsSigners  bool
	adopts        bool
	archives      bool
	every         time.Duration
	router        *webhook.Router // nil if the receiver is something else
}

func newRules(profile *sonarview.Options, opts *Options, receiver webhook.Receiver) *rules {
	r := &rules{
		organization: profile.Organization,
		sole:         opts.SoleOrganization,
		asksByToken:  profile.Routes.StatusByToken != "",
		listsSigners: profile.Fields.Status.Signers != jsonpath.None && profile.Fields.Status.SignerStatus != jsonpath.None,
		adopts:       opts.Adopt != nil,
		archives:     opts.Archive != nil,
		every:        opts.Every,
	}
	for _, id := range append([]string{profile.Organization}, opts.Organizations...) {
		if id = trim(id); id != "" {
			r.organizations = append(r.organizations, id)
		}
	}
	r.router, _ = receiver.(*webhook.Router)
	return r
}

func (r *rules) isOurs(organization string) bool {
	return slices.Contains(r.organizations, organization)
}

func (r *rules) canAsk(rec *record) bool { return rec.ID != 0 || r.asksByToken }

// takes reports false if the receiver is sure to skip every event of a type.
func (r *rules) takes(kind events.Type) bool {
	router := r.router
	if router == nil || router.Default != nil {
		return true
	}
	switch kind {
	case events.TypeDocViewed:
		return router.DocViewed != nil
	case events.TypeDocSigned:
		return router.DocSigned != nil
	case events.TypeDocRefused:
		return router.DocRefused != nil
	case events.TypeDocCompleted:
		return router.DocCompleted != nil
	case events.TypeDocCanceled:
		return router.DocCanceled != nil
	case events.TypeDocExpired:
		return router.DocExpired != nil
	}
	return false
}

// record is a tracked signature request.
type record struct {
	Request
	revision int64
	changed  bool // no check has seen the last change
	hasCheck bool
	adopted  bool
	imported bool
	answered bool // a check has dealt with the API's first answer

	trackedAt, doneAt, checkedAt moment
	trackedBy, doneBy            string
	status                       events.Status
}

// hasUnseenPast reports whether what the API shows now may have been paid before the inbox existed.
func (r *record) hasUnseenPast() bool { return r.imported && !r.answered }

// truth returns what events and answers are compared with.
func (r *rules) truth(rec *record) truth.Record {
	return truth.Record{RequestID: rec.ID, Organization: cmp.Or(rec.Organization, r.organization), ExternalID: rec.ExternalID}
}

// cause is why an event is being looked at.
type cause int

const (
	byArrival cause = iota // a delivery waits for its answer
	byTask                 // its task is due
	byCheck                // the status check of its signature request has found it
	bySync
	byRelease
	byReplay
)

// facts is all that the decision about one event may know.
type facts struct {
	cause    cause
	now      moment
	record   *record // nil if the token is not tracked
	marks    eventList
	task     task        // it names the event, even if it has no row
	evidence []*delivery // the arrival, if there is one, comes first
	answer   *answer     // nil until the API has been asked
	listed   organizations
	filed    int // how many of the deliveries have been settled since

	lastCheck moment
	noChecks  bool // none has run for long, and this process has no Run

	// oldCompletion says that the completion was marked before doc_signed could be recovered.
	oldCompletion bool

	// These matter only for a token that is not tracked.
	setting  setting
	adoption *decision // nil until Adopt has been asked
}

// answer is what the status query gave.
type answer struct {
	state *sonarview.Request
	err   error
}

// kind returns the event's type.
func (f *facts) kind() events.Type {
	if len(f.evidence) > 0 && isUnmarked(f.task.name) && f.evidence[0].event != nil {
		return events.Type(storable(string(f.evidence[0].event.Common().Type), 100))
	}
	return f.task.kind
}

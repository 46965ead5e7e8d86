package inbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/usercode"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

const (
	token  = "00000000-0000-4000-8000-000000000001"
	lender = "lender"
)

var (
	ana         = events.Person{Name: "Ana", Email: "ana@example.com"}
	refusalName = markName(&events.DocRefused{Base: events.Base{Envelope: events.Envelope{Token: token}}, Signer: ana})

	ourKey    = webhook.Delivery{KeyID: "ours", KeyScope: events.ScopeOrganization, KeyOrganization: lender}
	sisterKey = webhook.Delivery{KeyID: "hers", KeyScope: events.ScopeOrganization, KeyOrganization: "sister"}
	sharedKey = webhook.Delivery{KeyID: "shared", KeyScope: events.ScopeAccount}
)

// sent returns e as it arrives under a key, in the name of that key's owner or else in ours.
func sent(key webhook.Delivery, e events.Event) *delivery {
	base := e.Common()
	base.Token, base.ExternalID = token, cmp.Or(base.ExternalID, "loan-1")
	base.SignedScope, base.ClaimedOrganization = key.KeyScope, cmp.Or(base.ClaimedOrganization, key.KeyOrganization, lender)
	key.Body = webhooktest.Payload(e)
	parsed, err := key.Event()
	return newDelivery(origin{Delivery: key}, "", parsed, err)
}

func completion(key webhook.Delivery) *delivery {
	return sent(key, &events.DocCompleted{SignedFile: "https://files.example.invalid/1.pdf"})
}

func refusal(key webhook.Delivery, reason string) *delivery {
	return sent(key, &events.DocRefused{Signer: ana, Reason: reason})
}

func api(status events.Status, signer events.SignerStatus) *answer {
	return &answer{state: &sonarview.Request{ID: 1, Organization: lender, Envelope: events.Envelope{
		Token: token, ExternalID: "loan-1", Status: status, Signers: []events.Signer{{Name: ana.Name, Email: ana.Email, Status: signer}},
	}}}
}

func (a *answer) with(change func(*sonarview.Request)) *answer {
	change(a.state)
	return a
}

func apiError(status int) *answer { return &answer{err: &sonarview.APIError{StatusCode: status}} }

func completedAPI() *answer { return api(events.StatusCompleted, events.SignerSigned) }
func declinedAPI() *answer  { return api(events.StatusInProgress, events.SignerDeclined) }
func unsignedAPI() *answer  { return api(events.StatusSent, events.SignerNotified) }

// situation is facts, with defaults: a tracked request with a number, and a receiver of everything.
type situation struct {
	cause    cause
	name     string // default: that of the first delivery
	evidence []*delivery
	answer   *answer
	marks    eventList
	state    state
	rules    func(*rules)
	facts    func(*facts)
}

func of(list ...*delivery) []*delivery { return list }

func (s situation) build() (*rules, *facts) {
	r := &rules{organization: lender, organizations: []string{lender}, listsSigners: true, every: day}
	if s.name == "" {
		s.name = s.evidence[0].name
	}
	f := &facts{cause: s.cause, now: 1, marks: s.marks, evidence: s.evidence, answer: s.answer, task: newTask(token, s.name),
		record: &record{Request: Request{ID: 1, Token: token, ExternalID: "loan-1"}, answered: true}, setting: setting{anyTracked: true}}
	f.task.state = cmp.Or(s.state, stateReady)
	if s.rules != nil {
		s.rules(r)
	}
	if s.facts != nil {
		s.facts(f)
	}
	return r, f
}

func untracked(f *facts) { f.record = nil }
func imported(f *facts)  { f.record.imported, f.record.answered = true, false }
func done(f *facts)      { f.record.Done = true }
func adopts(r *rules)    { r.adopts = true }
func byToken(r *rules)   { r.adopts, r.asksByToken = true, true }
func sole(r *rules)      { r.sole = true }

func onlyRefusals(r *rules) {
	r.router = &webhook.Router{DocRefused: func(context.Context, *events.DocRefused) error { return nil }}
}

// describe writes a decision in words, with the status that a sender would get.
func describe(d decision) string {
	switch d.step {
	case stepAsk:
		return "ask"
	case stepAdopt:
		return "adopt"
	case stepRun:
		text := fmt.Sprint("run ", d.event.Common().Type, " from the API")
		if d.source != nil {
			text = fmt.Sprint("run ", d.event.Common().Type, " from ", d.source.KeyID)
		}
		if e, ok := d.event.(*events.DocCompleted); ok && e.SignedFile != "" {
			text += ", with its link"
		}
		if e, ok := d.event.(*events.DocRefused); ok && e.Reason != "" {
			text += ", because " + e.Reason
		}
		return text
	}
	words := fmt.Sprint(webhook.StatusCode(d.err), " ", d.outcome, " ", d.state, " ", d.problem)
	return strings.Join(strings.Fields(words), " ")
}

type row struct {
	situation
	want string
}

func decideAll(t *testing.T, rows map[string]row) {
	t.Helper()
	for name, c := range rows {
		t.Run(name, func(t *testing.T) {
			r, f := c.build()
			testkit.Equal(t, describe(r.decide(f)), c.want)
		})
	}
}

func TestAnArrival(t *testing.T) {
	view := func(key webhook.Delivery) *delivery { return sent(key, &events.DocViewed{Signer: ana}) }
	otherLoan := &events.DocCanceled{Base: events.Base{Envelope: events.Envelope{ExternalID: "loan-2"}}}
	decideAll(t, map[string]row{
		"our key proves it": {situation{evidence: of(completion(ourKey))}, "run doc_completed from ours, with its link"},
		"a sole organization": {situation{evidence: of(completion(sharedKey)), rules: sole},
			"run doc_completed from shared, with its link"},
		"no longer sole": {situation{evidence: of(completion(sharedKey)), rules: sole,
			facts: func(f *facts) { f.listed = organizations{lender, "sister"} }}, "ask"},
		"doc_signed is the completion too": {situation{evidence: of(sent(ourKey, &events.DocSigned{SignedFile: "x"}))},
			"run doc_completed from ours, with its link"},
		"a shared key":           {situation{evidence: of(completion(sharedKey))}, "ask"},
		"the API confirms it":    {situation{evidence: of(completion(sharedKey)), answer: completedAPI()}, "run doc_completed from shared"},
		"the API denies it":      {situation{evidence: of(completion(sharedKey)), answer: unsignedAPI()}, "503 rejected"},
		"the API is down":        {situation{evidence: of(completion(sharedKey)), answer: apiError(500)}, "503 failed ready api_failed"},
		"the API limits us":      {situation{evidence: of(completion(sharedKey)), answer: apiError(429)}, "503 failed ready"},
		"the API has deleted it": {situation{evidence: of(completion(sharedKey)), answer: apiError(404)}, "503 failed ready not_found"},
		"the number is another's": {situation{evidence: of(completion(sharedKey)),
			answer: completedAPI().with(func(r *sonarview.Request) { r.Token = "other" })}, "503 failed ready wrong_record"},
		"an unknown word denies nothing": {situation{evidence: of(refusal(sharedKey, "the rate")), answer: api(events.StatusSent, "recusou")},
			"503 failed ready api_failed"},
		"no number": {situation{evidence: of(completion(sharedKey)), facts: func(f *facts) { f.record.ID = 0 }}, "503 held ready unnumbered"},
		"no signers to confirm a refusal": {situation{evidence: of(refusal(sharedKey, "the rate")), rules: func(r *rules) { r.listsSigners = false }},
			"503 held ready unconfirmable"},

		"the sister's key":      {situation{evidence: of(completion(sisterKey))}, "403 rejected"},
		"another external id":   {situation{evidence: of(sent(ourKey, otherLoan))}, "403 rejected"},
		"it has a mark":         {situation{evidence: of(completion(sharedKey)), marks: "doc_completed"}, "200 duplicate"},
		"the request is Done":   {situation{evidence: of(completion(ourKey)), facts: done}, "200 ignored"},
		"it was dismissed":      {situation{evidence: of(completion(ourKey)), state: stateStopped}, "200 ignored stopped"},
		"it releases an import": {situation{evidence: of(completion(ourKey)), state: stateImported}, "run doc_completed from ours, with its link"},

		"a proven view":                   {situation{evidence: of(view(ourKey))}, "run doc_viewed from ours"},
		"a view that nobody takes":        {situation{evidence: of(view(sharedKey)), rules: onlyRefusals}, "200 skipped"},
		"a completion that nobody takes":  {situation{evidence: of(completion(sharedKey)), rules: onlyRefusals}, "ask"},
		"an unknown type cannot be asked": {situation{evidence: of(sent(sharedKey, webhooktest.Event("doc_renewed")))}, "200 skipped"},
	})
}

func TestARefusalsReasonIsTheSameByEveryPath(t *testing.T) {
	withReason := declinedAPI().with(func(r *sonarview.Request) { r.Signers[0].Reason = "the API's" })
	for path, cause := range map[string]cause{"arrival": byArrival, "task": byTask, "check": byCheck, "Sync": bySync, "Replay": byReplay} {
		t.Run(path, func(t *testing.T) {
			given := func(answer *answer, list ...*delivery) situation {
				return situation{cause: cause, evidence: list, answer: answer}
			}
			decideAll(t, map[string]row{
				"one body":    {given(declinedAPI(), refusal(sharedKey, "the rate")), "run doc_refused from shared, because the rate"},
				"they differ": {given(declinedAPI(), refusal(sharedKey, "planted"), refusal(sharedKey, "the rate")), "run doc_refused from shared"},
				"the proven one wins": {given(declinedAPI(), refusal(sharedKey, "planted"), refusal(ourKey, "the rate")),
					"run doc_refused from ours, because the rate"},
				"a contradicted one disputes nothing": {given(declinedAPI(), refusal(sharedKey, "the rate"), refusal(sisterKey, "planted")),
					"run doc_refused from shared, because the rate"},
				"the API's beats them": {given(withReason, refusal(sharedKey, "planted"), refusal(sharedKey, "the rate")),
					"run doc_refused from shared, because the API's"},
			})
		})
	}
}

func TestAnEventThatOnlyTheAPIShows(t *testing.T) {
	found := func(cause cause, name string, answer *answer) situation {
		return situation{cause: cause, name: name, answer: answer}
	}
	with := func(s situation, state state, marks eventList, change func(*facts)) situation {
		s.state, s.marks, s.facts = state, marks, change
		return s
	}
	old := func(f *facts) { f.oldCompletion = true }
	decideAll(t, map[string]row{
		"an ending runs at once":        {found(byCheck, completedName, completedAPI()), "run doc_completed from the API"},
		"so does its doc_signed":        {found(byCheck, signedName, completedAPI()), "run doc_signed from the API"},
		"even after the completion":     {with(found(byCheck, signedName, completedAPI()), "", "doc_completed", nil), "run doc_signed from the API"},
		"but not after an old one":      {with(found(byCheck, signedName, completedAPI()), "", "doc_completed", old), "200 skipped"},
		"a refusal waits for a webhook": {found(byCheck, refusalName, declinedAPI()), "200 held awaited"},
		"until its time is up":          {with(found(byTask, refusalName, declinedAPI()), stateAwaited, "", nil), "run doc_refused from the API"},
		"or someone asks":               {found(bySync, refusalName, declinedAPI()), "run doc_refused from the API"},
		"it is no longer true":          {found(byTask, completedName, unsignedAPI()), "503 rejected"},

		"an import's past waits": {with(found(byCheck, completedName, completedAPI()), "", "", imported), "200 held imported imported"},
		"Sync does not run it":   {with(found(bySync, completedName, completedAPI()), stateImported, "", nil), "200 held imported imported"},
		"Release does":           {with(found(byRelease, completedName, completedAPI()), "", "", imported), "run doc_completed from the API"},
		"Replay runs what is Done": {with(found(byReplay, completedName, completedAPI()), "", "doc_completed", done),
			"run doc_completed from the API"},
	})
}

func TestATokenThatIsNotTracked(t *testing.T) {
	held := func(d *delivery, rules func(*rules), answer *answer) situation {
		return situation{evidence: of(d), rules: rules, answer: answer, facts: untracked}
	}
	where := func(s situation, change func(*facts)) situation {
		s.facts = func(f *facts) { untracked(f); change(f) }
		return s
	}
	hers := completedAPI().with(func(r *sonarview.Request) { r.Organization = "sister" })
	decideAll(t, map[string]row{
		"the sister's is held":      {held(completion(sisterKey), nil, nil), "200 untracked untracked"},
		"a refusal of ours is held": {held(refusal(ourKey, "no"), nil, nil), "200 untracked untracked"},
		"an ending of ours strays":  {held(completion(sharedKey), nil, nil), "200 untracked untracked stray"},
		"Track was forgotten": {where(held(completion(sisterKey), nil, nil), func(f *facts) { f.setting.anyTracked = false }),
			"503 untracked untracked"},
		"Run was forgotten": {where(held(completion(sisterKey), nil, nil), func(f *facts) { f.noChecks = true }), "503 untracked untracked"},
		"a stray outlives its body": {where(situation{cause: byTask, name: completedName}, func(f *facts) { f.task.problem = ProblemStray }),
			"200 untracked untracked stray"},

		"our key adopts":            {held(completion(ourKey), adopts, nil), "adopt"},
		"the sister's key does not": {held(completion(sisterKey), byToken, nil), "200 untracked untracked"},
		"a claim does not":          {held(completion(sharedKey), adopts, nil), "200 untracked untracked stray"},
		"a claim is asked about":    {held(completion(sharedKey), byToken, nil), "ask"},
		"the API says it is ours":   {held(completion(sharedKey), byToken, completedAPI()), "adopt"},
		"ours, but it is a forgery": {held(completion(sharedKey), byToken, unsignedAPI()), "503 rejected"},
		"the API says it is hers":   {held(completion(sharedKey), byToken, hers), "200 untracked foreign"},
		"the API cannot say":        {held(completion(sharedKey), byToken, apiError(500)), "503 failed adopting api_failed"},
		"held before Adopt was set": {where(held(completion(ourKey), adopts, nil), func(f *facts) { f.cause, f.task.state = byTask, stateUntracked }),
			"200 untracked untracked stray"},
	})
}

func TestWhatARunsResultMeans(t *testing.T) {
	archiveOnly := func(r *rules) { onlyRefusals(r); r.archives = true }
	for name, c := range map[string]struct {
		situation
		err  error
		want string
	}{
		"nil":                     {situation{name: completedName}, nil, "200 processed"},
		"an error":                {situation{name: completedName}, errors.New("bug"), "503 failed ready receiver_failed"},
		"a hang":                  {situation{name: completedName}, usercode.ErrHung, "503 failed ready receiver_stuck"},
		"another's":               {situation{name: completedName}, events.ErrWrongOrganization, "403 failed ready receiver_refused"},
		"a skipped refusal":       {situation{name: refusalName}, webhook.ErrSkip, "200 skipped"},
		"a skipped completion":    {situation{name: completedName}, webhook.ErrSkip, "200 skipped ready completion_skipped"},
		"after doc_signed ran":    {situation{name: completedName, marks: "doc_signed"}, webhook.ErrSkip, "200 skipped"},
		"with only an archive":    {situation{name: completedName, rules: archiveOnly}, webhook.ErrSkip, "200 skipped"},
		"a skip beside a failure": {situation{name: refusalName}, errors.Join(webhook.ErrSkip, errors.New("bug")), "503 failed ready receiver_failed"},
	} {
		t.Run(name, func(t *testing.T) {
			r, f := c.build()
			testkit.Equal(t, describe(r.conclude(f, c.err, true)), c.want)
		})
	}
}

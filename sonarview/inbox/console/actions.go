package console

import (
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// action is something that a person does to one signature request. An Admin's asks for
// confirmation first. Each is harmless if its form is sent twice.
type action struct {
	role   Role
	inBulk bool
	do     func(*visit, *inbox.History) error
}

var actions = map[string]action{
	"sync":    {Support, false, (*visit).sync},
	"retry":   {Support, true, (*visit).retry},
	"resend":  {Support, false, func(v *visit, h *inbox.History) error { return v.box.Resend(v.ctx, h.Token) }},
	"track":   {Admin, false, (*visit).track},
	"correct": {Admin, false, (*visit).track},
	"done":    {Admin, true, func(v *visit, h *inbox.History) error { return v.save(inbox.Request{Token: h.Token, Done: true}) }},
	"release": {Admin, true, (*visit).release},
	"dismiss": {Admin, true, (*visit).dismiss},
	"erase":   {Admin, false, func(v *visit, h *inbox.History) error { return v.box.Erase(v.ctx, h.Token) }},
	"replay":  {Admin, false, (*visit).replay},
	"run":     {Admin, false, (*visit).runIgnored},
}

func (v *visit) sync(h *inbox.History) error {
	_, err := v.box.Sync(v.ctx, h.Token)
	return err
}

// retry does the work at once where it can, so that the next page shows the result.
func (v *visit) retry(h *inbox.History) error {
	if h.Tracked && !v.isBulk() {
		return v.sync(h)
	}
	_, err := v.box.Retry(v.ctx, h.Token)
	return err
}

func (v *visit) track(h *inbox.History) error {
	request := inbox.Request{Token: h.Token, ExternalID: v.r.PostFormValue("external_id"), Organization: v.r.PostFormValue("organization")}
	if typed := strings.TrimSpace(v.r.PostFormValue("number")); typed != "" {
		number, err := strconv.ParseInt(digitsOf(typed), 10, 64)
		if err != nil || number <= 0 {
			return refusal{http.StatusBadRequest, "number"}
		}
		request.ID = sonarview.RequestID(number)
	}
	return v.save(request)
}

// save syncs after Track, which only writes the record. What fails in that sync becomes a
// problem on the next page, and does not mean that the record was not saved.
func (v *visit) save(request inbox.Request) error {
	if err := v.box.Track(v.ctx, request); err != nil {
		return err
	}
	_, _ = v.box.Sync(v.ctx, request.Token)
	return nil
}

func (v *visit) release(h *inbox.History) error {
	shownAt, err := v.moment("shown")
	if err != nil {
		return err
	}
	if last := lastAction(h, inbox.ActionDismiss); last != nil && last.At.After(shownAt) {
		return refusal{http.StatusConflict, "dismissed"}
	}
	return v.box.Release(v.ctx, h.Token)
}

func (v *visit) dismiss(h *inbox.History) error {
	shownAt, err := v.moment("shown")
	if err != nil {
		return err
	}
	if slices.ContainsFunc(h.Problems, func(p inbox.Problem) bool { return !p.Dismissed && p.Since.After(shownAt) }) {
		return refusal{http.StatusConflict, "changed"}
	}
	return v.box.Dismiss(v.ctx, h.Token, v.r.PostFormValue("note"))
}

func (a action) perform(v *visit) error {
	switch {
	case a.role == Admin && !v.confirmed():
		return errBadForm
	case v.isBulk():
		return v.performInBulk(a)
	}
	h, err := v.find(v.token("token"))
	if err != nil {
		return err
	}
	var refused refusal
	switch err := a.do(v, h); {
	case errors.As(err, &refused):
		text := v.say("error."+refused.name) + " " + v.say("error."+refused.name+".detail")
		return v.showRequestWith(refused.status, &notice{Text: text, Tone: "warn"})
	case err != nil:
		return v.showRequestWith(http.StatusConflict, &notice{v.say("failed.action"), "bad", err.Error()})
	}
	return v.redirect(about("request", h.Token, "did", v.query.Get("page")))
}

// notice says how an action went.
type notice struct{ Text, Tone, Failure string }

// lastNotice is that of the action or the search which redirected here, or nil.
func (v *visit) lastNotice() *notice {
	if v.query.Get("by") == "number" {
		return &notice{Text: v.say("search.by_number"), Tone: "warn"}
	}
	name := v.query.Get("did")
	if _, known := actions[name]; !known {
		return nil
	}
	return &notice{Text: v.say("action." + name + ".did"), Tone: "good"}
}

// button opens a page or, with Post, acts at once.
type button struct {
	Name, Label, Address string
	Post                 bool
}

// buttons leaves out those that the user's role does not allow.
func (r *reader) buttons(token string, names ...string) (list []button) {
	for _, name := range names {
		if route := routes[name]; r.may(name) {
			list = append(list, button{name, r.say("action." + name), about(name, token), route.post != nil && route.role < Admin})
		}
	}
	return list
}

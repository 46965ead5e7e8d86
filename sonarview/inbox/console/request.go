package console

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// statusTimeout is how long a page waits for the API before it shows what is stored.
const statusTimeout = 3 * time.Second

type requestPage struct {
	*inbox.History
	Notice *notice
	Answer answer
	// Source names the text that says where the answer comes from, and APIFailure is the API's error.
	Source, APIFailure string
	// APIWorks says that the API has just given an answer that the inbox can read.
	APIWorks bool
	// ClaimedID is the external id that a delivery states, for a token that is not tracked.
	ClaimedID string
	Dismissal *inbox.Action
	Twins     []result
	Troubles  []trouble
	Signers   signerList
	Timeline  timeline

	Everyday, Downloads, Grave []button
}

// trouble is the first of a signature request's problems of one kind.
type trouble struct {
	inbox.Problem
	Buttons   []button
	NeedsRole bool
}

type signerList struct {
	Rows  []events.Signer
	Pager pager
	// From is the delivery that lists them, or nil if the API does.
	From *inbox.Delivery
}

func (v *visit) showRequest() error { return v.showRequestWith(http.StatusOK, v.lastNotice()) }

func (v *visit) showRequestWith(status int, n *notice) error {
	h, err := v.find(v.token("token"))
	if err != nil {
		return err
	}
	if v.query.Get("page") != "request" { // An action has failed, and the page's links must not lead back to it.
		v.query = url.Values{"page": {"request"}, "token": {encodeToken(h.Token)}}
	}
	page := requestPage{History: h, Notice: n, Dismissal: dismissal(h), Troubles: v.troubles(h)}
	if page.Timeline, err = v.timeline(h); err != nil {
		return err
	}
	if page.ClaimedID, err = v.claimedID(h); err != nil {
		return err
	}
	if page.Twins, err = v.twins(h, page.ClaimedID); err != nil {
		return err
	}

	var fresh *sonarview.Request
	if h.Tracked {
		ctx, cancel := context.WithTimeout(v.ctx, statusTimeout)
		defer cancel()
		switch fresh, err = v.box.Status(ctx, h.Token); {
		case err == nil:
			page.Source = "source.fresh"
			page.APIWorks = fresh.Status.Known() && !slices.ContainsFunc(fresh.Signers, func(s events.Signer) bool { return !s.Status.Known() })
		case errors.Is(err, inbox.ErrNoNumber):
			page.Source = "source.no_number"
		case slices.ContainsFunc(h.Problems, func(p inbox.Problem) bool { return p.Kind == inbox.ProblemWrongRecord }):
			page.Source, page.APIFailure = "source.mismatch", err.Error()
		default:
			page.Source, page.APIFailure = "source.stored", err.Error()
		}
	}
	page.Answer = v.answer(h, fresh)
	if !h.Erased {
		page.Signers = v.signers(fresh, page.Timeline)
		if page.Answer.Name == "refused" {
			v.nameRefusal(&page.Answer, fresh, page.Timeline)
		}
	}
	v.offerActions(&page, fresh)
	return v.render(status, "request", v.short(cmp.Or(h.ExternalID, h.Token)), page)
}

func (v *visit) troubles(h *inbox.History) (list []trouble) {
	for _, p := range h.Problems {
		if slices.ContainsFunc(list, func(t trouble) bool { return t.Kind == p.Kind && t.Dismissed == p.Dismissed }) {
			continue
		}
		names := remedies[p.Kind]
		if p.Kind == inbox.ProblemPDFFailed && h.ID == 0 { // Once its link has died, only the number brings another.
			names = slices.Concat(names, []string{"correct"})
		}
		if p.Kind == inbox.ProblemReceiverFailed { // Its advice is to settle one that was paid elsewhere, but never in bulk.
			names = slices.Concat(names, []string{"done"})
		}
		if p.Stopped {
			names = []string{"done", "release"}
		} else if p.Dismissed {
			names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "dismiss" })
		}
		list = append(list, trouble{p, v.buttons(h.Token, names...), !p.Dismissed && !v.may(names[0])})
	}
	return list
}

// signers takes the API's list or else that of a delivery on this page: the newest that is
// proven, or the newest that is not contradicted.
func (v *visit) signers(fresh *sonarview.Request, t timeline) (list signerList) {
	var all []events.Signer
	if fresh != nil {
		all = fresh.Signers
	}
	for _, e := range t.Entries {
		if len(e.signers) == 0 || e.Delivery.Standing == inbox.StandingContradicted {
			continue
		}
		if len(all) == 0 || list.From != nil && list.From.Standing != inbox.StandingProven && e.Delivery.Standing == inbox.StandingProven {
			all, list.From = e.signers, e.Delivery
		}
	}
	list.Rows = pageOf(all, v.count("signers"))
	list.Pager = v.pager("signers", len(list.Rows), len(all))
	return list
}

// offerActions adds the buttons that make sense now, but for those that a problem has already.
func (v *visit) offerActions(page *requestPage, fresh *sonarview.Request) {
	h := page.History
	offer := func(list *[]button, name string, makesSense bool) {
		isShown := slices.ContainsFunc(page.Troubles, func(t trouble) bool {
			return slices.ContainsFunc(t.Buttons, func(b button) bool { return b.Name == name })
		})
		if makesSense && !isShown {
			*list = append(*list, v.buttons(h.Token, name)...)
		}
	}
	completed := storedStatus(h) == events.StatusCompleted || fresh != nil && fresh.Status == events.StatusCompleted
	offer(&page.Everyday, "sync", h.Tracked)
	offer(&page.Everyday, "resend", h.Tracked && completed && !h.Done && processedCompletion(h) == nil)
	offer(&page.Downloads, "pdf", h.PDF != nil)
	offer(&page.Downloads, "export", true)
	offer(&page.Grave, "track", !h.Tracked)
	offer(&page.Grave, "correct", h.Tracked)
	offer(&page.Grave, "replay", len(h.Events) > 0)
	offer(&page.Grave, "run", h.Done && processedCompletion(h) == nil)
	offer(&page.Grave, "done", !h.Done && (h.Open || !h.Tracked) && processedCompletion(h) == nil)
	offer(&page.Grave, "erase", !h.Erased)
}

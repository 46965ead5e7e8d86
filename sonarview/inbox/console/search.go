package console

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

var (
	uuidInside = regexp.MustCompile(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	// A number may be written as "#1234" or "nº 1.234".
	writtenNumber = regexp.MustCompile(`(?i)^(?:#|n[º°o]?\.?)?\s*(\d+|\d{1,3}(?:[., ]\d{3})+)$`)
)

// tidy drops what a chat or a spreadsheet adds to a pasted text.
func tidy(text string) string {
	return strings.TrimFunc(without(text, func(c rune) bool { return unicode.Is(unicode.Cf, c) }), func(c rune) bool {
		return unicode.IsSpace(c) || strings.ContainsRune("\"'`“”‘’«»<>()[]{}*.,;:", c)
	})
}

func without(text string, unwanted func(rune) bool) string {
	return string(slices.DeleteFunc([]rune(text), unwanted))
}

// digitsOf returns "" unless the text is a number.
func digitsOf(text string) string {
	if !writtenNumber.MatchString(tidy(text)) {
		return ""
	}
	return without(text, func(c rune) bool { return !unicode.IsDigit(c) })
}

// readings lists what a pasted text may mean, the most literal first.
func readings(text string) []string {
	list := []string{text, tidy(text), uuidInside.FindString(tidy(text)), digitsOf(text)}
	return slices.Compact(slices.DeleteFunc(list, func(reading string) bool { return reading == "" }))
}

// search returns nothing, and no error, for a text that the inbox does not know.
func (v *visit) search(text string) ([]inbox.History, error) {
	found, err := v.box.Search(v.ctx, text)
	if errors.Is(err, inbox.ErrNotFound) {
		return nil, nil
	}
	return found, err
}

// find returns the history of exactly that token, and never of one that only has it as an external id.
func (v *visit) find(token string) (*inbox.History, error) {
	found, err := v.search(token)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(found, func(h inbox.History) bool { return h.Token == token && !h.Claimed }); i >= 0 {
		return &found[i], nil
	}
	return nil, errNoDocument
}

type results struct {
	Text      string
	Rows      []result
	Pager     pager
	HasClaims bool
	Notice    *notice
}

type result struct {
	inbox.History
	State  string
	Latest time.Time
}

// results gives each its state as stored, and the time of its last activity.
func (v *visit) results(found []inbox.History) (list []result, err error) {
	for _, h := range found {
		a := v.answer(&h, nil)
		row := result{History: h, State: a.Headline}
		if a.Name == "unknown" && (h.Status == events.StatusSent || h.Status == events.StatusInProgress) {
			row.State = v.say("search.waiting")
		}
		if others := otherEntries(&h); len(others) > 0 {
			row.Latest = others[0].At
		}
		newest, err := v.box.Deliveries(v.ctx, h.Token, max(h.DeliveryCount-1, 0), 1)
		if err != nil {
			return nil, err
		}
		if len(newest) > 0 && newest[0].FirstAt.After(row.Latest) {
			row.Latest = newest[0].FirstAt
		}
		list = append(list, row)
	}
	return list, nil
}

// twins lists a few other signature requests with the same external id. One that merely
// claims it counts only if the inbox has made a problem of that.
func (v *visit) twins(h *inbox.History, claimedID string) ([]result, error) {
	id := cmp.Or(h.ExternalID, claimedID)
	if id == "" {
		return nil, nil
	}
	found, err := v.search(id)
	if err != nil {
		return nil, err
	}
	found = slices.DeleteFunc(found, func(other inbox.History) bool {
		collides := slices.ContainsFunc(other.Problems, func(p inbox.Problem) bool { return p.Kind == inbox.ProblemSameExternalID })
		return other.Token == h.Token || other.ExternalID != id && !collides
	})
	return v.results(found[:min(len(found), examples)])
}

func (v *visit) showSearch() (err error) {
	page := results{Text: v.query.Get("q"), Notice: v.lastNotice()}
	var found []inbox.History
	for _, reading := range readings(page.Text) {
		if found, err = v.search(reading); err != nil {
			return err
		} else if len(found) > 0 {
			page.Text = reading
			break
		}
	}
	if len(found) == 1 && !found[0].Claimed {
		h, typed := found[0], strings.TrimSpace(page.Text)
		if digitsOf(typed) != "" && typed != h.ExternalID && typed != h.Token { // An unknown reference may be another document's number.
			return v.redirect(about("request", h.Token, "by", "number"))
		}
		return v.redirect(about("request", h.Token))
	}

	if page.Rows, err = v.results(pageOf(found, v.count("skip"))); err != nil {
		return err
	}
	page.Pager = v.pager("skip", len(page.Rows), len(found))
	page.HasClaims = slices.ContainsFunc(found, func(h inbox.History) bool { return h.Claimed })
	return v.render(http.StatusOK, "search", v.say("search"), page)
}

// confirmEraseClaims and eraseClaims are the one action that goes by a text and not by a
// token, since only that reaches the deliveries which merely state an external id.
func (v *visit) confirmEraseClaims() error {
	return v.showConfirmation(confirmation{Name: "erase-claims", Subject: v.query.Get("q"),
		Address: v.here(), Back: link("", "q", v.query.Get("q"))})
}

func (v *visit) eraseClaims() error {
	text := v.query.Get("q")
	if !v.confirmed() {
		return errBadForm
	}
	switch err := v.box.Erase(v.ctx, text); {
	case errors.Is(err, inbox.ErrAmbiguous):
		return refusal{http.StatusConflict, "ambiguous"}
	case errors.Is(err, inbox.ErrNotFound):
		return errNoDocument
	case err != nil:
		return err
	}
	return v.redirect(link("", "q", text, "did", "erase"))
}

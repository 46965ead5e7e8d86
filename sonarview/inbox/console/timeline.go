package console

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// timeline is one page of all that happened to a signature request, the newest first.
type timeline struct {
	Entries       []entry
	Newest, Older string
}

// entry has one of its pointers set, or else it is the last check.
type entry struct {
	At     time.Time
	Event  *inbox.Event
	Action *inbox.Action
	PDF    *inbox.File

	Delivery *inbox.Delivery
	// Position counts the deliveries before this one. Who and Reason are as its body states them.
	Position    int
	Who, Reason string
	signers     []events.Signer
}

// timeline merges two lists: the deliveries, which are read a page at a time, and the rest.
// The query says how many of each the newer pages have shown.
func (v *visit) timeline(h *inbox.History) (t timeline, err error) {
	seenDeliveries, seenOthers := v.count("deliveries"), v.count("others")
	others := otherEntries(h)
	t.Entries = slices.Clone(pageOf(others, seenOthers))

	if end := h.DeliveryCount - seenDeliveries; end > 0 {
		start := max(end-pageSize, 0)
		list, err := v.box.Deliveries(v.ctx, h.Token, start, end-start)
		if err != nil {
			return t, err
		}
		for i := range slices.Backward(list) {
			t.Entries = append(t.Entries, deliveryEntry(&list[i], start+i))
		}
	}
	slices.SortStableFunc(t.Entries, newestFirst)
	t.Entries = pageOf(t.Entries, 0)

	if seenDeliveries+seenOthers > 0 {
		t.Newest = v.here("deliveries", "", "others", "")
	}
	for _, e := range t.Entries {
		if e.Delivery != nil {
			seenDeliveries++
		} else {
			seenOthers++
		}
	}
	if len(t.Entries) > 0 && seenDeliveries+seenOthers < h.DeliveryCount+len(others) {
		t.Older = v.here("deliveries", strconv.Itoa(seenDeliveries), "others", strconv.Itoa(seenOthers))
	}
	return t, nil
}

func newestFirst(a, b entry) int { return b.At.Compare(a.At) }

func otherEntries(h *inbox.History) (list []entry) {
	if h.PDF != nil {
		list = append(list, entry{At: h.PDF.KeptAt, PDF: h.PDF})
	}
	if !h.CheckedAt.IsZero() {
		list = append(list, entry{At: h.CheckedAt})
	}
	for i, e := range slices.Backward(h.Events) {
		list = append(list, entry{At: e.ProcessedAt, Event: &h.Events[i]})
	}
	for i, a := range slices.Backward(h.Actions) {
		list = append(list, entry{At: a.At, Action: &h.Actions[i]})
	}
	slices.SortStableFunc(list, newestFirst)
	return list
}

func deliveryEntry(d *inbox.Delivery, position int) entry {
	e := entry{At: d.FirstAt, Delivery: d, Position: position}
	event, err := events.Parse(d.Body)
	if err != nil { // The body is erased, or its Failure says what is wrong with it.
		return e
	}
	e.signers = event.Common().Signers
	switch event := event.(type) {
	case *events.DocViewed:
		e.Who = event.Signer.Name
	case *events.DocSigned:
		e.Who = event.Signer.Name
	case *events.DocRefused:
		e.Who, e.Reason = event.Who().Name, event.Reason
	}
	return e
}

func (v *visit) showDelivery() error {
	token := v.token("token")
	list, err := v.box.Deliveries(v.ctx, token, v.count("position"), 1)
	if err != nil {
		return err
	}
	if len(list) == 0 {
		return refusal{http.StatusNotFound, "no_page"}
	}
	const mostToIndent = 16 << 10 // Indenting can multiply a size.
	body := list[0].Body
	if indented := new(bytes.Buffer); len(body) <= mostToIndent && json.Indent(indented, body, "", "  ") == nil {
		body = indented.Bytes()
	}
	return v.render(http.StatusOK, "delivery", v.say("delivery"), struct {
		inbox.Delivery
		Token, Text string
	}{list[0], token, string(body)})
}

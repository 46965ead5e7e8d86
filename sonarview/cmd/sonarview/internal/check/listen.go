package check

import (
	"context"
	"io"
	"log"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/webhook"
)

// listen asks for a resend and waits for its deliveries. Every HTTP request
// gets 503, so the provider sends each real event again to the user's service.
func (c *checker) listen(ctx context.Context) {
	for _, row := range []assumption{resendSends, bothEvents, digest, secretEncoding, payload, bodyScope, bodyOwner, spelling, origin} {
		c.note(row, untried, "No delivery came.")
	}
	arrivals := make(chan *delivery, 64)
	server := &http.Server{ReadTimeout: 10 * time.Second, ErrorLog: log.New(io.Discard, "", 0), Handler: receive(arrivals), DisableGeneralOptionsHandler: true}
	go func() { _ = server.Serve(c.Listener) }() // If it fails, no delivery comes, and that is reported.
	defer func() {
		answered, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		if server.Shutdown(answered) != nil {
			_ = server.Close()
		}
	}()

	id := c.subject(resendBody)
	if id == 0 {
		c.incomplete(resendSends, "No resend was asked for.")
		return
	}
	if !c.resend(ctx, id) {
		return
	}
	if len(c.samples) == 0 {
		c.note(resendSends, untried, "The status must be read first, to tell which delivery is the resend's.")
		return
	}
	c.Progress("The API accepted the resend. Waiting up to %v for a delivery on %s.", c.Wait, c.Listener.Addr())
	c.judgeResent(c.await(ctx, arrivals))
	if c.delivery != nil {
		c.askSecrets(ctx) // The key may be newer than the first list.
	}
}

func receive(arrivals chan<- *delivery) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
		if err == nil && r.Method == http.MethodPost {
			select {
			case arrivals <- newDelivery(body, strings.Join(r.Header.Values(webhook.SignatureHeader), ",")):
			default: // A flood must not hold connections open.
			}
		}
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

// await keeps the first delivery about the signature request, and returns the
// types of all such deliveries. It counts the others: anyone can send those, and
// sign them with a public field of the list, so they are no evidence.
func (c *checker) await(ctx context.Context, arrivals <-chan *delivery) (types []events.Type, others int) {
	ctx, cancel := context.WithTimeout(ctx, c.Wait)
	defer cancel()
	var lull <-chan time.Time
	for !slices.Contains(types, events.TypeDocSigned) || !slices.Contains(types, events.TypeDocCompleted) {
		select {
		case <-ctx.Done():
			return types, others
		case <-lull:
			return types, others
		case d := <-arrivals:
			if !d.isAbout(newTable(c.samples[0].json)) {
				others++
				continue
			}
			if c.delivery == nil { // A resend may send only one event, so the second gets little time.
				c.delivery, lull = d, time.After(c.Wait/20)
			}
			if d.event != nil && !slices.Contains(types, d.event.Type) {
				types = append(types, d.event.Type)
			}
		}
	}
	return types, others
}

func (c *checker) judgeResent(types []events.Type, others int) {
	if c.delivery == nil {
		c.note(resendSends, fails, "No delivery for this signature request came to %s. The webhook's address at the provider must lead there. "+
			"If it does, give a longer -wait, and check resend.number: the API may ignore a field that it does not know.", c.Listener.Addr())
		if others > 0 {
			c.note(resendSends, fails, "Other POSTs came (%d), but none had a token that is in this signature request's status.", others)
		}
		return
	}
	signed, completed := slices.Contains(types, events.TypeDocSigned), slices.Contains(types, events.TypeDocCompleted)
	if signed || completed {
		c.note(resendSends, holds, "The resend sent the completion.")
	} else {
		c.note(resendSends, warning, "The resend sent no completion. If this signature request is completed, only the daily check recovers a completion.")
	}
	switch {
	case signed && completed:
		c.note(bothEvents, holds, "Both doc_signed and doc_completed came.")
	case signed:
		c.note(bothEvents, warning, "Only doc_signed came. A service that handles only doc_completed would miss this resend, unless it uses the inbox.")
	default:
		c.note(bothEvents, untried, "No doc_signed came. A resend may send less than the signing did, so look in the provider's delivery logs.")
	}
}

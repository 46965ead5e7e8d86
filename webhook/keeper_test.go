package webhook_test

import (
	"context"
	"errors"
	"io"
	"testing"
	"unsafe"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/intake"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

func TestKeeperSeesEverySignedDelivery(t *testing.T) {
	const junk, foreign = "junk", `{"event_type":"doc_expired","token":"t","organization_id":"B"}`
	refuse := func(_ context.Context, a intake.Arrival) (bool, error) { return false, a.Err }
	for name, c := range map[string]struct {
		payload string
		keep    intake.Keeper
		err     error // of the arrival
		outcome webhook.Outcome
	}{
		"event":         {string(body), refuse, nil, "processed"},
		"junk":          {junk, refuse, events.ErrInvalidPayload, "invalid_payload"},
		"another owner": {foreign, refuse, events.ErrWrongOrganization, "wrong_organization"},
		"junk accepted": {junk, func(context.Context, intake.Arrival) (bool, error) { return false, nil }, events.ErrInvalidPayload, "processed"},
		"not stored":    {junk, func(_ context.Context, a intake.Arrival) (bool, error) { return false, errors.Join(a.Err, io.EOF) }, events.ErrInvalidPayload, "receiver_failed"},
		"panic":         {junk, func(context.Context, intake.Arrival) (bool, error) { panic("boom") }, events.ErrInvalidPayload, "receiver_panicked"},
		"duplicate":     {string(body), func(context.Context, intake.Arrival) (bool, error) { return true, nil }, nil, "duplicate"},
	} {
		t.Run(name, func(t *testing.T) {
			payload, calls := []byte(c.payload), 0
			keeper := intake.Keeper(func(ctx context.Context, a intake.Arrival) (bool, error) {
				calls++
				d, _ := webhook.FromContext(ctx)
				testkit.Equal(t, d.Body, payload)
				testkit.Equal(t, a.Signature, webhooktest.Sign(key, payload))
				testkit.ErrorIs(t, a.Err, c.err)
				testkit.Equal(t, a.Event == nil, c.err != nil)
				return c.keep(ctx, a)
			})
			v := staticRig(scoped(events.ScopeOrganization, "A"))
			serve(intake.Open(v.Verifier, keeper), webhooktest.NewRawRequest(key, payload))
			testkit.Equal(t, v.observed(t).Outcome, c.outcome)
			intake.Open(v.Verifier, keeper).Dispatch(t.Context(), payload, webhooktest.Sign(key, payload))
			testkit.Equal(t, v.observed(t).Outcome, c.outcome)
			serve(intake.Open(v.Verifier, keeper), webhooktest.NewRawRequest(webhook.NewSecret("k1", "guess"), payload))
			testkit.Equal(t, v.observed(t).Outcome, webhook.OutcomeBadSignature)
			testkit.Equal(t, calls, 2)
		})
	}
}

// fiber gives out strings that point into a buffer which it then reuses.
func TestNothingKeptPointsIntoTheHeader(t *testing.T) {
	want := webhooktest.Sign(key, body)
	buffer := []byte(want)
	nameless := storeFunc(func(context.Context, string) (webhook.Secret, error) { return webhook.NewSecret("", key.Reveal()), nil })
	var (
		arrival  intake.Arrival
		delivery webhook.Delivery
	)
	intake.Open(webhook.NewVerifier(nameless, nil), func(ctx context.Context, a intake.Arrival) (bool, error) {
		arrival = a
		delivery, _ = webhook.FromContext(ctx)
		return false, nil
	}).Dispatch(t.Context(), body, unsafe.String(&buffer[0], len(buffer)))
	clear(buffer)
	testkit.Equal(t, arrival.Signature, want)
	testkit.Equal(t, delivery.KeyID, "k1")
}

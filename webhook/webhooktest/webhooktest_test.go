package webhooktest_test

import (
	"io"
	"testing"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

func TestEveryTypeHasAValidPayload(t *testing.T) {
	final := map[events.Type]events.Status{"doc_signed": "completed", "doc_completed": "completed", "doc_canceled": "canceled", "doc_expired": "expired"}
	for _, typ := range append(events.Types(), "doc_new") {
		e, err := events.Parse(webhooktest.Payload(webhooktest.Event(typ)))
		testkit.Must(t, err)
		base := e.Common()
		testkit.Equal(t, base.Type, typ)
		testkit.Equal(t, len(base.Signers), 1)
		if status, ok := final[typ]; ok || base.Status.Final() {
			testkit.Equal(t, base.Status, status)
		}
	}
}

func TestPayloadHasTheProvidersQuirks(t *testing.T) {
	e := &events.DocRefused{Signer: events.Person{Name: "N", Email: "n@example.com"}, Reason: "no"}
	testkit.Equal(t, string(webhooktest.Payload(e)), `{"event_type":"doc_refused","token":"`+webhooktest.Token+`",`+
		`"external_id":null,"status":"in_progress","signers":[{"name":"N","email":"n@example.com","phone_number":"",`+
		`"status":"declined","sign_url":"","phone_country":"","times_viewed":0,"last_view_at":null}],`+
		`"signer_who_signed":{"name":"N","email":"n@example.com","status":"signed"},"rejected_reason":"no",`+
		`"notification_type":null,"days_to_expire":null}`)
	testkit.Equal(t, e.Base, events.Base{})
}

func TestRequestStatesTheKeysOrigin(t *testing.T) {
	key := webhook.NewSecret("k", "v")
	key.Scope, key.Organization = events.ScopeOrganization, "A"
	r := webhooktest.NewRequest(key, &events.DocCompleted{})
	body, err := io.ReadAll(r.Body)
	testkit.Must(t, err)
	d, err := webhook.NewVerifier(webhook.StaticSecrets(key), nil).Verify(body, r.Header.Get(webhook.SignatureHeader))
	testkit.Must(t, err)
	e, err := d.Event()
	testkit.Must(t, err)
	testkit.Must(t, e.Common().CheckOrganization("A"))
}

package webhook_test

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

// ways are all those by which a body reaches the user's code. Each returns the
// answer, and passes the event to see if it gets that far.
var ways = map[string]func(t *testing.T, v *webhook.Verifier, payload []byte, see webhook.ReceiverFunc) int{
	"Handler": func(_ *testing.T, v *webhook.Verifier, payload []byte, see webhook.ReceiverFunc) int {
		return serve(v.Handler(see), webhooktest.NewRawRequest(key, payload)).Code
	},
	"Dispatch": func(t *testing.T, v *webhook.Verifier, payload []byte, see webhook.ReceiverFunc) int {
		return v.Dispatch(t.Context(), payload, webhooktest.Sign(key, payload), see).StatusCode
	},
	"Middleware": func(t *testing.T, v *webhook.Verifier, payload []byte, see webhook.ReceiverFunc) int {
		return serve(v.Middleware(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			d, _ := webhook.FromContext(r.Context())
			e, err := d.Event()
			testkit.Must(t, err)
			testkit.Must(t, see(r.Context(), e))
		})), webhooktest.NewRawRequest(key, payload)).Code
	},
	"queue": func(t *testing.T, v *webhook.Verifier, payload []byte, see webhook.ReceiverFunc) int {
		d, err := v.Verify(payload, webhooktest.Sign(key, payload))
		testkit.Must(t, err)
		queued, err := json.Marshal(d)
		testkit.Must(t, err)
		var back webhook.Delivery
		testkit.Must(t, json.Unmarshal(queued, &back))
		e, err := back.Event()
		if err == nil {
			err = see(t.Context(), e)
		}
		return webhook.StatusCode(err)
	},
}

func TestOrigin(t *testing.T) {
	const (
		org, account = events.ScopeOrganization, events.ScopeAccount
		own          = `"signed_scope":"organization",`
	)
	var (
		refused, unproven = events.ErrWrongOrganization, events.ErrUnproven
		keyOfA            = scoped(org, "A")
		worded            = keyOfA.WithScopeWords(map[string]events.Scope{
			"Organização": org, "conta": account, "account": org, "": org, "both": org, "BOTH": account,
		})
	)
	for name, c := range map[string]struct {
		key    webhook.Secret
		path   string
		fields string
		want   error // of CheckOrganization("A")
	}{
		"own name":                    {keyOfA, "", own + `"organization_id":"A"`, nil},
		"no name":                     {keyOfA, "", own + `"organization_id":null`, nil},
		"another's name":              {keyOfA, "", own + `"organization_id":"B"`, refused},
		"another's name, no scope":    {keyOfA, "", `"organization_id":"B"`, refused},
		"another's name, low scope":   {keyOfA, "", `"signed_scope":"account","organization_id":"B"`, refused},
		"body lowers the scope":       {keyOfA, "", `"signed_scope":"account","organization_id":"A"`, unproven},
		"body has no scope":           {keyOfA, "", `"organization_id":"A"`, unproven},
		"body has an unknown scope":   {keyOfA, "", `"signed_scope":"org"`, unproven},
		"account's key":               {scoped(account, ""), "", own + `"organization_id":"A"`, unproven},
		"account's key, listed for A": {scoped(account, "A"), "", own + `"organization_id":"A"`, unproven},
		"account's key, another name": {scoped(account, "A"), "", own + `"organization_id":"B"`, unproven},
		"key of an unknown scope":     {scoped("team", "A"), "", own + `"organization_id":"A"`, unproven},
		"key with no owner":           {scoped(org, ""), "", own + `"organization_id":"A"`, unproven},
		"no owner anywhere":           {scoped(org, ""), "", own + `"organization_id":""`, unproven},

		"our word in capitals":     {keyOfA, "", `"signed_scope":"ORGANIZATION"`, nil},
		"their word":               {worded, "", `"signed_scope":"ORGANIZAÇÃO"`, nil},
		"our word beside theirs":   {worded, "", `"signed_scope":"organization"`, nil},
		"their word for account":   {worded, "", `"signed_scope":"conta"`, unproven},
		"our word is not remapped": {worded, "", `"signed_scope":"Account"`, unproven},
		"unmapped word":            {worded, "", `"signed_scope":"org"`, unproven},
		"no word":                  {worded, "", `"signed_scope":null`, unproven},
		"word with two meanings":   {worded, "", `"signed_scope":"both"`, unproven},

		"another letter case":    {keyOfA, "", own + `"Organization_ID":"B"`, refused},
		"escaped letter":         {keyOfA, "", own + `"\u004frganization_id":"B"`, refused},
		"repeated, own last":     {keyOfA, "", own + `"organization_id":"B","organization_id":"A"`, refused},
		"repeated, own first":    {keyOfA, "", own + `"organization_id":"A","ORGANIZATION_ID":"B"`, refused},
		"repeated, null last":    {keyOfA, "", own + `"organization_id":"B","organization_id":null`, refused},
		"repeated, in agreement": {keyOfA, "", own + `"organization_id":"A","ORGANIZATION_ID":"A"`, nil},

		"path, own name":         {keyOfA, "data.workspace.id", own + `"data":{"workspace":{"id":"A"},"id":"B"},"organization_id":"B"`, nil},
		"path, another's name":   {keyOfA, "data.workspace.id", own + `"data":{"workspace":{"id":7}}`, refused},
		"path, Unicode folds":    {keyOfA, "data.workspace.id", own + `"DATA":{"wor\u212a\u017fpace":{"Id":"B"}}`, refused},
		"path, repeated parent":  {keyOfA, "data.id", own + `"data":{"id":"B"},"data":{"id":"A"}`, refused},
		"path, not an object":    {keyOfA, "data.id", own + `"data":"B"`, nil},
		"path, in a known field": {keyOfA, "signer_who_signed.org", own + `"signer_who_signed":{"org":"B"}`, refused},
		"no owner field":         {keyOfA, "-", own + `"organization_id":"B","-":"B","":"B"`, nil},
	} {
		for way, deliver := range ways {
			t.Run(name+"/"+way, func(t *testing.T) {
				v := newRig(webhook.StaticSecrets(c.key), webhook.Options{OrganizationField: c.path})
				var got events.Event
				status := deliver(t, v.Verifier, []byte(`{"event_type":"doc_completed","token":"t",`+c.fields+`}`),
					func(_ context.Context, e events.Event) error { got = e; return nil })

				if c.want == refused { //nolint:errorlint // The table holds the sentinel itself.
					testkit.Equal(t, status, 403)
					testkit.Equal(t, got, nil)
					return
				}
				testkit.Equal(t, status, 200)
				testkit.ErrorIs(t, got.Common().CheckOrganization("A"), c.want)
				id, proven := got.Common().ProvenOrganization()
				testkit.Equal(t, proven, c.want == nil)
				if proven {
					testkit.Equal(t, id, "A")
					testkit.ErrorIs(t, got.Common().CheckOrganization("B"), refused)
					testkit.ErrorIs(t, got.Common().CheckOrganization(""), refused)
				}
			})
		}
	}
}

func TestScopeWordsAreTheSecretsOwn(t *testing.T) {
	words := map[string]events.Scope{"org": events.ScopeOrganization}
	worded, twin := key.WithScopeWords(words), key.WithScopeWords(words)
	clear(words)
	testkit.Equal(t, worded.Equal(twin), true)
	testkit.Equal(t, worded.Equal(key), false)
	testkit.Equal(t, worded.WithScopeWords(nil) == key, true)
}

// Queues hold deliveries that earlier versions wrote, so this text must never change.
func TestDeliveryJSONOfTheFirstRelease(t *testing.T) {
	const stored = `{"Body":"eyJldmVudF90eXBlIjoiZG9jX2NvbXBsZXRlZCIsInRva2VuIjoidC0xIiwic2lnbmVkX3Njb3BlIjoib3JnYW5pemF0aW9uIiwib3JnYW5pemF0aW9uX2lkIjoiQSJ9",` +
		`"KeyID":"k1","KeyScope":"organization","KeyOrganization":"A"}`
	var d webhook.Delivery
	testkit.Must(t, json.Unmarshal([]byte(stored), &d))
	testkit.Equal(t, d.KeyID, "k1")
	e, err := d.Event()
	testkit.Must(t, err)
	testkit.Equal(t, e.Common().Token, "t-1")
	testkit.Equal(t, e.Common().ClaimedOrganization, "A")
	testkit.Must(t, e.Common().CheckOrganization("A"))

	fresh, err := staticRig(scoped(events.ScopeOrganization, "A")).Verify(d.Body, webhooktest.Sign(key, d.Body))
	testkit.Must(t, err)
	written, err := json.Marshal(fresh)
	testkit.Must(t, err)
	testkit.Equal(t, string(written), stored)
}

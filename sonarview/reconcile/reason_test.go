package reconcile_test

import (
	"context"
	"testing"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/reconcile"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
)

const withReasons = `{"status": {"signer_reason": "recusa.motivo"}}`

// refused returns a restarted provider whose signers have refused, each with a reason.
func refused(t *testing.T, profile string, signers []events.Person, reasons ...string) *sonarviewtest.Server {
	t.Helper()
	opts, err := sonarview.ParseProfile([]byte(profile))
	testkit.Must(t, err)
	first, restarted := sonarviewtest.NewServer(nil), sonarviewtest.NewServer(&sonarviewtest.Options{Profile: opts})
	t.Cleanup(first.Close)
	t.Cleanup(restarted.Close)
	request := first.Create(sonarviewtest.Document{Signers: signers})
	for i, reason := range reasons {
		testkit.Must(t, first.Refuse(request.ID, i, reason))
	}
	testkit.Must(t, restarted.Restore(first.Save()))
	return restarted
}

func (b *inbox) reasons() (list []string) {
	for _, e := range b.take() {
		list = append(list, e.(*events.DocRefused).Reason)
	}
	return list
}

func TestRecoveredRefusalsHaveTheirOwnReasons(t *testing.T) {
	for name, signers := range lookalikes {
		for profile, want := range map[string][]string{withReasons: {"price", "date"}, "{}": {"", ""}} {
			t.Run(name+profile, func(t *testing.T) {
				var got inbox
				_, err := reconcile.Run(t.Context(), refused(t, profile, signers, "price", "date").Client().Status, upTo(1), &got, nil)
				testkit.Must(t, err)
				testkit.Equal(t, got.reasons(), want)
			})
		}
	}
}

func TestTheAPIsReasonBeatsAnUnprovenOne(t *testing.T) {
	for name, c := range map[string]struct {
		profile    string
		api        []string
		body, want string
	}{
		"a planted reason":           {withReasons, []string{"price"}, "planted", "price"},
		"the API has none":           {withReasons, []string{""}, "price", "price"},
		"the profile names no field": {"{}", []string{"price"}, "the body's", "the body's"},
		"the later twin was first":   {withReasons, []string{"price", "date"}, "date", "date"},
		"planted among twins":        {withReasons, []string{"price", "date"}, "planted", "price"},
	} {
		t.Run(name, func(t *testing.T) {
			provider := refused(t, c.profile, []events.Person{ana, ana}, c.api...)
			lookup := func(context.Context, events.Event) (reconcile.Record, error) {
				return reconcile.Record{RequestID: 1}, nil
			}
			e := &events.DocRefused{Base: claim(provider.Requests()[0].Token, "", events.ScopeAccount, ""), Signer: ana, Reason: c.body}
			var got inbox
			testkit.Must(t, reconcile.Confirm(provider.Client().Status, lookup, &got).Receive(t.Context(), e))
			testkit.Equal(t, got.reasons(), []string{c.want})
		})
	}
}

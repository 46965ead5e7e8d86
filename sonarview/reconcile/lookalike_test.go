package reconcile_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview/reconcile"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

var lookalikes = map[string][]events.Person{
	"one address":          {{Name: "Ana", Email: "casa@example.com"}, {Name: "Bruno", Email: "Casa@example.com"}},
	"one name":             {{Name: "José Silva"}, {Name: "José Silva"}},
	"one name and address": {{Name: "Ana", Email: "casa@example.com"}, {Name: "Ana", Email: "casa@example.com"}},
}

// In a story, 0 and 1 are refusals whose webhook arrives, a and b are refusals
// whose webhook is late, and c is a check. The late ones arrive at the end.
func TestSignersWhoLookAlikeRefuseOnceEach(t *testing.T) {
	for name, signers := range lookalikes {
		for _, scope := range []events.Scope{events.ScopeAccount, events.ScopeOrganization} {
			for _, story := range []string{"01", "10", "01c", "0c1c", "abc", "bac", "a1c", "b0c", "0bc", "1ac", "ac1", "bcac", "ab"} {
				t.Run(fmt.Sprintf("%s/%s/%s", name, scope, story), func(t *testing.T) {
					a := newAccount(t, scope)
					_, url := listen(t, a.Server, a.receiver)
					request := a.Create(sonarviewtest.Document{Signers: signers})
					a.store(request)
					for _, step := range story {
						a.SetEndpoint(map[bool]string{true: url}[step < 'a'])
						if step == 'c' {
							_, err := reconcile.Run(t.Context(), a.Client().Status, func(yield func(id, error) bool) { yield(request.ID, nil) }, a.receiver, nil)
							testkit.Must(t, err)
						} else {
							testkit.Must(t, a.Refuse(request.ID, map[rune]int{'1': 1, 'b': 1}[step], "no"))
						}
					}
					a.SetEndpoint(url)
					a.Advance(time.Hour)

					var names []string
					for _, e := range a.got.take() {
						names = append(names, e.(*events.DocRefused).Who().Name)
					}
					slices.Sort(names)
					testkit.Equal(t, names, []string{signers[0].Name, signers[1].Name})
				})
			}
		}
	}
}

func TestAMarkForTheAddressAloneStillCounts(t *testing.T) {
	for name, signers := range lookalikes {
		t.Run(name, func(t *testing.T) {
			provider := sonarviewtest.NewServer(nil)
			defer provider.Close()
			request := provider.Create(sonarviewtest.Document{Signers: signers})
			testkit.Must(t, provider.Refuse(request.ID, 1, "no"))
			ledger := dedupe.NewMemory(nil)
			stored, _ := dedupe.KeyOf(&events.DocRefused{Base: events.Base{Envelope: events.Envelope{Token: request.Token}}, Signer: signers[1]})
			testkit.Must(t, ledger.Do(t.Context(), stored, func(context.Context) error { return nil }))

			var got inbox
			receiver := dedupe.Once(ledger, &got)
			listen(t, provider, receiver)
			provider.Advance(time.Hour)
			testkit.Must(t, provider.Refuse(request.ID, 0, "nor I"))
			_, err := reconcile.Run(t.Context(), provider.Client().Status, upTo(1), receiver, nil)
			testkit.Must(t, err)

			refusals := got.take()
			testkit.Equal(t, len(refusals), 1)
			testkit.Equal(t, refusals[0].(*events.DocRefused).Reason, "nor I")
		})
	}
}

package events_test

import (
	"testing"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
)

func TestStatusOrder(t *testing.T) {
	stages := [][]events.Status{{"", "archived"}, {"draft"}, {"sent"}, {"in_progress"}, {"canceled", "expired"}, {"completed"}}
	for i, stage := range stages {
		for _, s := range stage {
			testkit.Equal(t, s.Known(), i > 0)
			testkit.Equal(t, s.Final(), i >= 4)
			for j, others := range stages {
				for _, stored := range others {
					if s.Advances(stored) != (i > j) {
						t.Errorf("%q.Advances(%q) = %v", s, stored, i <= j)
					}
				}
			}
		}
	}
}

func TestSignerHelpers(t *testing.T) {
	signers := []events.Signer{
		{Name: "Buyer", Email: "office@example.com", Status: events.SignerSigned},
		{Name: "Witness", Email: "Office@Example.com", Status: events.SignerDeclined},
		{Name: "No  Mail", Status: events.SignerViewed},
		{},
	}
	envelope := events.Envelope{Signers: signers}
	testkit.Equal(t, envelope.Declined(), signers[1:2])

	for person, want := range map[events.Person]events.Signer{
		{Name: "witness", Email: " OFFICE@example.com"}: signers[1],
		{Name: "Renamed", Email: "office@example.com"}:  signers[0],
		{Name: "no mail"}:                       signers[2],
		{Name: "Buyer", Email: "x@example.com"}: {},
		{}:                                      {},
	} {
		t.Run(person.Name, func(t *testing.T) {
			got, ok := envelope.FindSigner(person)
			testkit.Equal(t, got, want)
			testkit.Equal(t, ok, want != events.Signer{})
		})
	}

	refusal := &events.DocRefused{Base: events.Base{Envelope: envelope}}
	testkit.Equal(t, refusal.Who(), signers[1].Person())
	refusal.Signer.Name = "Stated"
	testkit.Equal(t, refusal.Who(), events.Person{Name: "Stated"})
}

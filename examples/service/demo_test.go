package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/examples/service/internal/month"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

func TestMonthEndsWithEveryKindOfProblemAndEachHasACure(t *testing.T) {
	ctx, provider := t.Context(), month.NewProvider()
	defer provider.Close()
	s, err := newService(ctx, config{baseURL: provider.URL, apiKey: provider.APIKey, profile: provider.Profile, dataDir: t.TempDir()})
	testkit.Must(t, err)
	defer s.db.Close()
	testkit.Must(t, provider.Play(ctx, s.parts()))
	health := func() inbox.Health {
		_, _ = s.inbox.Check(ctx) // What fails shows in the health.
		h, err := s.inbox.Health(ctx)
		testkit.Must(t, err)
		return h
	}

	before := health()
	testkit.Equal(t, len(before.Faults), 0)
	for _, kind := range inbox.ProblemKinds() {
		if before.Problems[kind] == 0 {
			t.Errorf("the month has no %s", kind)
		}
	}

	for p, err := range s.inbox.Problems(ctx) {
		testkit.Must(t, err)
		if !p.NextTry.IsZero() && time.Until(p.NextTry) < 45*time.Minute {
			t.Errorf("%s would cure itself in %v, before a visitor can", p.Kind, time.Until(p.NextTry))
		}
		truth, _ := provider.Lookup(0, p.Token)
		switch p.Kind {
		case inbox.ProblemImported:
			err = s.inbox.Release(ctx, p.Token)
		case inbox.ProblemSameExternalID:
			err = s.inbox.Track(ctx, inbox.Request{Token: p.Token, Done: true})
		case inbox.ProblemStray, inbox.ProblemNotFound, inbox.ProblemWrongRecord, inbox.ProblemUnnumbered:
			testkit.Equal(t, truth.ExternalID, fmt.Sprint("order-", truth.ID))
			err = s.inbox.Track(ctx, inbox.Request{Token: p.Token, ID: truth.ID})
		default:
			_, err = s.inbox.Retry(ctx, p.Token)
		}
		testkit.Must(t, err)
	}
	testkit.ErrorIs(t, health().Err(), nil)
}

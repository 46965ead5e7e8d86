package chaos_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
)

// kind says how the service comes to know of an envelope.
type kind int

const (
	ordinary kind = iota // it is tracked before anything happens
	late                 // its events outrun its order
	byHand               // it has an order and is never tracked, so it must be adopted
	imported             // it has ended before the service starts
	orphan               // it is tracked and has no order, so the receiver fails until someone adds one
)

// story is what happens to one envelope.
type story struct {
	sonarview.Request
	kind     kind
	refusals int           // by the first signers
	end      events.Status // or "" if it stays open
	unviewed bool
	forged   bool   // the sister company forges events for it
	twin     *story // her own envelope with the same external id, or nil

	// closedByHand is an import or an orphan that the operator settles, so that none of its events may run.
	closedByHand bool
}

func filter(stories []story, keep func(story) bool) []story {
	return slices.DeleteFunc(slices.Clone(stories), func(s story) bool { return !keep(s) })
}

// rows are the lines that its events add to the order's history, without the views.
func (s story) rows() (list []string) {
	for _, signer := range s.Signers[:s.refusals] {
		list = append(list, s.ExternalID+" doc_refused "+signer.Email)
	}
	if s.end != "" {
		list = append(list, fmt.Sprintf("%s doc_%s ", s.ExternalID, s.end))
	}
	return list
}

func invent(provider *sonarviewtest.Server, random *rand.Rand, n int) []story {
	create := func(i int, organization string) story {
		s := story{end: events.StatusCompleted}
		s.Request = provider.Create(sonarviewtest.Document{
			ExternalID:   fmt.Sprint("order-", i),
			Organization: organization,
			Signers:      []events.Person{{Name: "Inês", Email: "a@example.com"}, {Name: "João", Email: "b@example.com"}},
		})
		if random.IntN(10) < 3 {
			s.refusals = random.IntN(3)
			s.end = []events.Status{events.StatusCanceled, events.StatusExpired, ""}[random.IntN(3)]
		}
		return s
	}
	stories := make([]story, n)
	for i := range stories {
		s := create(i, "")
		switch i % 50 {
		case 0:
			s.kind = late
		case 1, 11, 21, 31, 41:
			s.kind = byHand
		case 2, 27:
			s.kind, s.closedByHand = imported, i%50 == 2
		case 3:
			s.kind, s.closedByHand = orphan, i%100 == 3
		}
		// A delivery releases an import, even a forgery that the API confirms.
		s.forged, s.unviewed = s.kind != imported && random.IntN(5) == 0, random.IntN(3) == 0
		if s.kind != imported && random.IntN(5) == 0 || s.kind == byHand && random.IntN(2) == 0 {
			twin := create(i, sisterCompany)
			s.twin = &twin
		}
		stories[i] = s
	}
	return stories
}

func (s story) play(provider *sonarviewtest.Server) error {
	var err error
	if s.twin != nil { // Hers comes first, while our order still waits for a document.
		err = s.twin.play(provider)
	}
	if !s.unviewed {
		err = errors.Join(err, provider.View(s.ID, 0))
	}
	for i := range s.refusals {
		err = errors.Join(err, provider.Refuse(s.ID, i, "PostgreSQL refuses \x00"))
	}
	switch s.end {
	case events.StatusCompleted:
		return errors.Join(err, provider.Complete(s.ID))
	case events.StatusCanceled:
		return errors.Join(err, provider.Cancel(s.ID))
	case events.StatusExpired:
		return errors.Join(err, provider.Expire(s.ID))
	}
	return err
}

func (f *fleet) addOrders(stories []story) {
	tx, err := f.db.Begin()
	testkit.Must(f.t, err)
	for _, s := range stories {
		if s.kind == byHand {
			s.ID, s.Token = 0, ""
		}
		_, err := tx.Exec(`INSERT INTO orders (id, request_id, token, organization, status) VALUES ($1, $2, NULLIF($3, ''), $4, 'sent')`,
			s.ExternalID, s.ID, s.Token, s.Organization)
		testkit.Must(f.t, err)
	}
	testkit.Must(f.t, tx.Commit())
}

func (f *fleet) track(stories []story) {
	var rows strings.Builder
	for _, s := range stories {
		fmt.Fprintf(&rows, "%s,%d,%s,%s,false\n", s.ExternalID, s.ID, s.Token, s.Organization)
	}
	f.command(rows.String(), "import")
}

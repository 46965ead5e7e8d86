package check

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/sonarview-go/sonarsign/sonarview"
)

// sample is the status of one signature request. Its ID is 0 while only the
// token is known.
type sample struct {
	Ref
	answer
	request *sonarview.Request // as the client read it, if it could
}

func (c *checker) askStatus(ctx context.Context, ref Ref) (s *sample, route string) {
	s = &sample{Ref: ref}
	var err error
	if ref.ID != 0 {
		route = "routes.status"
		s.request, err = c.api.Status(ctx, ref.ID)
	} else {
		route = "routes.status_by_token"
		s.request, err = c.api.StatusByToken(ctx, ref.Token)
	}
	s.answer = c.tap.answer(err)
	return s, route
}

func (c *checker) askStatuses(ctx context.Context) {
	for i, ref := range c.Requests {
		s, route := c.askStatus(ctx, ref)
		if !c.readable(status, route, s.answer) {
			if i == 0 {
				return // The later steps take the first sample to be the first signature request's.
			}
			continue
		}
		c.samples = append(c.samples, s)
	}
	if len(c.samples) == 0 {
		return
	}
	switch first := c.samples[0]; {
	case first.ID == 0:
		c.findNumber(ctx, first)
	case first.request != nil && c.current["routes.status_by_token"] != "":
		c.askByToken(ctx, first)
	}
}

// askByToken tries the second status route, which a number alone does not reach.
func (c *checker) askByToken(ctx context.Context, s *sample) {
	again, route := c.askStatus(ctx, Ref{Token: s.request.Token})
	if c.readable(status, route, again.answer) && again.err != nil {
		c.note(status, fails, "The reply of %s must have the same shape as the reply of routes.status: %s", route, Explain(again.err))
	}
}

// findNumber learns the number of a signature request that was named by token.
// A number is right if the status by number gives the same token.
func (c *checker) findNumber(ctx context.Context, s *sample) {
	if c.current["status.id"] == none {
		return
	}
	t := newTable(s.json)
	named := t.at(c.current["status.id"])
	tokenPaths := keep(t.fields, func(f *field) bool { return strings.EqualFold(f.text(0), s.Token) })
	candidates := keep(t.fields, shaped(isNumber))
	slices.SortStableFunc(candidates, func(a, b *field) int { return cmp.Compare(numberIn(b), numberIn(a)) }) // Counts are small.
	if slices.Contains(candidates, named) {
		candidates = slices.Concat([]*field{named}, keep(candidates, func(f *field) bool { return f != named }))
	}

	const maxTries = 6
	var ofNamed answer
	for _, f := range candidates[:min(len(candidates), maxTries)] {
		other, _ := c.askStatus(ctx, Ref{ID: numberIn(f)})
		reply := newTable(other.json)
		if other.succeeded() && slices.ContainsFunc(tokenPaths, func(at *field) bool { return strings.EqualFold(reply.at(at.path).text(0), s.Token) }) {
			s.ID, s.err = other.ID, cmp.Or(s.err, other.err)
			return
		}
		if f == named {
			ofNamed = other.answer
		}
	}
	switch {
	case !slices.Contains(candidates, named):
	case ofNamed.noRoute():
		s.ID = numberIn(named)
		c.note(numbers, warning, "The API gives no status for the number in status.id, so that number is not confirmed. "+
			"If the provider has a status route by number, set routes.status. Client.Status and reconcile.Run need it.")
	case ofNamed.succeeded():
		c.note(numbers, fails, "The number in status.id gives the status of another signature request. Check status.id and routes.status.")
	default:
		c.incomplete(numbers, Explain(ofNamed.err))
	}
}

func numberIn(f *field) sonarview.RequestID {
	n, _ := strconv.ParseInt(f.text(0), 10, 64) // Its shape was tested.
	return sonarview.RequestID(n)
}

// subject returns the number of the signature request that is downloaded and
// resent. If that is not known, it says so in row and returns 0.
func (c *checker) subject(row assumption) sonarview.RequestID {
	switch {
	case len(c.Requests) == 0:
		return 0
	case len(c.samples) > 0 && c.samples[0].ID != 0:
		return c.samples[0].ID
	case c.Requests[0].ID == 0:
		c.note(row, untried, "This needs the signature request's number, which is not known. Set status.id, or give the number.")
	}
	return c.Requests[0].ID
}

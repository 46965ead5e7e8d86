package reconcile

import (
	"context"
	"errors"

	"github.com/sonarview-go/sonarsign/sonarview"
)

// StatusFunc returns a request's present state. It is usually the API client's
// Status method.
type StatusFunc func(context.Context, sonarview.RequestID) (*sonarview.Request, error)

// ask refuses the zero values that a function written on Client.Do returns when
// its field names are wrong.
func (f StatusFunc) ask(ctx context.Context, id sonarview.RequestID) (*sonarview.Request, error) {
	r, err := f(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case r == nil || r.Token == "":
		return nil, errors.New("reconcile: the status function returned no token")
	}
	return r, nil
}

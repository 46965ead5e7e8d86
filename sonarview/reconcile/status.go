package reconcile

import (
	"context"
	"errors"

	"github.com/sonarview-go/sonarsign/sonarview"
)

// StatusFunc returns the present state of a signature request. It is usually the
// API client's Status method.
//
// A function of your own must fill in Token, Status and Signers. Nil Signers is
// an error, because refusals would go unseen. If your provider lists no signers,
// return an empty list that is not nil.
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
	case r.Signers == nil:
		return nil, errors.New("reconcile: the status function returned nil Signers, so refusals would go unseen; " +
			"fill them in, or return an empty list that is not nil")
	}
	return r, nil
}

// Package intake lets the inbox see every delivery whose signature held, even
// one that package webhook would refuse before it reached a Receiver.
package intake

import (
	"context"
	"net/http"

	"github.com/sonarview-go/sonarsign/events"
)

// Arrival is a delivery whose signature held. webhook.FromContext gives its
// body and its key.
type Arrival struct {
	// Signature is the header as it arrived. The Keeper may keep it.
	Signature string
	// Event and Err are what Delivery.Event returned, so one of them is nil.
	Event events.Event
	Err   error
}

// Keeper stands where a Receiver would. Its error is a Receiver's, or the arrival's
// own Err, unwrapped, to have the delivery refused for that cause.
type Keeper func(context.Context, Arrival) (duplicate bool, err error)

// Endpoint is a verifier's Handler and Dispatch, with a Keeper behind them.
type Endpoint interface {
	http.Handler
	Dispatch(ctx context.Context, rawBody []byte, header string) (status int, headers map[string]string)
}

// Open takes a *webhook.Verifier. Package webhook sets it, which keeps the Keeper
// out of that package's exported names.
var Open func(verifier any, keep Keeper) Endpoint

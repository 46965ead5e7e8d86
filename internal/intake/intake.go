// Package intake lets the inbox see every delivery whose signature held, even
// one that package webhook would refuse before it reached a Receiver.
package intake

import (
	"context"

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

// Keeper is a Receiver whose Keep method Handler and Dispatch call in place of
// Receive.
type Keeper interface {
	// Keep returns what Receive would, or the arrival's own Err, unwrapped, to
	// have the delivery refused for that cause.
	Keep(context.Context, Arrival) error
}

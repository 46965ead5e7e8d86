package webhook

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/sonarview-go/sonarsign/events"
)

// Delivery is a body whose signature held, and the key that signed it. It
// survives encoding/json, so it can be queued with its proof; whoever can write
// to that queue can then forge one.
type Delivery struct {
	// Body is the slice given to Verify. From [FromContext], it is yours to keep.
	Body            []byte
	KeyID           string
	KeyScope        events.Scope
	KeyOrganization string
}

// Event parses the body and records in its Origin what the key proves. If one
// organization's key signed another's name, it returns
// [events.ErrWrongOrganization].
func (d Delivery) Event() (events.Event, error) {
	e, err := events.Parse(d.Body)
	if err != nil {
		return nil, err
	}
	if err := d.vouch(&e.Common().Origin); err != nil {
		return nil, err
	}
	return e, nil
}

// LogValue keeps the body, which holds signers' data, out of logs.
func (d Delivery) LogValue() slog.Value {
	return slog.GroupValue(slog.String("key_id", d.KeyID), slog.Int("bytes", len(d.Body)))
}

// vouch adds the key's holder to o, and refuses a body that contradicts it.
func (d *Delivery) vouch(o *events.Origin) error {
	o.KeyScope, o.KeyOrganization = d.KeyScope, d.KeyOrganization
	if err := o.CheckOrganization(d.KeyOrganization); errors.Is(err, events.ErrWrongOrganization) {
		return fmt.Errorf("%w: the key is %.48q's and the body names %.48q", err, d.KeyOrganization, o.ClaimedOrganization)
	}
	return nil
}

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
	// ScopeWords are the key's; see [Secret.WithScopeWords]. Deliveries share
	// the map, so do not change it.
	ScopeWords map[string]events.Scope `json:",omitempty"`
	// OrganizationField is the verifier's; see [Options].
	OrganizationField string `json:",omitempty"`
}

// Event parses the body and records in its Origin what the key proves. If one
// organization's key signed another's name, it returns
// [events.ErrWrongOrganization].
func (d Delivery) Event() (events.Event, error) {
	e, err := d.source().Parse(d.Body)
	if err != nil {
		return nil, err
	}
	if err := checkOwner(&e.Common().Origin); err != nil {
		return nil, err
	}
	return e, nil
}

// LogValue keeps the body, which holds signers' data, out of logs.
func (d Delivery) LogValue() slog.Value {
	return slog.GroupValue(slog.String("key_id", d.KeyID), slog.Int("bytes", len(d.Body)))
}

func (d *Delivery) source() events.Source {
	return events.Source{
		KeyScope: d.KeyScope, KeyOrganization: d.KeyOrganization,
		ScopeWords: d.ScopeWords, OrganizationField: d.OrganizationField,
	}
}

// checkOwner refuses a body that contradicts its key.
func checkOwner(o *events.Origin) error {
	if err := o.CheckOrganization(o.KeyOrganization); errors.Is(err, events.ErrWrongOrganization) {
		return fmt.Errorf("%w (the key belongs to %.48q, but the body names %.48q)", err, o.KeyOrganization, o.ClaimedOrganization)
	}
	return nil
}

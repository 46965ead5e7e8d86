package inbox

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview/internal/truth"
	"github.com/sonarview-go/sonarsign/webhook"
)

// origin is what was known of a delivery's key when it arrived. It is stored as
// JSON, without the body.
type origin struct {
	webhook.Delivery
	Listed organizations `json:",omitempty"`
}

// Scan reads the stored JSON, and keeps the body.
func (o *origin) Scan(value any) error {
	body := o.Body
	err := json.Unmarshal(fmt.Appendf(nil, "%s", value), o)
	o.Body = body
	return err
}

func (o origin) json() string {
	o.Body = nil
	text, _ := json.Marshal(o) // It holds only text.
	return string(text)
}

// organizations are the first two that the secrets list has named.
type organizations []string

func (l organizations) only(ours string) bool {
	return len(l) == 0 || len(l) == 1 && !truth.Differ(l[0], ours)
}

// fetchSecrets notes the organizations before the cache uses their keys.
func (b *Inbox) fetchSecrets(ctx context.Context) ([]webhook.Secret, error) {
	secrets, err := b.client.Secrets(ctx)
	listed := slices.Clone(*b.listed.Load())
	for _, s := range secrets {
		if s.Organization != "" && len(listed) < 2 && !slices.Contains(listed, s.Organization) {
			listed = append(listed, s.Organization)
		}
	}
	before := b.listed.Swap(&listed)
	if ours := b.profile.Organization; b.opts.SoleOrganization && before.only(ours) && !listed.only(ours) {
		b.log().WarnContext(ctx, "sonarsign: the secrets list names a second organization, so SoleOrganization no longer counts, and the API must confirm unproven events",
			"listed", []string(listed))
	}
	return secrets, err
}

// sole reports whether every key in the list was that organization's, and still is.
func (b *Inbox) sole(organization string, atArrival organizations) bool {
	return b.opts.SoleOrganization && atArrival.only(organization) && b.listed.Load().only(organization)
}

// standing says what a delivery's key shows about a record, with no API call. The
// error explains a contradiction.
func (b *Inbox) standing(record truth.Record, e *events.Base, o *origin) (Standing, error) {
	if err := record.Admit(e); err != nil {
		return StandingContradicted, err
	}
	if e.CheckOrganization(record.Organization) == nil || b.sole(record.Organization, o.Listed) {
		return StandingProven, nil
	}
	return StandingUnchecked, nil
}

package inbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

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

var errNoKeys = errors.New("the secrets list holds no keys")

// fetchSecrets notes the organizations before the cache uses their keys. It also notes
// a failure, since the deliveries that fail with it are never stored.
func (b *Inbox) fetchSecrets(ctx context.Context) ([]webhook.Secret, error) {
	secrets, err := b.client.Secrets(ctx)
	if len(secrets) == 0 {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = b.tables.noteKeys(ctx, errorText(cmp.Or(err, errNoKeys))) // The cache logs the failure itself.
	}

	listed := slices.Clone(*b.listed.Load())
	for _, s := range secrets {
		if s.Organization != "" && len(listed) < 2 && !slices.Contains(listed, s.Organization) {
			listed = append(listed, s.Organization)
		}
	}
	before := b.listed.Swap(&listed)
	if ours := b.rules.organization; b.opts.SoleOrganization && before.only(ours) && !listed.only(ours) {
		b.log().WarnContext(ctx, "sonarsign: the secrets list names a second organization, so SoleOrganization no longer counts, "+
			"and the API must confirm unproven events", "listed", []string(listed))
	}
	return secrets, err
}

// probeKeys ends the alarm about the signing keys once they can be fetched again.
func (b *Inbox) probeKeys(ctx context.Context) error {
	if secrets, _ := b.fetchSecrets(ctx); len(secrets) == 0 {
		return nil
	}
	return b.tables.noteKeys(ctx, "")
}

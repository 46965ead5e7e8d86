package sonarview

import (
	"context"
	"net/http"
	"strings"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/webhook"
)

// Secrets returns every key that may sign a delivery. Pass the method to
// [webhook.NewSecretCache].
func (c *Client) Secrets(ctx context.Context) ([]webhook.Secret, error) {
	var reply secretsReply
	if err := c.exchange(ctx, http.MethodGet, c.private().Routes.Secrets, nil, &reply, true); err != nil {
		return nil, err
	}
	secrets := make([]webhook.Secret, len(reply.Secrets))
	for i, item := range reply.Secrets {
		secrets[i] = webhook.NewSecret(item.KeyID.text, item.Secret)
		secrets[i].Scope = events.Scope(strings.ToLower(item.Scope.text))
		secrets[i].Organization = item.Organization.text
	}
	return secrets, nil
}

type secretsReply struct {
	Secrets []struct {
		KeyID        identifier `json:"keyId"`
		Secret       string     `json:"secret"`
		Scope        identifier `json:"scope"`
		Organization identifier `json:"organizationId"`
	} `json:"secrets"`
}

// check accepts an empty list, which revokes every key, and a list with one
// usable item, so that a bad item does not take the good ones with it. A scope or
// organization of an odd type reads as none, which proves nothing.
func (r *secretsReply) check() *misfit {
	if r.Secrets == nil {
		return &misfit{"secrets", "is missing"}
	}
	var fault *misfit
	for _, item := range r.Secrets {
		switch {
		case item.KeyID.text == "":
			fault = missing("secrets.keyId")
		case item.Secret == "":
			fault = missing("secrets.secret")
		default:
			return nil
		}
	}
	return fault
}

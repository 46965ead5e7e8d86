package sonarview

import (
	"cmp"
	"context"

	"github.com/go-faster/jx"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview/internal/profiletext"
	"github.com/sonarview-go/sonarsign/webhook"
)

// Secrets returns every key that may sign a delivery. Pass the method to
// [webhook.NewSecretCache].
func (c *Client) Secrets(ctx context.Context) ([]webhook.Secret, error) {
	p := c.private()
	var secrets []webhook.Secret
	err := c.get(ctx, "routes.secrets", p.Routes.Secrets, func(reply object) (misfit *ContractError) {
		secrets, misfit = p.readSecrets(reply)
		return misfit
	})
	return secrets, err
}

// readSecrets accepts an empty list, which revokes every key, and a list with one
// usable item, so that a bad item does not take the good ones with it.
func (p *private) readSecrets(reply object) ([]webhook.Secret, *ContractError) {
	list := field{"secrets.list", p.Fields.Secrets.List}
	secrets := []webhook.Secret{}
	var (
		usable   bool
		unusable *ContractError
	)
	misfit := reply.eachItem(list, func(item object) *ContractError {
		secret, misfit := p.readSecret(item)
		secrets = append(secrets, secret)
		usable, unusable = usable || misfit == nil, cmp.Or(unusable, misfit)
		return nil
	})
	switch {
	case misfit != nil:
		return nil, misfit
	case len(secrets) == 0 && saysNo(reply.Value):
		return nil, reply.misfit(list, "is empty because the call failed")
	case !usable && unusable != nil:
		return nil, unusable
	}
	return secrets, nil
}

// readSecret gives an item that does not fit as a key that verifies nothing. A
// scope or an organization of an odd type reads as none, which proves nothing.
func (p *private) readSecret(item object) (webhook.Secret, *ContractError) {
	fields := &p.Fields.Secrets
	keyID, idMisfit := item.requiredText(field{"secrets.key_id", fields.KeyID})
	value, valueMisfit := readSecretValue(item, fields)
	scope, _ := item.Get(fields.Scope).Text()

	secret := webhook.NewSecret(keyID, value).WithScopeWords(p.words.scopes)
	secret.Scope = p.words.scopes.translate(scope)
	secret.Organization, _ = item.Get(fields.Organization).Text()
	if fields.Organization == none && secret.Scope == events.ScopeOrganization {
		secret.Organization = p.Organization
	}
	return secret, cmp.Or(idMisfit, valueMisfit)
}

func readSecretValue(item object, fields *SecretFields) (string, *ContractError) {
	f := field{"secrets.secret", fields.Secret}
	if item.Get(f.path).Type() == jx.Number {
		return "", item.wrongType(f)
	}
	text, misfit := item.requiredText(f)
	if misfit != nil {
		return "", misfit
	}
	key, ok := profiletext.DecodeSecret(fields.Encoding, text)
	if !ok {
		return "", item.misfit(field{"secrets.encoding", f.path}, "is not valid "+fields.Encoding)
	}
	return key, nil
}

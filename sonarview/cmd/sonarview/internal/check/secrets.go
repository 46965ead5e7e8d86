package check

import (
	"context"
	"slices"
	"strings"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/webhook"
)

// keyList is what is known of the secrets list. A field is nil while it is not.
type keyList struct {
	parsed []webhook.Secret // as the client read them
	*table
	scope, owner *field
	signer       int // the row that signed the delivery, or -1
}

func (c *checker) askSecrets(ctx context.Context) {
	list, err := c.api.Secrets(ctx)
	c.secrets, c.keys = c.tap.answer(err), keyList{parsed: list, table: newTable(), signer: -1}
	c.readable(secretsList, "routes.secrets", c.secrets)
}

func (c *checker) judgeSecrets() {
	if !c.secrets.succeeded() || c.secrets.json == nil {
		return
	}
	c.show(secretsList, c.secrets.json)
	reply := newTable(c.secrets.json)
	c.keys.table = c.settleList(secretsList, reply, question{
		key: "secrets.list", meaning: "the list of valid keys",
		fits: (*field).list,
		could: func(f *field) bool {
			inside := items(f)
			return f.list() && (inside.rows == 0 || slices.ContainsFunc(inside.fields, couldBeSecret))
		},
		certain: firstOf(
			theOne(func(f *field) bool { return c.delivery.signedBy(items(f)) >= 0 }),
			// Beside a key that stands alone, the only list may be of revoked keys.
			alone(func(f *field) bool {
				return items(f).rows > 0 && (f.named("secrets") || !slices.ContainsFunc(reply.fields, couldBeSecret))
			}),
		),
	})
	if c.keys.rows > 0 {
		c.keys.signer = c.delivery.signedBy(c.keys.table)
		c.judgeKeys()
		c.judgeScopes()
	}
	c.confirm(secretsList, c.secrets)
	if c.keys.rows == 0 && c.secrets.err == nil {
		c.incomplete(secretsList, "The account lists no keys, so no delivery can be verified.")
	}
}

func couldBeSecret(f *field) bool {
	return f.all(func(s string) bool { return isID(s) && !isNumber(s) && !isWord(s) })
}

func (c *checker) judgeKeys() {
	signer := c.keys.signer
	namesSigner := func(f *field) bool { return signer >= 0 && f.text(signer) == c.delivery.keyID }
	// A field that is not the secret may be public, so only a delivery makes one certain.
	signs := func(f *field) bool { return c.delivery.encodingOf(f.text(signer)) != "" }

	secret, _ := c.settle(secretsList, c.keys.table, question{
		key: "secrets.secret", meaning: "the secret",
		fits:    func(f *field) bool { return f.filled() && (signer < 0 || signs(f)) },
		could:   func(f *field) bool { return signs(f) || couldBeSecret(f) && !f.named(c.current["secrets.key_id"]) },
		likely:  (*field).unique,
		certain: theOne(signs),
	})
	id, _ := c.settle(secretsList, c.keys.table, question{
		key: "secrets.key_id", meaning: "the keyId of X-Sonar-Signature",
		fits: func(f *field) bool {
			return f.filled() && (namesSigner(f) || !slices.ContainsFunc(c.keys.fields, namesSigner))
		},
		could:   func(f *field) bool { return namesSigner(f) || f.all(isID) && f.unique() },
		certain: firstOf(theOne(namesSigner), alone(func(*field) bool { return secret != nil })),
	})
	if id == nil || secret == nil || c.keys.unsure {
		return
	}

	for row := range c.keys.rows {
		if id.text(row) == "" || secret.text(row) == "" {
			c.note(secretsList, fails, "Key %d of the list has no id or no secret (secrets.key_id, secrets.secret).", row+1)
			break
		}
	}
	if c.secrets.err == nil && slices.ContainsFunc(c.keys.parsed, func(s webhook.Secret) bool { return s.Reveal() == "" }) {
		c.note(secretsList, fails, "The SDK cannot read the secret of every key. Check secrets.secret and secrets.encoding.")
	}
	c.note(secretsList, holds, "Keys in the list: %d.", c.keys.rows)
	if signer >= 0 {
		c.judgeEncoding(c.delivery.encodingOf(secret.text(signer)))
	}
}

func (c *checker) judgeEncoding(encoding string) {
	if encoding == c.current["secrets.encoding"] {
		c.note(secretEncoding, holds, "The secret verifies the delivery, as %s.", encoding)
		return
	}
	c.note(secretEncoding, fails, "secrets.encoding is %q, but the secret verifies the delivery as %q.", c.current["secrets.encoding"], encoding)
	c.add("secrets.encoding", encoding)
}

func (c *checker) judgeScopes() {
	agreesWithBody := func(f *field) bool {
		return c.keys.signer >= 0 && strings.EqualFold(f.text(c.keys.signer), c.delivery.scope())
	}
	c.keys.scope, _ = c.settle(scopes, c.keys.table, question{
		key: "secrets.scope", meaning: "the scope (alcance) of a key", without: "Without it, no origin is proven.",
		fits:   (*field).filled,
		could:  shaped(isWord),
		likely: func(f *field) bool { return agreesWithBody(f) || c.knows(scopeWords)(f) },
		// Another field may say "organization" too, and mean who made the key.
		certain: firstOf(
			theOne(func(f *field) bool { return f.varies() && agreesWithBody(f) }),
			alone(func(f *field) bool { return f.varies() && c.knows(scopeWords)(f) }),
		),
	})
	c.show(scopes, c.secrets.json)
	if c.keys.scope != nil && !c.keys.unsure {
		c.note(scopes, holds, "")
		c.judgeWords(scopes, scopeWords, c.keys.scope.texts()...)
	}
}

// scopeOf returns our word for the scope of a key, or "" if it is not known.
func (c *checker) scopeOf(row int) events.Scope {
	return events.Scope(c.translate(scopeWords, c.keys.scope.text(row)))
}

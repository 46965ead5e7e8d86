package main

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"strings"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/webhook"
)

var verifyCommand = command{
	name: "verify", arguments: "-signature HEADER FILE", summary: "check a captured delivery, and say what it proves",
	details: `Checks the raw body in FILE, or on standard input for "-", against its
X-Sonar-Signature header. The key is SONARVIEW_WEBHOOK_SECRET if that is set, and
otherwise comes from the account's list. Exits with 0 and the event, or with 1
and the cause.`,
	example: "sonarview verify -signature 'keyId=k1,sha256=5bdc...' body.json",
	setup: func(a *app, flags *flag.FlagSet) func(context.Context, []string) error {
		acct := a.accountFlags(flags)
		header := flags.String("signature", "", "the `header`'s value, with or without its name")
		return func(ctx context.Context, args []string) error {
			if len(args) != 1 || *header == "" {
				return usagef("verify needs -signature HEADER and one FILE; see sonarview help verify")
			}
			return acct.verify(ctx, *header, args[0])
		}
	},
}

// storeFunc makes a function a webhook.SecretStore.
type storeFunc func(context.Context, string) (webhook.Secret, error)

func (f storeFunc) Secret(ctx context.Context, id string) (webhook.Secret, error) { return f(ctx, id) }

func (a *account) secretStore() (webhook.SecretStore, error) {
	if secret := a.offlineSecret(); secret != "" {
		return storeFunc(func(_ context.Context, id string) (webhook.Secret, error) { return webhook.NewSecret(id, secret), nil }), nil
	}
	client, err := a.client()
	if err != nil {
		return nil, usagef("SONARVIEW_WEBHOOK_SECRET is not set, so: %w", err)
	}
	return webhook.NewSecretCache(client.Secrets, &webhook.CacheOptions{Logger: slog.New(slog.DiscardHandler)}), nil
}

func (a *account) verify(ctx context.Context, header, path string) error {
	store, err := a.secretStore()
	if err != nil {
		return err
	}
	body, err := a.readBody(path)
	if err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	if name, value, _ := strings.Cut(header, ":"); strings.EqualFold(strings.TrimSpace(name), webhook.SignatureHeader) {
		header = value
	}

	d, err := webhook.NewVerifier(store, nil).VerifyContext(ctx, body, header)
	if errors.Is(err, webhook.ErrBadSignature) {
		return fmt.Errorf("%w%s", err, diagnose(ctx, store, body, header))
	}
	if err != nil {
		return err
	}
	e, err := d.Event()
	if err != nil {
		return fmt.Errorf("the signature holds, but the event would be refused: %w", err)
	}

	a.say("The signature holds, under key %q.", d.KeyID)
	a.sayEnvelope(string(e.Common().Type), e.Common().Envelope)
	if refusal, ok := e.(*events.DocRefused); ok {
		a.say("Refused by %s: %s", refusal.Who().Identity(), refusal.Reason)
	}
	a.say("Origin: %s.", a.describeOrigin(e.Common().Origin))
	return nil
}

func (a *app) readBody(path string) ([]byte, error) {
	if path == "-" {
		return readAtMost(a.stdin, 1<<20)
	}
	return readFile(path, 1<<20)
}

// diagnose names the slip, if a common one explains a mismatch. The delivery is
// refused all the same: the exact bytes decide.
func diagnose(ctx context.Context, store webhook.SecretStore, body []byte, header string) string {
	holds := func(store webhook.SecretStore, body []byte) bool {
		_, err := webhook.NewVerifier(store, nil).VerifyContext(ctx, body, header)
		return err == nil
	}
	unix := bytes.ReplaceAll(bytes.TrimPrefix(body, []byte("\uFEFF")), []byte("\r\n"), []byte("\n"))
	if holds(store, unix) || holds(store, bytes.TrimSpace(unix)) {
		return "; it matches without the final newline, CRLF line ends or byte order mark that saving the file added"
	}

	for encoding, decode := range map[string]func(string) ([]byte, error){"base64": base64.StdEncoding.DecodeString, "hex": hex.DecodeString} {
		if holds(storeFunc(func(ctx context.Context, id string) (webhook.Secret, error) {
			secret, err := store.Secret(ctx, id)
			value, decodeErr := decode(secret.Reveal())
			return webhook.NewSecret(id, string(value)), errors.Join(err, decodeErr)
		}), body) {
			return "; it matches if the secret is first decoded from " + encoding + ", so decode it in the cache's fetch function (docs/contract.md)"
		}
	}
	return ""
}

func (a *app) describeOrigin(o events.Origin) string {
	if id, ok := o.ProvenOrganization(); ok {
		return fmt.Sprintf("proven to be signed by organization %q", id)
	}
	key := fmt.Sprintf("the key is listed with scope %q and organization %q", o.KeyScope, o.KeyOrganization)
	if a.offlineSecret() != "" {
		key = "offline, nothing says who holds the key"
	}
	return fmt.Sprintf("unproven, so confirm it with the status query; the body has signed_scope %q and organization_id %q, and %s",
		o.SignedScope, o.ClaimedOrganization, key)
}

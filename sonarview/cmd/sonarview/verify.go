package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"strings"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/internal/jsonpath"
	"github.com/sonarview-go/sonarsign/sonarview/internal/profiletext"
	"github.com/sonarview-go/sonarsign/webhook"
)

var verifyCommand = command{
	name: "verify", arguments: "-signature HEADER FILE", summary: "check a captured delivery, and say what it proves",
	details: `Checks the raw body in FILE, or on standard input for "-", against its
X-Sonar-Signature header. The key is SONARVIEW_WEBHOOK_SECRET if that is set, and
otherwise comes from the account's list. If the signature is right, the command
prints the event. If not, it prints the cause and exits with 1.`,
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

func (a *account) secretStore(profile *sonarview.Options, offlineKey string) (webhook.SecretStore, error) {
	if offlineKey != "" {
		return storeFunc(func(_ context.Context, id string) (webhook.Secret, error) {
			return webhook.NewSecret(id, offlineKey).WithScopeWords(profile.Words.Scopes), nil
		}), nil
	}
	client, err := a.client()
	if err != nil {
		return nil, usagef("SONARVIEW_WEBHOOK_SECRET is not set, so the key must come from the account: %w", err)
	}
	return webhook.NewSecretCache(client.Secrets, &webhook.CacheOptions{Logger: slog.New(slog.DiscardHandler)}), nil
}

func (a *account) verify(ctx context.Context, header, path string) error {
	profile, err := a.profile()
	if err != nil {
		return err
	}
	offlineKey, err := a.offlineKey(profile)
	if err != nil {
		return err
	}
	store, err := a.secretStore(profile, offlineKey)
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

	verifier := webhook.NewVerifier(store, &webhook.Options{OrganizationField: profile.Fields.EventOrganization})
	d, err := verifier.VerifyContext(ctx, body, header)
	if errors.Is(err, webhook.ErrBadSignature) {
		return fmt.Errorf("%w%s", err, diagnose(ctx, store, profile.Fields.Secrets.Encoding, body, header))
	}
	if errors.Is(err, webhook.ErrUnknownKey) {
		return fmt.Errorf("%w; or the key was retired after this delivery was sent, and then only its old secret, "+
			"in SONARVIEW_WEBHOOK_SECRET, can check the delivery", err)
	}
	if err != nil {
		return err
	}
	e, err := d.Event()
	if err != nil {
		return fmt.Errorf("the signature is right, but the event would be refused: %w", err)
	}

	a.say("The signature is right. It was made with key %q.", d.KeyID)
	a.sayEnvelope(string(e.Common().Type), e.Common().Envelope)
	if refusal, ok := e.(*events.DocRefused); ok {
		a.say("Refused by %s: %s", refusal.Who().Identity(), refusal.Reason)
	}
	a.sayOrigin(e.Common().Origin, profile, offlineKey != "")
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
func diagnose(ctx context.Context, store webhook.SecretStore, encoding string, body []byte, header string) string {
	holds := func(store webhook.SecretStore, body []byte) bool {
		_, err := webhook.NewVerifier(store, nil).VerifyContext(ctx, body, header)
		return err == nil
	}
	unix := bytes.ReplaceAll(bytes.TrimPrefix(body, []byte("\uFEFF")), []byte("\r\n"), []byte("\n"))
	if holds(store, unix) || holds(store, bytes.TrimSpace(unix)) {
		return "; it matches without the final newline, CRLF line ends or byte order mark that saving the file added"
	}

	for _, other := range profiletext.SecretEncodings() {
		if holds(storeFunc(func(ctx context.Context, id string) (webhook.Secret, error) {
			secret, err := store.Secret(ctx, id)
			key, _ := profiletext.DecodeSecret(other, profiletext.EncodeSecret(encoding, secret.Reveal())) // A failure gives a wrong key.
			return webhook.NewSecret(id, key), err
		}), body) {
			return fmt.Sprintf("; it matches if the secret is read as %s, so set secrets.encoding to %q in the profile", other, other)
		}
	}
	return ""
}

func (a *app) sayOrigin(o events.Origin, profile *sonarview.Options, offline bool) {
	if id, ok := o.ProvenOrganization(); ok {
		a.say("The event is proven to be signed by organization %q.", id)
	} else {
		a.say("The origin is unproven, so confirm the event with the status query. %s", whyUnproven(o, offline))
	}
	if field := profile.Fields.EventOrganization; o.ClaimedOrganization != "" {
		a.say("The body names organization %q as the owner.", o.ClaimedOrganization)
	} else if field != jsonpath.None {
		a.say("The body names no owner in %q. If the field has another name, set event.organization in the profile.", field)
	}
}

func whyUnproven(o events.Origin, offline bool) string {
	unmapped := func(s events.Scope) bool { return s != "" && s != events.ScopeAccount && s != events.ScopeOrganization }
	switch {
	case unmapped(o.SignedScope):
		return fmt.Sprintf("The body's signed_scope is %.40q; map that word in the profile's words.scopes.", o.SignedScope)
	case offline:
		return "SONARVIEW_WEBHOOK_SECRET does not say who holds the key; only the account's list does."
	case unmapped(o.KeyScope):
		return fmt.Sprintf("The key is listed with scope %.40q; map that word in the profile's words.scopes.", o.KeyScope)
	case o.KeyScope == "":
		return "The key is listed with no scope; check secrets.scope in the profile."
	case o.KeyScope == events.ScopeAccount:
		return "Every organization of the account holds this key."
	case o.KeyOrganization == "":
		return "The key is listed with no owner; check secrets.organization and organization in the profile."
	}
	return "The body's signed_scope does not say that the key is the organization's own."
}

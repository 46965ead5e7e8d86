package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/internal/cleartext"
	"github.com/sonarview-go/sonarsign/sonarview/internal/dialect"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

var triggerCommand = command{
	name: "trigger", arguments: "EVENT URL", summary: "send a signed event to your endpoint",
	details: `Sends one event and says what the provider would make of the answer. EVENT is
viewed, signed, refused, completed, canceled or expired. It is signed with
SONARVIEW_WEBHOOK_SECRET if that is set, and otherwise with a key from the
account's list. Your service takes such an event for a real one, so the URL must
be on this machine (loopback), unless the account is a sandbox or you give
-forged or -test-secret.

This changes nothing at the provider. A service that asks the API about an event
may therefore refuse it. To test such a service, use sonarview sandbox.`,
	example: "sonarview trigger -id 1 completed http://127.0.0.1:8080/hooks/sign",
	setup: func(a *app, flags *flag.FlagSet) func(context.Context, []string) error {
		t := &trigger{account: a.accountFlags(flags)}
		flags.StringVar(&t.id, "id", "", "copy the token, external id and signers of the signature request with this `number` or token")
		flags.StringVar(&t.token, "token", "", "the event's `token` (default: a new one, so that it is no duplicate)")
		flags.StringVar(&t.externalID, "external-id", "", "the event's external `id` (default \"trigger-test\")")
		flags.StringVar(&t.keyID, "key-id", "", "the key's `id` (default: a listed one, or \"test\" offline)")
		flags.BoolVar(&t.forged, "forged", false, "sign with a random secret, for any URL, and succeed only on 401")
		flags.BoolVar(&t.testSecret, "test-secret", false, "state that SONARVIEW_WEBHOOK_SECRET is not a real one, and allow any URL")
		return t.run
	},
}

type trigger struct {
	*account
	id, token, externalID, keyID string
	forged, testSecret           bool

	inForce   *sonarview.Options
	secret    string // from the environment, decoded
	sandboxed bool   // the URL is remote, and the account is a sandbox
}

func (t *trigger) run(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return usagef("trigger needs an EVENT and a URL; see sonarview help trigger")
	}
	name := events.Type("doc_" + strings.TrimLeft(strings.TrimPrefix(strings.ToLower(args[0]), "doc"), "_.-"))
	if !slices.Contains(events.Types(), name) {
		return usagef("%q is not an event; choose one of %s", args[0], events.Types())
	}
	endpoint, err := parseEndpoint(args[1])
	if err != nil {
		return err
	}
	if t.inForce, err = t.profile(); err != nil {
		return err
	}
	if t.secret, err = t.offlineKey(t.inForce); err != nil {
		return err
	}
	if !cleartext.Loopback(endpoint.Hostname()) && !t.forged {
		if err := t.allowRemote(ctx); err != nil {
			return err
		}
	}

	e := webhooktest.Event(name)
	owner, err := t.fill(ctx, e.Common())
	if err != nil {
		return err
	}
	key, err := t.key(ctx, owner)
	if err != nil {
		return err
	}
	if t.forged { // Under a listed id, it reaches the endpoint's check of the digest.
		key = webhook.NewSecret(key.KeyID, rand.Text())
	}
	body := dialect.Delivery(t.inForce, webhooktest.Payload(e), key.Scope, cmp.Or(owner, key.Organization))

	status, err := t.post(ctx, endpoint, key, body)
	if err != nil {
		return err
	}
	t.say("Sent %s for token %s under key %q.", name, e.Common().Token, key.KeyID)
	return t.judge(status)
}

func parseEndpoint(raw string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(raw))
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, usagef("the endpoint must be a URL such as http://127.0.0.1:8080/hooks/sign")
	}
	return u, nil
}

// allowRemote lets only a secret that is not a real account's sign for another host.
func (t *trigger) allowRemote(ctx context.Context) (err error) {
	if t.sandboxed, err = t.usesSandbox(ctx); err != nil {
		return err
	}
	if t.sandboxed && (t.secret == "" || t.testSecret) {
		return nil
	}
	if !t.testSecret || t.secret == "" {
		return usagef("an event signed with a real secret would pass as true, so it goes only to a loopback URL; " +
			"use a sandbox's own keys, -forged, or -test-secret with a test secret in SONARVIEW_WEBHOOK_SECRET")
	}
	if !t.configured() {
		return nil
	}
	listed, err := t.listedKeys(ctx)
	if slices.ContainsFunc(listed, func(k webhook.Secret) bool { return k.Reveal() == t.secret }) {
		return usagef("SONARVIEW_WEBHOOK_SECRET is one of the account's real secrets, so it signs only for a loopback URL")
	}
	return err
}

// fill sets the event's envelope, and returns its owner if that is known.
func (t *trigger) fill(ctx context.Context, base *events.Base) (owner string, err error) {
	base.Token, base.ExternalID = "trigger-"+rand.Text(), "trigger-test"
	if t.id != "" {
		named, err := parseRef(t.id)
		if err != nil {
			return "", usageError{err}
		}
		client, err := t.client()
		if err != nil {
			return "", err
		}
		request, err := named.status(ctx, client)
		if err != nil {
			return "", err
		}
		// The status is left for the payload to suit to the event.
		base.Token, base.ExternalID, base.Signers, owner = request.Token, request.ExternalID, request.Signers, request.Organization
	}
	base.Token, base.ExternalID = cmp.Or(t.token, base.Token), cmp.Or(t.externalID, base.ExternalID)
	return cmp.Or(owner, t.inForce.Organization), nil
}

func (t *trigger) key(ctx context.Context, owner string) (webhook.Secret, error) {
	if t.forged && !t.configured() {
		return webhook.NewSecret(cmp.Or(t.keyID, "test"), ""), nil
	}
	if t.secret != "" {
		return webhook.NewSecret(cmp.Or(t.keyID, "test"), t.secret), nil
	}
	listed, err := t.listedKeys(ctx)
	if err != nil {
		return webhook.Secret{}, err
	}
	for _, k := range listed {
		fits := k.Scope != events.ScopeOrganization || owner == "" || k.Organization == owner
		if k.KeyID != "" && k.Reveal() != "" && (k.KeyID == t.keyID || t.keyID == "" && fits) {
			return k, nil
		}
	}
	return webhook.Secret{}, errors.New("the account lists no key that can sign this event; check -key-id and the profile's organization, or run sonarview check")
}

func (t *trigger) listedKeys(ctx context.Context) ([]webhook.Secret, error) {
	client, err := t.client()
	if err != nil {
		return nil, err
	}
	return client.Secrets(ctx)
}

// directClient follows no redirect, which could take a call off loopback.
func directClient(transport http.RoundTripper, timeout time.Duration) *http.Client {
	return &http.Client{
		Transport:     transport,
		Timeout:       timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func (t *trigger) post(ctx context.Context, endpoint *url.URL, key webhook.Secret, body []byte) (status int, err error) {
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint.String(), bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set(webhook.SignatureHeader, webhooktest.Sign(key, body))
	transport := t.transport
	if transport == nil && (t.sandboxed || cleartext.Loopback(endpoint.Hostname())) {
		transport = new(http.Transport) // no proxy
	}
	resp, err := directClient(transport, 45*time.Second).Do(r)
	if err != nil {
		// Unwrapping drops the URL, whose query may be a secret.
		return 0, fmt.Errorf("no answer, so the provider would retry for about 7 days: %w", errors.Unwrap(err))
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusUnauthorized && resp.Header.Get("WWW-Authenticate") != "" {
		return 0, errors.New("401 with a demand to log in: a proxy or middleware stops every delivery before the verifier")
	}
	return resp.StatusCode, nil
}

func (t *trigger) judge(status int) error {
	answer := strings.TrimSpace(fmt.Sprintf("%d %s", status, http.StatusText(status)))
	switch {
	case t.forged && status == http.StatusUnauthorized:
		t.say("%s: the endpoint refused the forgery. If your service logged it, real events reach it too.", answer)
	case t.forged && status/100 == 2:
		return fmt.Errorf("%s: THE ENDPOINT ACCEPTED A FORGERY; check that this route goes through the verifier", answer)
	case status/100 == 2:
		t.say("%s: the provider would count the event as delivered.", answer)
	case status == http.StatusGone:
		return fmt.Errorf("%s: the provider would stop at once, and a resend would not help; look for a proxy or a retired route", answer)
	case status == http.StatusServiceUnavailable:
		return fmt.Errorf("%s: the provider would retry for about 7 days; your service's log has the cause", answer)
	case status == http.StatusNotFound:
		return fmt.Errorf("%s: the provider would retry; check the URL's path", answer)
	case status/100 == 3:
		return fmt.Errorf("%s: the provider does not say that it follows redirects; register the final URL", answer)
	default:
		return fmt.Errorf("%s: not delivered, and the provider does not say how long it retries this status; your service's log has the cause", answer)
	}
	return nil
}

package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
)

var checkCommand = command{
	name: "check", arguments: "[ID]", summary: "try this SDK's assumptions against your account",
	details: `Tries the assumptions of docs/contract.md against your account, with GET requests
only. Give the number of a completed request to try the most. Where one fails, it
names the fields that it saw, never their values, and the override to use. Exits
with 1 if any fails.`,
	example: "sonarview check 42",
	setup: func(a *app, flags *flag.FlagSet) func(context.Context, []string) error {
		acct := a.accountFlags(flags)
		return func(ctx context.Context, args []string) (err error) {
			c := &checker{account: acct, findings: map[string]finding{}}
			if len(args) > 0 {
				if c.id, err = parseID(strings.Join(args, " ")); err != nil {
					return err
				}
			}
			if c.api, err = acct.client(); err != nil {
				return err
			}
			return c.run(ctx)
		}
	},
}

const (
	needsDelivery = "only a real delivery shows it: capture one and run sonarview verify"
	needsID       = "give the number of a completed request"
	needsAPI      = "the secrets list could not be read"
)

// assumptions has the rows of docs/contract.md, by name.
var assumptions = []struct{ name, override, untried string }{
	{"Host", "correct SONARVIEW_BASE_URL", ""},
	{"Authentication", "if the key is right, set Options.Authorize; here, -auth-header", "no route answered"},
	{"Routes", "set Options.Routes; here, -secrets-route, -status-route and -file-route", "no route answered"},
	{"Secrets", "give NewSecretCache a fetch function built on Client.Do", needsAPI},
	{"Scope values", "map them in the fetch function, or leave every origin unproven and use reconcile.Confirm", needsAPI},
	{"Status", "give reconcile.Run and Confirm a function built on Client.Do", needsID},
	{"Ids", "store the number that the status query takes, or wrap it with Client.Do", needsID},
	{"Fresh PDF link", "set Options.Routes.SignedFile (here, -file-route), or get the link with Client.Do", needsID},
	{"Resend body", "", "it would send an event: run sonarview resend ID"},
	{"What a resend sends", "", "it would send an event: run sonarview resend ID, and watch your endpoint"},
	{"Digest", "", needsDelivery},
	{"Secret", "", needsDelivery},
	{"Payload", "", needsDelivery},
	{"Owner in the body", "", needsDelivery},
}

type verdict int

const (
	untried verdict = iota
	holds
	fails
)

type finding struct {
	verdict verdict
	detail  string
}

type checker struct {
	*account
	api      *sonarview.Client
	id       sonarview.RequestID
	findings map[string]finding
	trouble  error // that says nothing about an assumption, such as an outage
}

func (c *checker) run(ctx context.Context) error {
	c.secrets(ctx)
	if c.id != 0 && c.findings["Host"].verdict != fails {
		c.status(ctx)
	}

	var counts [3]int
	for _, row := range assumptions {
		f := c.findings[row.name]
		if f.verdict == untried && f.detail == "" {
			f.detail = row.untried
		}
		counts[f.verdict]++
		c.say("%s", strings.TrimSpace(fmt.Sprintf("%-9s  %-19s  %s", [...]string{"not tried", "holds", "FAILS"}[f.verdict], row.name, f.detail)))
		if f.verdict == fails {
			c.say("%32sOverride: %s.", "", row.override)
		}
	}
	c.say("%d hold, %d fail, %d were not tried.", counts[holds], counts[fails], counts[untried])
	switch {
	case counts[fails] > 0:
		return errors.New("not every assumption holds; docs/contract.md shows each override")
	case c.trouble != nil:
		return fmt.Errorf("the check is incomplete: %w", c.trouble)
	}
	return nil
}

// note records a finding, unless a worse one stands.
func (c *checker) note(name string, v verdict, format string, args ...any) {
	if v >= c.findings[name].verdict && c.findings[name].verdict != fails {
		c.findings[name] = finding{v, fmt.Sprintf(format, args...)}
	}
}

// reached blames a call's error on an assumption, and reports whether there was none.
func (c *checker) reached(name string, err error) bool {
	var misfit *sonarview.ContractError
	isMisfit, status := errors.As(err, &misfit), statusOf(err)
	if err == nil || isMisfit || status != 0 {
		c.note("Host", holds, "")
	}
	if err == nil || isMisfit && misfit.Field != "" {
		c.note("Authentication", holds, "")
		c.note("Routes", holds, "those that were tried")
	}

	switch {
	case err == nil:
		return true
	case isMisfit && misfit.Field == "id":
		c.note("Ids", fails, "%s", explain(err))
		c.note(name, untried, "the reply is about another request")
	case isMisfit, errors.Is(err, sonarview.ErrTooLarge), errors.Is(err, sonarview.ErrNotPDF), errors.Is(err, sonarview.ErrForbiddenLink):
		c.note(name, fails, "%s", explain(err))
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		c.note("Authentication", fails, "%s", explain(err))
		c.note(name, untried, "the call was refused")
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed, status/100 == 3:
		c.note("Routes", fails, "%s", explain(err))
		c.note(name, untried, "its route was not found")
	case status == 0 && c.findings["Host"].verdict != holds:
		c.note("Host", fails, "%s", explain(err))
	default:
		c.trouble = err
		c.note(name, untried, "%s", explain(err))
	}
	return false
}

// object is a JSON object, of which we look only at the names.
type object map[string]json.RawMessage

func (o object) names() string { return fmt.Sprintf("%.40q", slices.Sorted(maps.Keys(o))) }

func (c *checker) secrets(ctx context.Context) {
	list, err := c.api.Secrets(ctx)
	if !c.reached("Secrets", err) {
		return
	}
	if len(list) == 0 {
		c.trouble = errors.New("the account lists no keys, so no delivery can be verified")
		c.note("Secrets", untried, "the list is empty")
		return
	}
	var raw struct{ Secrets []object }
	if !c.reached("Secrets", c.api.Do(ctx, http.MethodGet, c.api.Options().Routes.Secrets, nil, &raw)) {
		return
	}

	c.note("Secrets", holds, "keys listed: %d", len(list))
	c.note("Scope values", holds, "")
	for i, key := range list[:min(len(list), len(raw.Secrets))] {
		seen := raw.Secrets[i].names()
		switch {
		case key.KeyID == "" || key.Reveal() == "":
			c.note("Secrets", fails, "item %d has no keyId or no secret (saw %s)", i+1, seen)
		case key.Scope != events.ScopeAccount && key.Scope != events.ScopeOrganization:
			c.note("Scope values", fails, "key %q has scope %.40q (saw %s)", key.KeyID, key.Scope, seen)
		case key.Scope == events.ScopeOrganization && key.Organization == "":
			c.note("Scope values", fails, "key %q has no organizationId (saw %s)", key.KeyID, seen)
		}
	}
}

func (c *checker) status(ctx context.Context) {
	for _, name := range []string{"Ids", "Fresh PDF link"} {
		c.note(name, untried, "the status could not be read")
	}
	request, err := c.api.Status(ctx, c.id)
	var raw object
	if err == nil {
		err = c.api.Do(ctx, http.MethodGet, strings.ReplaceAll(c.api.Options().Routes.Status, "{id}", fmt.Sprint(c.id)), nil, &raw)
	}
	if !c.reached("Status", err) {
		return
	}

	c.note("Status", holds, "request %d is %s", c.id, request.Status)
	if request.Organization == "" {
		c.note("Status", holds, "but with no organizationId, recovered events are unproven (saw %s)", raw.names())
	}
	if !request.Status.Known() {
		c.note("Status", fails, "the envelope's status is %.40q, which is not documented", request.Status)
	}
	for _, s := range request.Signers {
		if !s.Status.Known() {
			c.note("Status", fails, "a signer's status is %.40q, which is not documented", s.Status)
		}
	}
	// The library must accept these as absent, so only here can another name show.
	if raw["externalId"] == nil {
		c.note("Status", fails, "no externalId, so recovered events have none; try a request that has one (saw %s)", raw.names())
	}
	var signers []object
	if json.Unmarshal(raw["signers"], &signers) == nil && len(signers) > 0 && !slices.ContainsFunc(signers, func(s object) bool { return s["email"] != nil }) {
		c.note("Status", fails, "no signer has an email, so a refusal could be applied twice (saw %s)", signers[0].names())
	}
	if id := string(raw["id"]); id != "" && id != "null" {
		c.note("Ids", holds, "the reply has the number asked for; check that its token is the one you stored")
	} else {
		c.note("Ids", untried, "the reply has no id (saw %s)", raw.names())
	}

	if request.Status != events.StatusCompleted {
		c.note("Fresh PDF link", untried, needsID)
		return
	}
	// A refusal by the file's host is no verdict on the API's credentials or routes.
	switch err := c.api.Download(ctx, io.Discard, "", c.id); {
	case err == nil:
		c.note("Fresh PDF link", holds, "")
	case statusOf(err) >= http.StatusInternalServerError:
		c.reached("Fresh PDF link", err)
	default:
		c.note("Fresh PDF link", fails, "%s", explain(err))
	}
}

package main

import (
	"context"
	"flag"
	"fmt"
	"net"
	"time"

	"github.com/sonarview-go/sonarsign/sonarview/cmd/sonarview/internal/check"
)

var checkCommand = command{
	name: "check", arguments: "[ID...]", summary: "try the profile against your account, and show what to change in it",
	details: `Tries this SDK's assumptions against your account, and prints the profile that
the account needs. An ID is the number of a signature request, or its token if
the profile has routes.status_by_token. Give a completed one first. Add a refused,
a canceled and an expired one to try their status words too.

With -listen, it asks for one resend of the first ID and judges the delivery that
comes. The webhook's address at the provider must lead to that address. It answers
503 to everything, so the provider sends each real event again later. Without
-listen, it only reads.

Of a reply that does not fit, it shows the names and types of the fields, and no
value but scope and status words. Exits with 1 if the profile must change.`,
	example: "sonarview check -listen 127.0.0.1:8080 42 43",
	setup: func(a *app, flags *flag.FlagSet) func(context.Context, []string) error {
		acct := a.accountFlags(flags)
		listen := flags.String("listen", "", "ask for one resend, and receive its delivery on this `address`")
		wait := flags.Duration("wait", time.Minute, "how long -listen waits for the delivery")
		return func(ctx context.Context, args []string) error { return acct.check(ctx, args, *listen, *wait) }
	},
}

const maxCheckedRequests = 20

func (a *account) check(ctx context.Context, args []string, listen string, wait time.Duration) error {
	switch {
	case listen != "" && len(args) == 0:
		return usagef("-listen needs the number of a completed signature request, to ask for its resend")
	case wait <= 0:
		return usagef("-wait must be more than zero, such as 2m")
	}
	cfg, err := a.checkConfig(args)
	if err != nil {
		return err
	}
	cfg.Wait = wait
	if listen != "" {
		if cfg.Listener, err = net.Listen("tcp", listen); err != nil {
			return usagef("-listen needs a free address, such as 127.0.0.1:8080; if your service uses it, stop the service first: %w", err)
		}
		defer cfg.Listener.Close()
	}

	report, err := check.Run(ctx, cfg)
	if err != nil {
		return fmt.Errorf("starting the check: %w", err)
	}
	for _, line := range report.Lines() {
		a.say("%s", line)
	}
	return report.Err()
}

func (a *account) checkConfig(args []string) (check.Config, error) {
	cfg := check.Config{BaseURL: a.getenv("SONARVIEW_BASE_URL"), APIKey: a.getenv("SONARVIEW_API_KEY"), Progress: a.warn}
	given := readArguments(args)
	switch {
	case given.unread > 0:
		return cfg, usagef("%s", given.notes[0])
	case len(given.refs) > maxCheckedRequests:
		return cfg, usagef("check takes at most %d signature requests; one in each state is enough", maxCheckedRequests)
	}
	client, err := a.client()
	if err != nil {
		return cfg, err
	}
	for _, r := range given.refs {
		if r.token != "" && client.Options().Routes.StatusByToken == "" {
			return cfg, usagef("%s is a token, and the profile has no routes.status_by_token; add that route, or give the number", r.token)
		}
		cfg.Requests = append(cfg.Requests, check.Ref{ID: r.id, Token: r.token})
	}
	opts, err := a.options()
	if err != nil {
		return cfg, err
	}
	cfg.Options = *opts
	return cfg, nil
}

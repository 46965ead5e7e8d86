package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"net"
	"regexp"
	"strings"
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
-listen, it only reads, and the profile is not finished until a run with -listen
passes.

Of a reply that does not fit, it shows the names and types of the fields, and no
value but scope words, status words and the id of an organization. With -write,
it saves the profile that it prints. Exits with 1 if the profile must change.`,
	example: "sonarview check -profile profile.json -write profile.json -listen 127.0.0.1:8080 42 43",
	setup: func(a *app, flags *flag.FlagSet) func(context.Context, []string) error {
		f := &checkFlags{account: a.accountFlags(flags), set: flags}
		flags.StringVar(&f.listen, "listen", "", "ask for one resend, and receive its delivery on this `address`")
		flags.DurationVar(&f.wait, "wait", time.Minute, "how long -listen waits for the delivery")
		flags.StringVar(&f.write, "write", "", "save the resulting profile as this `file`, which may be the one in -profile")
		return f.check
	},
}

const maxCheckedRequests = 20

type checkFlags struct {
	*account
	set           *flag.FlagSet
	listen, write string
	wait          time.Duration
}

func (f *checkFlags) check(ctx context.Context, args []string) error {
	switch {
	case f.listen != "" && len(args) == 0:
		return usagef("-listen needs the number of a completed signature request, to ask for its resend")
	case f.wait <= 0:
		return usagef("-wait must be more than zero, such as 2m")
	}
	cfg, err := f.checkConfig(args)
	if err != nil {
		return err
	}
	target, err := findProfileTarget(f.write) // before the resend, which cannot be taken back
	if err != nil {
		return err
	}
	cfg.Wait = f.wait
	if f.listen != "" {
		if cfg.Listener, err = net.Listen("tcp", f.listen); err != nil {
			return usagef("-listen needs a free address, such as 127.0.0.1:8080; if your service uses it, stop the service first: %w", err)
		}
		defer cfg.Listener.Close()
	}

	report, err := check.Run(ctx, cfg)
	if err != nil {
		return fmt.Errorf("starting the check: %w", err)
	}
	for _, line := range report.Lines() {
		f.say("%s", line)
	}
	if target != nil {
		if err := target.save(report.Profile()); err != nil {
			return fmt.Errorf("the profile could not be saved: %w; choose another file with -write", err)
		}
		f.say("")
		f.say("The profile is saved in %s.", f.write)
	}
	if !report.Delivered {
		f.sayUnfinished(args, report.Changed())
	}
	return report.Err()
}

// sayUnfinished ends a report that saw no delivery, since its exit status may be 0.
func (f *checkFlags) sayUnfinished(args []string, changed bool) {
	words := []string{"sonarview", "check"}
	path := cmp.Or(f.write, f.profilePath())
	if changed && f.write == "" {
		path = cmp.Or(path, "profile.json")
	}
	if path != "" {
		words = append(words, "-profile", path)
	}
	f.set.Visit(func(given *flag.Flag) {
		if given.Name != "profile" && given.Name != "listen" {
			words = append(words, "-"+given.Name, given.Value.String())
		}
	})
	words = append(words, "-listen", cmp.Or(f.listen, "127.0.0.1:8080"))
	if words = append(words, args...); len(args) == 0 {
		words = append(words, "NUMBER_OF_A_COMPLETED_SIGNATURE_REQUEST")
	}
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = shellQuote(word)
		}
	}

	f.say("")
	f.say("The profile is not finished until a run with -listen passes. This run saw no delivery,")
	f.say("so it did not try the secret, and your service could still answer 401 to every real delivery.")
	if changed && f.write == "" {
		f.say("Save the profile above as %s.", path)
	}
	f.say("Make the webhook's address at the provider lead to the address in -listen, and run:")
	f.say("  %s", strings.Join(words, " "))
}

var plainWord = regexp.MustCompile(`^[\w./:-]+$`)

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

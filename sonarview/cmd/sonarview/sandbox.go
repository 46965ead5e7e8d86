package main

import (
	"cmp"
	"context"
	"flag"
	"net"
	"slices"
	"strings"

	"github.com/sonarview-go/sonarsign/events"
)

const defaultSandboxAddr = "127.0.0.1:7780"

var sandboxCommand = command{
	name: "sandbox", arguments: "[ACTION]", summary: "run a fake provider, and act as its signers",
	details: `With no ACTION, runs a fake provider until you stop it, and prints the environment
that points your service and this command at it. It follows your profile and this
SDK's assumptions, so it proves nothing about the live service. It keeps its keys
and signature requests across restarts.

While it runs, use these actions from another terminal. ID is a number or a token.

  create EXTERNAL_ID   make a signature request, and print its number and token
  view ID              open the document as a signer
  refuse ID            decline as a signer
  complete ID          sign as every signer
  cancel ID            cancel the signature request
  expire ID            let its deadline pass
  list                 show every signature request

The actions use a route that only a sandbox has, and never send your API key.

To let your service create signature requests, name its route in -create-route.
In a container, use -addr :7780. Anyone who reaches that port can drive the sandbox.`,
	example: `sonarview sandbox -to http://127.0.0.1:3000/hooks/sign
  sonarview sandbox create order-42
  sonarview sandbox complete 6`,
	setup: func(a *app, flags *flag.FlagSet) func(context.Context, []string) error {
		f := &sandboxFlags{account: a.accountFlags(flags), set: flags}
		flags.StringVar(&f.addr, "addr", "", "the sandbox's `host:port` (default: "+defaultSandboxAddr+"; actions try SONARVIEW_BASE_URL first)")
		flags.StringVar(&f.to, "to", "http://127.0.0.1:8080/hooks/sign", "the `URL` that events are delivered to")
		flags.StringVar(&f.createRoute, "create-route", "", "the `path` where a POST with externalId and signers makes a signature request")
		flags.StringVar(&f.scope, "scope", string(events.ScopeAccount), "the signing key's `scope`: account or organization")
		flags.StringVar(&f.state, "state", "", "the `file` that keeps the sandbox across restarts (default: sonarview/sandbox-PORT.json in your configuration folder)")
		flags.BoolVar(&f.fresh, "fresh", false, "forget the saved keys and signature requests")
		flags.StringVar(&f.organization, "organization", "", "for create: the owner's `id` (default: your own organization)")
		flags.StringVar(&f.reason, "reason", "", "for refuse: the signer's `text`")
		flags.Func("signer", "for create, view and refuse: a `signer`, as 'Ana Souza <ana@example.com>' or an e-mail address; repeat it to create several", f.addSigner)
		return f.run
	},
}

type sandboxFlags struct {
	*account
	set *flag.FlagSet

	addr, to, scope, state string
	createRoute            string
	fresh                  bool
	organization, reason   string
	signers                []events.Person
}

// flagActions gives the actions of each flag that not all of them take. The
// empty action is running the sandbox.
var flagActions = map[string][]string{
	"to": {""}, "create-route": {""}, "scope": {""}, "state": {""}, "fresh": {""},
	"organization": {"create"}, "reason": {"refuse"}, "signer": {"create", "view", "refuse"},
}

func (f *sandboxFlags) run(ctx context.Context, args []string) (err error) {
	var action string
	if len(args) > 0 {
		if action = args[0]; actions[action] == nil {
			return usagef("%.40q is not an action of the sandbox; see sonarview help sandbox", action)
		}
	}
	f.set.Visit(func(given *flag.Flag) {
		if allowed, limited := flagActions[given.Name]; limited && !slices.Contains(allowed, action) {
			err = usagef("-%s has no use in sandbox %s; see sonarview help sandbox", given.Name, cmp.Or(action, "with no action"))
		}
	})
	if _, port, _ := net.SplitHostPort(f.addr); f.addr != "" && (port == "" || strings.ContainsAny(f.addr, "/@?#")) {
		err = usagef("-addr must be a host and a port, such as %s, or :7780 for every address of this machine", defaultSandboxAddr)
	}
	switch {
	case err != nil:
		return err
	case action == "":
		return f.serve(ctx)
	}
	return f.drive(ctx, action, args[1:])
}

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/loopback"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
)

var sandboxCommand = command{
	name: "sandbox", summary: "run a fake provider on loopback",
	details: `Runs the fake provider until you stop it, and prints the environment that points
your service, and this command, at it. It holds five requests whose events were
missed, for resend, trigger -id and your daily check to find. It follows this
SDK's assumptions, so it proves nothing about the live service.`,
	example: "sonarview sandbox -to http://127.0.0.1:3000/hooks/sign",
	setup: func(a *app, flags *flag.FlagSet) func(context.Context, []string) error {
		addr := flags.String("addr", "127.0.0.1:7780", "loopback `address` to listen on")
		to := flags.String("to", "http://127.0.0.1:8080/hooks/sign", "`URL` that resends are delivered to")
		scope := flags.String("scope", string(events.ScopeAccount), "the signing key's `scope`: account or organization")
		return func(ctx context.Context, args []string) error {
			endpoint, err := parseEndpoint(*to)
			host, _, _ := net.SplitHostPort(*addr)
			switch s := events.Scope(*scope); {
			case err != nil:
				return err
			case len(args) > 0:
				return usagef("sandbox takes no arguments; give your endpoint with -to")
			case !loopback.Host(host):
				return usagef("-addr must be on loopback, such as 127.0.0.1:7780")
			case s != events.ScopeAccount && s != events.ScopeOrganization:
				return usagef("-scope must be account or organization")
			default:
				return a.sandbox(ctx, *addr, endpoint.String(), s)
			}
		}
	},
}

func (a *app) sandbox(ctx context.Context, addr, endpoint string, scope events.Scope) error {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return fmt.Errorf("%w; choose another with -addr", err)
	}
	const missedFor = 8 * 24 * time.Hour
	provider := sonarviewtest.NewServer(&sonarviewtest.Options{
		Listener: listener, APIKey: "sandbox", Scope: scope,
		OnAttempt: func(at sonarviewtest.Attempt) {
			switch {
			case at.At < missedFor:
			case at.Err != nil:
				a.warn("request %d: %s failed, and will be retried: %v", at.RequestID, at.Type, at.Err)
			default:
				a.warn("request %d: %s was answered with %d", at.RequestID, at.Type, at.StatusCode)
			}
		},
	})
	defer provider.Close()
	ctx, restore := interruptible(ctx)
	defer restore()

	a.warn("A fake provider, which delivers to %s. Its requests, all of org-1:", endpoint)
	err = a.seed(provider)
	provider.Advance(missedFor)
	provider.SetEndpoint(endpoint)
	a.warn("Use it from another terminal with:")
	a.say("export SONARVIEW_BASE_URL=%s SONARVIEW_API_KEY=%s", provider.URL, provider.APIKey)

	for tick := time.Tick(time.Second); err == nil; {
		select {
		case <-tick:
			provider.Advance(time.Second)
		case <-ctx.Done():
			return nil
		}
	}
	return err
}

func (a *app) seed(provider *sonarviewtest.Server) (err error) {
	for i, life := range []struct {
		name string
		step func(sonarview.RequestID) error
	}{
		{"completed", provider.Complete},
		{"viewed", func(id sonarview.RequestID) error { return provider.View(id, 0) }},
		{"refused", func(id sonarview.RequestID) error { return provider.Refuse(id, 0, "The price is wrong.") }},
		{"canceled", provider.Cancel},
		{"expired", provider.Expire},
	} {
		r := provider.Create(sonarviewtest.Document{ExternalID: fmt.Sprint("order-", i+1)})
		err = errors.Join(err, life.step(r.ID))
		a.warn("  %d  %-9s  %s  %s", r.ID, life.name, r.ExternalID, r.Token)
	}
	return err
}

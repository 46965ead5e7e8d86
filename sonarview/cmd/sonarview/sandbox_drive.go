package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/mail"
	"net/url"
	"strings"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview/internal/cleartext"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
)

func (f *sandboxFlags) addSigner(text string) error {
	address, err := mail.ParseAddress(text)
	if err != nil {
		return errors.New("write it as 'Ana Souza <ana@example.com>' or as an e-mail address")
	}
	f.signers = append(f.signers, events.Person{Name: address.Name, Email: address.Address})
	return nil
}

// drive has a running sandbox carry out an action. It cannot act on a real
// account: it sends no API key, and uses a route of its own.
func (f *sandboxFlags) drive(ctx context.Context, action string, args []string) error {
	o, err := f.order(action, args)
	if err != nil {
		return err
	}
	addr, err := f.runningAddr()
	if err != nil {
		return err
	}
	reply, err := sendOrder(ctx, addr, o)
	if err != nil {
		return err
	}

	for _, line := range reply.Deliveries {
		f.say("%s", line)
	}
	for _, r := range reply.Requests {
		if action == "create" {
			f.say("%d %s", r.ID, r.Token)
		} else {
			f.say("%s", summarize(r))
		}
	}
	if reply.Error != "" {
		return errors.New(reply.Error)
	}
	return nil
}

func (f *sandboxFlags) order(action string, args []string) (order, error) {
	o := order{Action: action, Reason: f.reason, Document: sonarviewtest.Document{Organization: f.organization, Signers: f.signers}}
	switch {
	case action == "list" && len(args) > 0:
		return o, usagef("sandbox list takes no arguments")
	case action == "list":
	case action == "create" && len(args) != 1:
		return o, usagef("sandbox create needs one external id, as in: sonarview sandbox create order-42")
	case action == "create":
		o.ExternalID = args[0]
	case len(args) != 1:
		return o, usagef("sandbox %s needs the number or the token of one signature request", action)
	case len(f.signers) > 1:
		return o, usagef("sandbox %s takes only one -signer", action)
	default:
		named, err := parseRef(args[0])
		if err != nil {
			return o, usagef("%w; sonarview sandbox list shows both", err)
		}
		o.ID, o.Token = named.id, named.token
	}
	return o, nil
}

// runningAddr follows SONARVIEW_BASE_URL, so that an action and the other
// subcommands speak of the same signature requests.
func (f *sandboxFlags) runningAddr() (string, error) {
	if f.addr != "" || !f.configured() {
		return cmp.Or(f.addr, defaultSandboxAddr), nil
	}
	addr, ok := f.sandboxAddr()
	if !ok {
		return "", usagef("SONARVIEW_BASE_URL and SONARVIEW_API_KEY are not a sandbox's, and this action never touches a real account; " +
			"run the export line that sonarview sandbox prints, or give -addr")
	}
	return addr, nil
}

// sandboxAddr returns the address in SONARVIEW_BASE_URL, if a sandbox may be there.
func (a *account) sandboxAddr() (addr string, ok bool) {
	base, err := url.Parse(strings.TrimSpace(a.getenv("SONARVIEW_BASE_URL")))
	if err != nil || base.Scheme != "http" || base.Host == "" {
		return "", false
	}
	return base.Host, cleartext.Loopback(base.Hostname()) || a.apiKey() == cleartext.SandboxKey
}

// usesSandbox reports whether the account is a sandbox. The public key alone does
// not show that, since a gateway may put a real key in its place.
func (a *account) usesSandbox(ctx context.Context) (bool, error) {
	addr, ok := a.sandboxAddr()
	if !ok || a.apiKey() != cleartext.SandboxKey {
		return false, nil
	}
	_, err := sendOrder(ctx, addr, order{}) // A sandbox declines the empty order, as only it can.
	return err == nil, err
}

func sendOrder(ctx context.Context, addr string, o order) (orderReply, error) {
	var reply orderReply
	body, _ := json.Marshal(o) // It holds only text and numbers.
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+addr+controlPath, bytes.NewReader(body))
	if err != nil {
		return reply, usageError{err}
	}
	// The limit covers a completion's two deliveries to an endpoint that hangs.
	resp, err := directClient(new(http.Transport), 2*time.Minute).Do(r)
	if err != nil {
		return reply, fmt.Errorf("no sandbox answers at %s (%w); start one with sonarview sandbox in another terminal", addr, errors.Unwrap(err))
	}
	defer resp.Body.Close()
	if resp.Header.Get(controlHeader) == "" || json.NewDecoder(resp.Body).Decode(&reply) != nil {
		return reply, fmt.Errorf("the server at %s is not a sandbox; check SONARVIEW_BASE_URL, or an action's -addr", addr)
	}
	return reply, nil
}

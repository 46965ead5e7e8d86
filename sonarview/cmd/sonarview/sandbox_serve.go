package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/internal/cleartext"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
)

// missedFor is how long ago the sample signature requests had their events. It
// is longer than the provider retries.
const missedFor = 8 * 24 * time.Hour

// sandbox is the fake provider on the real clock, with a file and a control route.
type sandbox struct {
	*app
	provider *sonarviewtest.Server
	file     *stateFile
	ready    chan struct{} // closed once the state is loaded
	unsaved  atomic.Bool

	stepping sync.Mutex // lets one action at a time use watched
	watched  atomic.Pointer[watch]
}

func (f *sandboxFlags) serve(ctx context.Context) error {
	endpoint, err := parseEndpoint(f.to)
	if err != nil {
		return err
	}
	scope := events.Scope(f.scope)
	if scope != events.ScopeAccount && scope != events.ScopeOrganization {
		return usagef("-scope must be account or organization")
	}
	profile, err := f.profile()
	if err != nil {
		return err
	}
	if err := sonarviewtest.CheckCreateRoute(f.createRoute); err != nil {
		return usagef("-create-route: %s", plainError(err))
	}
	addr := cmp.Or(f.addr, defaultSandboxAddr)
	file, err := findStateFile(f.state, addr)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return fmt.Errorf("%w; stop the sandbox that is running, or choose another address with -addr", err)
	}

	ctx, restore := interruptible(ctx)
	defer restore()
	context.AfterFunc(ctx, restore) // A second Ctrl-C need not wait for a slow endpoint.

	s := &sandbox{app: f.app, file: file, ready: make(chan struct{})}
	s.provider = sonarviewtest.NewServer(&sonarviewtest.Options{
		Listener: listener, APIKey: cleartext.SandboxKey, Scope: scope, Profile: profile,
		CreateRoute: f.createRoute, OnCreate: s.onCreate, OnAttempt: s.onAttempt, Wrap: s.wrap,
	})
	err = s.load(f.fresh)
	s.provider.SetEndpoint(endpoint.String())
	close(s.ready)
	if err != nil {
		s.provider.Close()
		return err
	}

	s.warn("This is a fake provider. It delivers events to %s.", endpoint)
	baseURL := s.announce(addr, listener.Addr())
	s.warn("In another terminal, run the line below. Then start your service, and try: sonarview sandbox create order-42")
	s.say("export SONARVIEW_BASE_URL=%s SONARVIEW_API_KEY=%s%s", baseURL, s.provider.APIKey, exportProfile(f.profilePath()))
	s.keepTime(ctx)
	s.provider.Close()
	return s.file.compact(s.provider)
}

// announce says who can reach the sandbox, and returns its base URL.
func (s *sandbox) announce(given string, listening net.Addr) (baseURL string) {
	name, _, _ := net.SplitHostPort(given)
	host, port, _ := net.SplitHostPort(listening.String())
	if cleartext.Loopback(host) {
		return s.provider.URL
	}
	s.warn("Anyone who reaches port %s can read and change its signature requests, so use only test data.", port)
	if net.ParseIP(host).IsUnspecified() {
		s.warn("From another host or container, write this one's name in place of 127.0.0.1 below.")
		return s.provider.URL
	}
	return "http://" + net.JoinHostPort(name, port)
}

// exportProfile names the profile so that it is found from any folder.
func exportProfile(path string) string {
	if path == "" {
		return ""
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return " SONARVIEW_PROFILE=" + shellQuote(path)
}

// keepTime runs the retries as they fall due, until ctx ends.
func (s *sandbox) keepTime(ctx context.Context) {
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		s.provider.Advance(time.Second)
		if s.unsaved.Swap(false) {
			if err := s.save(); err != nil {
				s.warn("%v", err)
			}
		}
	}
}

// wrap adds the control route, and holds every call until the saved keys are
// back: a service that fetched another list would refuse real events.
func (s *sandbox) wrap(api http.Handler) http.Handler {
	control := http.NewCrossOriginProtection().Handler(http.HandlerFunc(s.serveOrder)) // A web page must not drive it.
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		<-s.ready
		if r.Method == http.MethodPost && r.URL.Path == controlPath {
			control.ServeHTTP(w, r)
			return
		}
		s.serveAPI(api, w, r)
	})
}

func (s *sandbox) save() error { return s.file.write(s.provider) }

func (s *sandbox) load(fresh bool) error {
	saved, err := s.file.read()
	switch {
	case err != nil:
		return err
	case fresh, len(saved) == 0:
		if err := errors.Join(s.seed(), s.save()); err != nil {
			return err
		}
		s.warn("The sandbox starts with five signature requests, whose events your service has missed:")
		for _, r := range s.provider.Requests() {
			s.warn("  %s", summarize(r))
		}
	default:
		if err := s.provider.Restore(saved); err != nil {
			return usagef("%s: %s; add -fresh to replace that file, or choose another with -state", s.file.path, plainError(err))
		}
		s.warn("The sandbox has its keys and %d signature requests from the last run.", len(s.provider.Requests()))
	}
	if s.file.path != "" {
		s.warn("It is saved in %s. To forget it and start again, add -fresh.", s.file.path)
	}
	return nil
}

func (s *sandbox) seed() (err error) {
	p := s.provider
	for i, step := range []func(sonarview.RequestID) error{
		p.Complete,
		func(id sonarview.RequestID) error { return p.View(id, 0) },
		func(id sonarview.RequestID) error { return p.Refuse(id, 0, "The price is wrong.") },
		p.Cancel,
		p.Expire,
	} {
		err = errors.Join(err, step(p.Create(sonarviewtest.Document{ExternalID: fmt.Sprint("order-", i+1)}).ID))
	}
	p.Advance(missedFor)
	return err
}

func (s *sandbox) onCreate(r sonarview.Request) error {
	s.warn("created through the API: %s", summarize(r))
	return s.save()
}

func (s *sandbox) onAttempt(at sonarviewtest.Attempt) {
	if at.At < missedFor {
		return
	}
	s.unsaved.Store(true)
	line := fmt.Sprintf("signature request %d: %s %s", at.RequestID, at.Type, describeAttempt(at))
	s.warn("%s", line)
	if w := s.watched.Load(); w != nil && w.id == at.RequestID {
		w.add(line)
	}
}

func describeAttempt(at sonarviewtest.Attempt) string {
	const retry = "the sandbox tries again after a minute, and then less and less often"
	switch {
	case at.Err != nil:
		return fmt.Sprintf("got no answer (%v); %s", at.Err, retry)
	case at.StatusCode/100 == 2:
		return fmt.Sprintf("was answered with %d", at.StatusCode)
	case at.StatusCode == http.StatusGone:
		return "was answered with 410, so nothing more is delivered until you restart the sandbox"
	}
	return fmt.Sprintf("was answered with %d; %s", at.StatusCode, retry)
}

// summarize gives a signature request on one line.
func summarize(r sonarview.Request) string {
	line := fmt.Sprintf("%d  %s  %-11s  %s", r.ID, r.Token, r.Status, r.ExternalID)
	if len(r.Declined()) > 0 {
		line += "  (refused)"
	}
	return line
}

func plainError(err error) string { return strings.TrimPrefix(err.Error(), "sonarviewtest: ") }

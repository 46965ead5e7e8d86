// Package accounts is a recipe for a service that has many accounts at the provider. Each
// account has its own inbox and console, and all share one pool. Copy this file.
package accounts

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/inbox/console"
	"github.com/sonarview-go/sonarsign/sonarview/inbox/pgxstore"
	"github.com/sonarview-go/sonarsign/webhook"
)

// Account is one account at the provider.
type Account struct {
	// Name is in the account's paths, and its events are marked as done under it. Use an
	// id that never changes, and that no other account has or had.
	Name     string
	Client   *sonarview.Client
	Receiver webhook.Receiver
	Login    console.Authorize
}

// Service serves /hooks/sign/{account} and /admin/sign/{account}/.
type Service struct {
	http.Handler
	pool     *pgxpool.Pool
	accounts sync.Map // from a name to its *running

	mu     sync.Mutex // held while an account starts, or the service closes
	ctx    context.Context
	stop   context.CancelFunc
	checks sync.WaitGroup
}

type running struct {
	box     *inbox.Inbox
	console http.Handler
}

// New returns a service with no accounts.
func New(pool *pgxpool.Pool) *Service {
	mux := http.NewServeMux()
	s := &Service{Handler: mux, pool: pool}
	s.ctx, s.stop = context.WithCancel(context.Background())
	mux.HandleFunc("/hooks/sign/{account}", s.route(func(a *running) http.Handler { return a.box }))
	mux.HandleFunc("/admin/sign/{account}/", s.route(func(a *running) http.Handler { return a.console }))
	return s
}

func (s *Service) route(handler func(*running) http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if a, ok := s.accounts.Load(r.PathValue("account")); ok {
			handler(a.(*running)).ServeHTTP(w, r)
			return
		}
		// Another replica may have added it a moment ago, so the provider must try again.
		http.Error(w, "this replica serves no such account", http.StatusServiceUnavailable)
	}
}

// Add starts a new account. Save the account in your own table after it has returned.
func (s *Service) Add(ctx context.Context, a Account) (*inbox.Inbox, error) {
	return s.start(ctx, a, true)
}

// Resume starts an account from your own table, on each replica and at each start. It does
// not set FreshMarks, so a name that has changed is an error, and pays nothing again.
func (s *Service) Resume(ctx context.Context, a Account) (*inbox.Inbox, error) {
	return s.start(ctx, a, false)
}

func (s *Service) start(ctx context.Context, a Account, isNew bool) (*inbox.Inbox, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, taken := s.accounts.Load(a.Name); taken || a.Name == "" {
		return nil, fmt.Errorf("account %q: each account needs a name of its own", a.Name)
	}
	opts := &inbox.Options{FreshMarks: isNew, Logger: slog.With("account", a.Name)}
	box := inbox.New(a.Client, pgxstore.New(s.pool, a.Name), a.Receiver, opts)
	if err := errors.Join(s.ctx.Err(), box.Migrate(ctx)); err != nil {
		return nil, fmt.Errorf("account %q: %w", a.Name, err)
	}
	s.accounts.Store(a.Name, &running{box, console.New(box, a.Login, &console.Options{Title: a.Name, Logger: opts.Logger})})
	s.checks.Go(func() { _ = box.Run(s.ctx) }) // It logs what fails, and returns only at Close.
	return box, nil
}

// Health returns nil if no account needs a person. Otherwise it names each one that does.
func (s *Service) Health(ctx context.Context) error {
	var errs []error
	for name, a := range s.accounts.Range {
		health, err := a.(*running).box.Health(ctx)
		if err := errors.Join(err, health.Err()); err != nil {
			errs = append(errs, fmt.Errorf("account %q: %w", name, err))
		}
	}
	return errors.Join(errs...)
}

// Close stops the checks, and waits for the receivers that they are running. Call it
// after your server's Shutdown, and before you close the pool.
func (s *Service) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop()
	s.checks.Wait()
}

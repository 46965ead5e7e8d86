package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/riverqueue/river"

	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/inbox/console"
	"github.com/sonarview-go/sonarsign/webhook"
)

type service struct {
	config
	*database
	*telemetry
	client *sonarview.Client
	inbox  *inbox.Inbox
	jobs   *river.Client[*sql.Tx]
}

// newService prepares the database, and starts nothing. The caller closes s.db.
func newService(ctx context.Context, cfg config) (s *service, err error) {
	s = &service{config: cfg}
	if s.client, err = sonarview.NewClient(cfg.baseURL, cfg.apiKey, cfg.profile); err != nil {
		return nil, fmt.Errorf("check SONARVIEW_BASE_URL and SONARVIEW_API_KEY: %w", err)
	}
	if s.telemetry, err = newTelemetry(s.gauges); err != nil {
		return nil, err
	}
	if err = os.MkdirAll(cfg.dataDir, 0o750); err != nil {
		return nil, err
	}
	if s.database, err = openDatabase(ctx, cfg); err != nil {
		return nil, err
	}

	s.inbox = inbox.New(s.client, s.store(), s.receiver(), s.options())
	s.jobs, err = s.newJobClient()
	if err := errors.Join(err, s.inbox.Migrate(ctx)); err != nil {
		return nil, errors.Join(err, s.db.Close())
	}
	return s, nil
}

// Never change the store's name: it is how the inbox knows what is done.
func (s *service) store() inbox.Store { return inbox.SQL(s.db, s.dialect, "default") }

func (s *service) options() *inbox.Options {
	opts := &inbox.Options{
		Archive:  inbox.Folder(filepath.Join(s.dataDir, "archive")),
		Observe:  s.observeRun,
		Verifier: webhook.Options{Observe: s.observeDelivery},
	}
	// The inbox can tell which documents are ours only if the profile says who we are.
	if s.client.Options().Organization != "" {
		opts.Adopt = s.findOrder
	}
	return opts
}

// serve returns once ctx has ended and the work under way is finished.
func (s *service) serve(ctx context.Context, listener net.Listener) error {
	mux := http.NewServeMux()
	mux.Handle("/hooks/sign", traced(s.inbox))
	mux.Handle("/admin/sign/", console.New(s.inbox, console.Password("suporte", s.consolePassword), nil))
	mux.Handle("GET /metrics", s.metrics)
	mux.HandleFunc("GET /healthz", s.healthz)
	server := &http.Server{
		Handler:           mux,
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       15 * time.Second,
		WriteTimeout:      time.Minute, // more than the receiver's 30 seconds
		IdleTimeout:       2 * time.Minute,
	}
	if err := s.jobs.Start(context.WithoutCancel(ctx)); err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var (
		running  sync.WaitGroup
		serveErr error
	)
	running.Go(func() { _ = s.inbox.Run(ctx) }) // It logs its failures, and ends with ctx.
	running.Go(func() {
		defer stop()
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			serveErr = err
		}
	})
	slog.Info("serving /hooks/sign, /admin/sign/, /healthz and /metrics", "addr", listener.Addr().String())
	<-ctx.Done()

	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	err := server.Shutdown(grace)
	running.Wait()
	return errors.Join(serveErr, err, s.jobs.Stop(grace))
}

// healthz says whether this replica can take deliveries. It leaves out the
// provider, since known keys still verify while it is down, and the inbox's
// Health, since a restart cures none of that.
func (s *service) healthz(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 3*time.Second)
	defer cancel()
	if err := s.db.PingContext(ctx); err != nil {
		http.Error(w, "the database is unreachable", http.StatusServiceUnavailable)
		return
	}
	_, _ = w.Write([]byte("ok\n"))
}

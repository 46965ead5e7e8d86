// Service is the production recipe: it confirms each event, acts on it once,
// archives the signed PDF, and recovers what was missed with a daily check.
// Read this file, then orders.go and jobs.go.
//
//	SONARVIEW_BASE_URL, SONARVIEW_API_KEY  the provider; with neither, a fake one plays demo.go
//	DATABASE_URL                           PostgreSQL, for any number of replicas; default: SQLite in DATA_DIR
//	DATA_DIR                               holds the PDFs, so replicas must share it; default: ./data
//	ADDR                                   default: 127.0.0.1:8080; publish only /hooks/sign
package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/reconcile"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

type config struct{ baseURL, apiKey, databaseURL, dataDir string }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal kills.
	cfg := config{
		baseURL:     os.Getenv("SONARVIEW_BASE_URL"),
		apiKey:      os.Getenv("SONARVIEW_API_KEY"),
		databaseURL: os.Getenv("DATABASE_URL"),
		dataDir:     cmp.Or(os.Getenv("DATA_DIR"), "data"),
	}
	start := run
	if cfg.baseURL == "" && cfg.apiKey == "" {
		start = demo
	}

	listener, err := net.Listen("tcp", cmp.Or(os.Getenv("ADDR"), "127.0.0.1:8080"))
	if err == nil {
		err = start(ctx, cfg, listener)
	}
	if err != nil {
		slog.Error("stopped", "error", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, cfg config, listener net.Listener) error {
	s, err := newService(ctx, cfg)
	if err != nil {
		return err
	}
	return s.serve(ctx, listener)
}

type service struct {
	*database
	*telemetry
	jobs     *jobClient
	client   *sonarview.Client
	verifier *webhook.Verifier
	receiver webhook.Receiver
	archive  string
}

func newService(ctx context.Context, cfg config) (s *service, err error) {
	s = &service{archive: filepath.Join(cfg.dataDir, "archive")}
	if s.client, err = sonarview.NewClient(cfg.baseURL, cfg.apiKey, nil); err != nil {
		return nil, err
	}
	secrets := webhook.NewSecretCache(s.client.Secrets, nil)
	if s.telemetry, err = newTelemetry(secrets); err != nil {
		return nil, err
	}
	s.verifier = webhook.NewVerifier(secrets, &webhook.Options{Observe: s.observe})

	if err = os.MkdirAll(s.archive, 0o750); err != nil {
		return nil, err
	}
	if s.database, err = openDatabase(ctx, cfg); err != nil {
		return nil, err
	}
	if s.jobs, err = s.newJobClient(); err != nil {
		return nil, errors.Join(err, s.db.Close())
	}

	// The webhook and the daily check both end here.
	once := dedupe.Once(s.ledger, webhook.ReceiverFunc(s.apply))
	s.receiver = reconcile.Confirm(s.client.Status, s.lookup, once)
	return s, nil
}

// serve returns once ctx has ended and the work under way is finished.
func (s *service) serve(ctx context.Context, listener net.Listener) error {
	defer s.db.Close()
	mux := http.NewServeMux()
	mux.Handle("/hooks/sign", traced(s.verifier.Handler(s.receiver)))
	mux.Handle("GET /metrics", s.metrics)
	mux.HandleFunc("GET /healthz", s.health)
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
	slog.Info("serving /hooks/sign, /healthz and /metrics", "addr", listener.Addr().String())
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}

	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	return errors.Join(err, server.Shutdown(grace), s.jobs.Stop(grace))
}

// health leaves the provider out: known keys still verify while it is down.
func (s *service) health(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 3*time.Second)
	defer cancel()
	if err := s.db.PingContext(ctx); err != nil {
		http.Error(w, "the database is unreachable", http.StatusServiceUnavailable)
		return
	}
	_, _ = w.Write([]byte("ok\n"))
}

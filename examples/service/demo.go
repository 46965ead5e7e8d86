package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
)

// demo runs the service against a fake provider in this process, with its files
// and tables in places that it removes. For the subcommands, or for several
// replicas, use `sonarview sandbox` instead.
func demo(ctx context.Context, cfg config) (err error) {
	provider := sonarviewtest.NewServer(&sonarviewtest.Options{Profile: cfg.profile})
	defer provider.Close()
	cfg.baseURL, cfg.apiKey = provider.URL, provider.APIKey
	if cfg.dataDir, err = os.MkdirTemp("", "sonarsign-demo-"); err != nil {
		return err
	}
	defer os.RemoveAll(cfg.dataDir)
	if cfg.databaseURL != "" {
		var drop func()
		if cfg.databaseURL, drop, err = throwawaySchema(ctx, cfg.databaseURL); err != nil {
			return err
		}
		defer drop()
	}
	s, err := newService(ctx, cfg)
	if err != nil {
		return err
	}
	defer s.db.Close()

	var ids [3]sonarview.RequestID
	for i := range ids {
		r := provider.Create(sonarviewtest.Document{ExternalID: fmt.Sprint("order-", i+1)})
		order := inbox.Request{ID: r.ID, Token: r.Token, ExternalID: r.ExternalID, Organization: r.Organization}
		ids[i], err = r.ID, errors.Join(err, s.addOrder(ctx, order))
	}
	// No endpoint is set yet, so only a check can find this one.
	if err := errors.Join(err, provider.Complete(ids[0])); err != nil {
		return err
	}

	listener, err := net.Listen("tcp", cfg.addr)
	if err != nil {
		return err
	}
	provider.SetEndpoint("http://" + listener.Addr().String() + "/hooks/sign")
	go func() {
		err := errors.Join(
			provider.View(ids[1], 0), provider.Complete(ids[1]), s.client.Resend(ctx, ids[1]),
			provider.Refuse(ids[2], 0, "The price is wrong."), provider.Cancel(ids[2]))
		slog.Info("the fake provider has sent its events; see /metrics, and stop with Ctrl-C", "pdfs", s.archive, "error", err)
	}()
	return s.serve(ctx, listener)
}

// throwawaySchema keeps the demo away from real orders and jobs, should a replica
// ever start without the provider's variables.
func throwawaySchema(ctx context.Context, url string) (source string, drop func(), err error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return "", nil, err
	}
	schema := fmt.Sprint("demo_", rand.Uint32())
	config.RuntimeParams["search_path"] = schema
	db := stdlib.OpenDB(*config)
	if _, err := db.ExecContext(ctx, "CREATE SCHEMA "+schema); err != nil {
		return "", nil, errors.Join(err, db.Close())
	}
	return stdlib.RegisterConnConfig(config), func() {
		if _, err := db.Exec("DROP SCHEMA " + schema + " CASCADE"); errors.Join(err, db.Close()) != nil {
			slog.Warn("the demo's schema may be left", "schema", schema, "error", err)
		}
	}, nil
}

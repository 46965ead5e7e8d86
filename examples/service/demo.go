package main

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net"
	"os"

	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
)

// demo runs the service against a fake provider in this process, with its files
// in a temporary folder. Several replicas need one provider between them, such
// as `sonarview sandbox`.
func demo(ctx context.Context, cfg config, listener net.Listener) (err error) {
	provider := sonarviewtest.NewServer(nil)
	defer provider.Close()
	cfg.baseURL, cfg.apiKey = provider.URL, provider.APIKey
	if cfg.dataDir, err = os.MkdirTemp("", "sonarsign-demo-"); err != nil {
		return err
	}
	defer os.RemoveAll(cfg.dataDir)
	s, err := newService(ctx, cfg)
	if err != nil {
		return err
	}

	var ids [3]sonarview.RequestID
	for i := range ids {
		r := provider.Create(sonarviewtest.Document{ExternalID: orderPrefix + rand.Text()[:6]})
		ids[i], err = r.ID, errors.Join(err, s.addOrder(ctx, r))
	}
	// No endpoint is set yet, so only the daily check can find this one.
	if err := errors.Join(err, provider.Complete(ids[0])); err != nil {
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

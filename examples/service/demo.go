package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"

	"github.com/sonarview-go/sonarsign/examples/service/internal/month"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

const welcome = `This is a demo, with a fake provider and a month of invented orders. Ctrl-C removes it all.

  Console:   http://%s/admin/sign/
  User:      suporte
  Password:  %s

The cause of each problem is fixed by now, so the console can cure it. Where it asks
for a signature request's number, take it from the order: that of order-57 is 57. Where an
order has two documents, the second has the next number.
`

// demo runs the service against a fake provider in this process. It keeps away from your
// database, your files and your mail, in case a replica starts without its variables.
func demo(ctx context.Context, given config, out io.Writer) error {
	listener, err := net.Listen("tcp", given.addr)
	if err != nil {
		return err
	}
	defer listener.Close()
	folder, err := os.MkdirTemp("", "sonarsign-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	provider := month.NewProvider()
	defer provider.Close()

	cfg := config{baseURL: provider.URL, apiKey: provider.APIKey, profile: provider.Profile, dataDir: folder}
	cfg.consolePassword = cmp.Or(given.consolePassword, rand.Text())
	s, err := newService(ctx, cfg)
	if err != nil {
		return err
	}
	defer s.db.Close()

	defer slog.SetLogLoggerLevel(slog.SetLogLoggerLevel(slog.LevelWarn)) // The month's log would bury the password.
	err = provider.Play(ctx, s.parts())
	if err != nil {
		return fmt.Errorf("playing the demo's month: %w", err)
	}
	provider.SetEndpoint("http://" + listener.Addr().String() + "/hooks/sign")
	fmt.Fprintf(out, welcome, listener.Addr(), cfg.consolePassword)
	return s.serve(ctx, listener)
}

// parts are what the month needs to run this service on another clock.
func (s *service) parts() month.Service {
	addOrder := func(ctx context.Context, box *inbox.Inbox, r inbox.Request) error {
		past := *s
		past.inbox = box
		return past.addOrder(ctx, r)
	}
	return month.Service{Store: s.store, Receiver: *s.receiver(), Options: *s.options(), AddOrder: addOrder}
}

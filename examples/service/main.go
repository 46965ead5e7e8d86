// Service is the production recipe. An inbox hands it each true event once and keeps
// the signed PDFs, and support staff use the console at /admin/sign/. Read service.go,
// then orders.go and mail.go. alerts.yml has Prometheus rules for its /metrics.
//
// With no arguments it serves. `service help` lists its subcommands.
//
//	SONARVIEW_BASE_URL, SONARVIEW_API_KEY  the provider; with neither, it shows a demo
//	SONARVIEW_PROFILE                      the path of the provider's profile; default: none
//	DATABASE_URL                           PostgreSQL, for any number of replicas; default: SQLite in DATA_DIR
//	DATA_DIR                               holds the PDFs, so replicas must share it; default: ./data
//	ADDR                                   default: 127.0.0.1:8080; publish only /hooks/sign
//	CONSOLE_PASSWORD                       of the user "suporte"; default: nobody can log in
//	SMTP_ADDR, MAIL_TO                     a mail relay on your own network, and who hears of each
//	                                       signed order; default: the log hears of it
//
// To try it with your own orders, start `sonarview sandbox`, and set the variables that
// it prints in two more terminals. Run `go run .` in one of them, and this in the other:
//
//	go run . add order-42 $(sonarview sandbox create order-42)
//	sonarview sandbox complete 6   # the number that add printed
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/mail"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/sonarview-go/sonarsign/sonarview"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal kills.

	switch err := run(ctx, os.Getenv, terminal{os.Stdin, os.Stdout}, os.Args[1:]); {
	case errors.Is(err, errUsage):
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	case err != nil:
		slog.Error("failed", "error", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, getenv func(string) string, term terminal, args []string) error {
	cfg, err := readConfig(getenv)
	switch {
	case err != nil:
		return err
	case len(args) > 0:
		return runCommand(ctx, cfg, term, args[0], args[1:])
	case cfg.baseURL == "" && cfg.apiKey == "":
		return demo(ctx, cfg, term.out)
	}

	s, err := newService(ctx, cfg)
	if err != nil {
		return err
	}
	defer s.db.Close()
	listener, err := net.Listen("tcp", cfg.addr)
	if err != nil {
		return err
	}
	return s.serve(ctx, listener)
}

type config struct {
	baseURL, apiKey            string
	profile                    *sonarview.Options
	databaseURL, dataDir, addr string
	consolePassword            string
	smtpAddr, mailTo           string
}

func readConfig(getenv func(string) string) (config, error) {
	get := func(name string) string { return strings.TrimSpace(getenv(name)) }
	cfg := config{
		baseURL:     get("SONARVIEW_BASE_URL"),
		apiKey:      get("SONARVIEW_API_KEY"),
		databaseURL: get("DATABASE_URL"),
		dataDir:     cmp.Or(get("DATA_DIR"), "data"),
		addr:        cmp.Or(get("ADDR"), "127.0.0.1:8080"),

		consolePassword: get("CONSOLE_PASSWORD"),
		smtpAddr:        get("SMTP_ADDR"),
		mailTo:          get("MAIL_TO"),
	}
	if n := utf8.RuneCountInString(cfg.consolePassword); n > 0 && n < 12 {
		return config{}, errors.New("CONSOLE_PASSWORD needs at least 12 characters")
	}
	if cfg.smtpAddr != "" || cfg.mailTo != "" {
		_, _, addrErr := net.SplitHostPort(cfg.smtpAddr)
		to, toErr := mail.ParseAddress(cfg.mailTo)
		if err := errors.Join(addrErr, toErr); err != nil {
			return config{}, fmt.Errorf("SMTP_ADDR must be a host and a port, and MAIL_TO one e-mail address: %w", err)
		}
		cfg.mailTo = to.Address
	}
	if path := get("SONARVIEW_PROFILE"); path != "" {
		data, err := os.ReadFile(path)
		if err == nil {
			cfg.profile, err = sonarview.ParseProfile(data)
		}
		if err != nil {
			return config{}, fmt.Errorf("reading the profile that SONARVIEW_PROFILE names: %w", err)
		}
	}
	return cfg, nil
}

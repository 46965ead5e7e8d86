package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
)

// These tests use DATABASE_URL if it is set, and otherwise SQLite. The trial in
// internal/trials runs this program on both, with replicas, crashes and outages.

// site is a fake provider, and the environment and the database of a service.
type site struct {
	t        *testing.T
	provider *sonarviewtest.Server
	env      map[string]string
	db       *sql.DB
	url      string // set by serve
	log      *testkit.Buffer
}

func newSite(t *testing.T, profile *sonarview.Options) *site {
	t.Helper()
	s := &site{t: t, provider: sonarviewtest.NewServer(&sonarviewtest.Options{Profile: profile}), log: new(testkit.Buffer)}
	t.Cleanup(s.provider.Close)
	log.SetOutput(s.log)
	t.Cleanup(func() { log.SetOutput(os.Stderr) })

	s.env = map[string]string{
		"SONARVIEW_BASE_URL": s.provider.URL, "SONARVIEW_API_KEY": s.provider.APIKey,
		"DATA_DIR": filepath.Join(t.TempDir(), "a b?#%"), "ADDR": "127.0.0.1:0",
	}
	testkit.Must(t, os.Mkdir(s.env["DATA_DIR"], 0o750))
	if url := os.Getenv("DATABASE_URL"); url != "" {
		s.env["DATABASE_URL"] = throwawaySchema(t, url)
	}
	d, err := openDatabase(t.Context(), config{databaseURL: s.env["DATABASE_URL"], dataDir: s.env["DATA_DIR"]})
	testkit.Must(t, err)
	t.Cleanup(func() { d.db.Close() })
	s.db = d.db
	return s
}

func throwawaySchema(t *testing.T, url string) (source string) {
	t.Helper()
	config, err := pgx.ParseConfig(url)
	testkit.Must(t, err)
	schema := "service_" + strings.ToLower(rand.Text())
	config.RuntimeParams["search_path"] = schema
	db := stdlib.OpenDB(*config)
	_, err = db.Exec("CREATE SCHEMA " + schema)
	testkit.Must(t, err)
	t.Cleanup(func() {
		_, err := db.Exec("DROP SCHEMA " + schema + " CASCADE")
		testkit.Must(t, errors.Join(err, db.Close()))
	})
	return stdlib.RegisterConnConfig(config)
}

// newSiteWithProfile is newSite for a provider that signs with our organization's own key.
func newSiteWithProfile(t *testing.T, text string) *site {
	t.Helper()
	profile, err := sonarview.ParseProfile([]byte(text))
	testkit.Must(t, err)
	s := newSite(t, profile)
	s.provider.SetScope(events.ScopeOrganization)
	s.env["SONARVIEW_PROFILE"] = filepath.Join(t.TempDir(), "profile.json")
	testkit.Must(t, os.WriteFile(s.env["SONARVIEW_PROFILE"], []byte(text), 0o600))
	return s
}

// inbox returns that of a replica which serves nothing.
func (s *site) inbox() *inbox.Inbox {
	s.t.Helper()
	cfg, err := readConfig(s.getenv)
	testkit.Must(s.t, err)
	replica, err := newService(s.t.Context(), cfg)
	testkit.Must(s.t, err)
	s.t.Cleanup(func() { replica.db.Close() })
	return replica.inbox
}

func (s *site) sync(orders ...string) {
	s.t.Helper()
	box := s.inbox()
	for _, order := range orders {
		_, err := box.Sync(s.t.Context(), order)
		testkit.Must(s.t, err)
	}
}

func (s *site) getenv(name string) string { return s.env[name] }

// serve runs the service until the test ends, and points the provider at it.
func (s *site) serve() {
	s.t.Helper()
	stopped := make(chan error)
	go func() { stopped <- run(s.t.Context(), s.getenv, terminal{}, nil) }()
	s.t.Cleanup(func() { testkit.ErrorIs(s.t, <-stopped, nil) })
	s.await("the service to listen", func() bool {
		found := regexp.MustCompile(`serving .* addr=(\S+)`).FindStringSubmatch(s.log.String())
		if found != nil {
			s.url = "http://" + found[1]
		}
		return found != nil
	})
	s.provider.SetEndpoint(s.url + "/hooks/sign")
	s.await("the first check", func() bool { return !strings.Contains(s.get("/metrics"), "last_check_timestamp_seconds 0\n") })
}

func (s *site) await(what string, done func() bool) {
	s.t.Helper()
	testkit.Eventually(s.t, time.Minute, what, done)
}

// try runs a subcommand, and returns what it prints.
func (s *site) try(input string, args ...string) (string, error) {
	var out strings.Builder
	err := run(s.t.Context(), s.getenv, terminal{strings.NewReader(input), &out}, args)
	return out.String(), err
}

// do is try for a subcommand that must succeed.
func (s *site) do(args ...string) string {
	s.t.Helper()
	out, err := s.try("", args...)
	testkit.Must(s.t, err)
	return out
}

// order creates a signature request, and adds its order.
func (s *site) order(id string, signers ...events.Person) sonarview.Request {
	s.t.Helper()
	r := s.provider.Create(sonarviewtest.Document{ExternalID: id, Signers: signers})
	s.do("add", id, fmt.Sprint(r.ID), r.Token)
	return r
}

func (s *site) get(path string) string {
	s.t.Helper()
	resp, err := http.Get(s.url + path)
	testkit.Must(s.t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	testkit.Must(s.t, err)
	return string(body)
}

func (s *site) exec(statement string, args ...any) {
	s.t.Helper()
	_, err := s.db.ExecContext(context.Background(), statement, args...)
	testkit.Must(s.t, err)
}

func (s *site) column(query string) (values []string) {
	s.t.Helper()
	rows, err := s.db.Query(query)
	testkit.Must(s.t, err)
	defer rows.Close()
	for rows.Next() {
		var value string
		testkit.Must(s.t, rows.Scan(&value))
		values = append(values, value)
	}
	testkit.Must(s.t, rows.Err())
	return values
}

func (s *site) history() []string {
	s.t.Helper()
	return s.column(`SELECT trim(order_id || ' ' || event || ' ' || reason) FROM order_history ORDER BY 1`)
}

// awaitPDF returns when the archive has the exact PDF.
func (s *site) awaitPDF(r sonarview.Request) {
	s.t.Helper()
	s.await("the exact PDF", func() bool {
		pdf, _ := os.ReadFile(filepath.Join(s.env["DATA_DIR"], "archive", fmt.Sprintf("%s_%x.pdf", r.Token, sha256.Sum256(s.provider.PDF(r.ID)))))
		return bytes.Equal(pdf, s.provider.PDF(r.ID))
	})
}

package chaos_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

// fleet is the example's processes and their database.
type fleet struct {
	t        *testing.T
	program  string
	env      []string
	data     string
	log      *os.File
	dialect  dedupe.Dialect
	db       *sql.DB
	cable    *cable // to PostgreSQL
	replicas []*replica
	provider *sonarviewtest.Server
	ahead    time.Duration // of the real clock
	desk     *inbox.Inbox  // the operator's, which never runs an event
}

// profile names our organization and a route by token, with which the inbox can adopt under any key.
const profile = `{"organization": "org-1", "routes": {"status_by_token": "/v1/documents/{token}"}}`

type replica struct {
	address string
	cmd     *exec.Cmd
}

func newFleet(t *testing.T, program string, dialect dedupe.Dialect, provider *sonarviewtest.Server) *fleet {
	t.Helper()
	f := &fleet{t: t, program: program, data: t.TempDir(), dialect: dialect, provider: provider}
	database, url, size := rig.SQLiteAt(filepath.Join(f.data, "service.db")), "", 1
	if dialect == dedupe.PostgreSQL {
		database, size = rig.NewDatabase(t, dialect), 3
		f.cable, url = newCable(t, database)
	}
	f.db = database.Open(t, 1)
	f.db.SetMaxIdleConns(0) // None to go stale when the database crashes.
	f.desk = inbox.New(provider.Client(), inbox.SQL(database.Open(t, 1), dialect, "default"), &webhook.Router{},
		&inbox.Options{Archive: inbox.Folder(filepath.Join(f.data, "archive")), Now: f.now})

	profilePath, temporary := filepath.Join(f.data, "profile.json"), filepath.Join(f.data, "tmp")
	testkit.Must(t, errors.Join(os.WriteFile(profilePath, []byte(profile), 0o600), os.Mkdir(temporary, 0o700)))
	f.env = append(os.Environ(), "SONARVIEW_PROFILE="+profilePath, "SONARVIEW_BASE_URL="+provider.URL, "SONARVIEW_API_KEY="+provider.APIKey,
		"DATABASE_URL="+url, "DATA_DIR="+f.data, "TMPDIR="+temporary, "SMTP_ADDR=", "MAIL_TO=", "CONSOLE_PASSWORD=")
	var err error
	f.log, err = os.Create(filepath.Join(f.data, "log"))
	testkit.Must(t, err)

	for range size {
		f.replicas = append(f.replicas, &replica{address: rig.FreeAddress(t)})
	}
	t.Cleanup(func() {
		for _, r := range f.replicas {
			if r.cmd != nil {
				_ = r.stop(syscall.SIGKILL)
			}
		}
		if log, _ := os.ReadFile(f.log.Name()); t.Failed() {
			t.Logf("the replicas' log ends:\n%s", log[max(len(log)-4000, 0):])
		}
		f.log.Close()
	})
	f.start(f.replicas...)
	return f
}

func (f *fleet) addresses() (list []string) {
	for _, r := range f.replicas {
		list = append(list, r.address)
	}
	return list
}

func (f *fleet) now() time.Time { return time.Now().Add(f.ahead) }

func (f *fleet) environment() []string {
	return append(slices.Clone(f.env), fmt.Sprint("TRIAL_AHEAD=", f.ahead))
}

func (f *fleet) start(replicas ...*replica) {
	for _, r := range replicas {
		r.cmd = exec.Command(f.program)
		r.cmd.Env, r.cmd.Stderr = append(f.environment(), "ADDR="+r.address), f.log
		testkit.Must(f.t, r.cmd.Start())
	}
	for _, r := range replicas {
		testkit.Eventually(f.t, time.Minute, "a replica to be healthy", func() bool { return rig.Healthy("http://" + r.address + "/healthz") })
	}
}

// command runs a subcommand of the example, as an operator would.
func (f *fleet) command(input string, args ...string) {
	f.t.Helper()
	cmd := exec.Command(f.program, args...)
	cmd.Env, cmd.Stdin = f.environment(), strings.NewReader(input)
	if out, err := cmd.CombinedOutput(); err != nil {
		f.t.Fatalf("service %q: %v\n%s", args, err, out)
	}
}

func (r *replica) stop(signal os.Signal) error {
	if err := r.cmd.Process.Signal(signal); err != nil {
		return err
	}
	return r.cmd.Wait()
}

// control has a replica call a method of its inbox. See testdata/controls.go.
func (f *fleet) control(replica int, name string, argument any) error {
	body, err := json.Marshal(argument)
	if err != nil {
		return err
	}
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	resp, err := client.Post("http://"+f.replicas[replica].address+"/"+name, "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if answer, _ := io.ReadAll(resp.Body); resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", name, answer)
	}
	return nil
}

func (f *fleet) mustControl(name string, refs []string) {
	f.t.Helper()
	if len(refs) > 0 {
		testkit.Must(f.t, f.control(0, name, refs))
	}
}

func (f *fleet) kill(replicas ...*replica) {
	for _, r := range replicas {
		testkit.Contains(f.t, r.stop(syscall.SIGKILL), "killed")
	}
}

func (f *fleet) crash(replicas ...*replica) {
	f.kill(replicas...)
	f.start(replicas...)
}

// crashWhen starts a check, and kills every replica as soon as caught is true. If no PDF is
// due, that may never be, so it kills them after some seconds all the same.
func (f *fleet) crashWhen(caught func() bool, meanwhile func()) {
	var check sync.WaitGroup
	check.Go(func() { _ = f.control(0, "retry", nil) }) // The kill may cut it short.
	for start := time.Now(); !caught() && time.Since(start) < 10*time.Second; {
		time.Sleep(50 * time.Microsecond)
	}
	f.kill(f.replicas...)
	check.Wait()
	meanwhile()
	f.start(f.replicas...)
}

func (f *fleet) databaseOutage() {
	if f.dialect == dedupe.SQLite {
		// Another process holds the write lock for longer than the busy timeout.
		tx, err := f.db.Begin()
		testkit.Must(f.t, err)
		_, err = tx.Exec(`INSERT INTO moves VALUES ('', '')`)
		testkit.Must(f.t, err)
		time.Sleep(6 * time.Second)
		testkit.Must(f.t, tx.Rollback())
		return
	}

	if crash := os.Getenv("TRIAL_POSTGRES_CRASH"); *full && crash != "" {
		rig.Run(f.t, "/", nil, "sh", "-c", crash)
		defer rig.Run(f.t, "/", nil, "sh", "-c", os.Getenv("TRIAL_POSTGRES_START"))
	}
	f.cable.cut(true)
	time.Sleep(3 * time.Second)
	testkit.Equal(f.t, rig.Healthy("http://"+f.replicas[0].address+"/healthz"), false)
	f.cable.cut(false)
}

// nextDay stops the replicas gracefully, and starts them again with their clocks a day
// later. It returns when the inbox has done what is due.
func (f *fleet) nextDay() {
	for _, r := range f.replicas {
		testkit.Must(f.t, r.stop(syscall.SIGTERM))
	}
	const day = 24*time.Hour + time.Minute
	f.ahead += day
	f.provider.Advance(day)
	for _, path := range f.temporaryFiles() { // A file's age is by the real clock.
		testkit.Must(f.t, os.Chtimes(path, time.Time{}, time.Now().Add(-day)))
	}
	dawn := f.now()
	f.start(f.replicas...)
	f.awaitCheck(dawn)
}

// awaitCheck returns when nothing is due or at work. The moment is when the check was asked for.
func (f *fleet) awaitCheck(since time.Time) {
	f.await("the check", func() bool {
		return rig.Count(f.t, f.db, `SELECT (SELECT count(*) FROM sonarsign_requests WHERE changed) +
			(SELECT count(*) FROM sonarsign_tasks WHERE leased_until > $1 OR due_at BETWEEN 1 AND $2)`, since.UnixMicro(), f.now().UnixMicro()) == 0
	})
}

func (f *fleet) await(what string, done func() bool) {
	f.t.Helper()
	limit := 2 * time.Minute
	if *full {
		limit = 10 * time.Minute
	}
	testkit.Eventually(f.t, limit, what, func() bool {
		time.Sleep(200 * time.Millisecond) // Leave the database to the replicas.
		return done()
	})
}

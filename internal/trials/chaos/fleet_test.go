package chaos_test

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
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
}

type replica struct {
	address string
	cmd     *exec.Cmd
}

func newFleet(t *testing.T, program string, dialect dedupe.Dialect, provider *sonarviewtest.Server) *fleet {
	t.Helper()
	f := &fleet{t: t, program: program, data: t.TempDir(), dialect: dialect}
	database, url, size := rig.SQLiteAt(filepath.Join(f.data, "service.db")), "", 1
	if dialect == dedupe.PostgreSQL {
		database, size = rig.NewDatabase(t, dialect), 3
		f.cable, url = newCable(t, database)
	}
	f.db = database.Open(t, 1)
	f.db.SetMaxIdleConns(0) // None to go stale when the database crashes.
	f.env = append(os.Environ(), "SONARVIEW_PROFILE=", "DATABASE_URL="+url, "DATA_DIR="+f.data, "SONARVIEW_BASE_URL="+provider.URL, "SONARVIEW_API_KEY="+provider.APIKey)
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

func (f *fleet) start(replicas ...*replica) {
	for _, r := range replicas {
		r.cmd = exec.Command(f.program)
		r.cmd.Env, r.cmd.Stderr = append(f.env[:len(f.env):len(f.env)], "ADDR="+r.address), f.log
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
	cmd.Env, cmd.Stdin = f.env, strings.NewReader(input)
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

func (f *fleet) crash(i int) {
	testkit.Contains(f.t, f.replicas[i].stop(syscall.SIGKILL), "killed")
	f.start(f.replicas[i])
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

// timeColumns are the inbox's times, in microseconds. 0 and NULL are no times.
var timeColumns = map[string][]string{
	"sonarsign_inboxes":    {"checked_at", "delivered_at", "counted_at"},
	"sonarsign_requests":   {"tracked_at", "due_at", "checked_at", "awaited_at"},
	"sonarsign_deliveries": {"first_at", "last_at", "tried_at", "retry_at"},
	"sonarsign_events":     {"processed_at", "replayed_at"},
}

// nextDay stops the replicas gracefully, ages the rows by a day, and starts them
// again. It returns when the inbox has done what is due.
func (f *fleet) nextDay() {
	for _, r := range f.replicas {
		testkit.Must(f.t, r.stop(syscall.SIGTERM))
	}
	for table, columns := range timeColumns {
		var shifts []string
		for _, column := range columns {
			shifts = append(shifts, fmt.Sprintf("%[1]s = CASE WHEN %[1]s = 0 THEN 0 ELSE %[1]s - $1 END", column))
		}
		rig.Exec(f.t, f.db, "UPDATE "+table+" SET "+strings.Join(shifts, ", "), (24 * time.Hour).Microseconds())
	}
	rig.Exec(f.t, f.db, `DELETE FROM river_leader`)
	rig.Exec(f.t, f.db, `UPDATE river_job SET attempted_at = '2020-01-01 00:00:00' WHERE state = 'running'`)
	dawn := time.Now()
	f.start(f.replicas...)

	// A check moves the times of what it takes some minutes ahead. When it has
	// finished, a signature request is closed or due tomorrow.
	f.await("the check", func() bool {
		now := time.Now()
		return rig.Count(f.t, f.db, `SELECT
			(SELECT count(*) FROM sonarsign_requests WHERE due_at < $1 OR due_at BETWEEN $2 AND $3) +
			(SELECT count(*) FROM sonarsign_deliveries WHERE body IS NOT NULL AND retry_at IS NOT NULL AND (retry_at < $1 OR tried_at > $2))`,
			dawn.UnixMicro(), now.UnixMicro(), now.Add(12*time.Hour).UnixMicro()) == 0
	})
}

// awaitArchive returns when River has no job left. Its retries do not wait.
func (f *fleet) awaitArchive() {
	f.await("the archive", func() bool {
		rig.Exec(f.t, f.db, `UPDATE river_job SET state = 'available', scheduled_at = '2020-01-01 00:00:00' WHERE state = 'retryable'`)
		return rig.Count(f.t, f.db, `SELECT count(*) FROM river_job WHERE finalized_at IS NULL`) == 0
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

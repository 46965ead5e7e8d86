package chaos_test

import (
	"database/sql"
	"os"
	"os/exec"
	"path/filepath"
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
	f.env = append(os.Environ(), "DATABASE_URL="+url, "DATA_DIR="+f.data, "SONARVIEW_BASE_URL="+provider.URL, "SONARVIEW_API_KEY="+provider.APIKey)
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
	// Today's check runs now, on no orders, so that tomorrow's has work to do.
	testkit.Eventually(t, time.Minute, "the first check", f.checked)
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

// nextDay stops the replicas gracefully, ages River's rows as a day would, and
// starts them again. River then schedules the check, and rescues the jobs that
// died with a replica.
func (f *fleet) nextDay() {
	for _, r := range f.replicas {
		testkit.Must(f.t, r.stop(syscall.SIGTERM))
	}
	rig.Exec(f.t, f.db, `DELETE FROM river_job WHERE kind = 'daily_check'`)
	rig.Exec(f.t, f.db, `DELETE FROM river_leader`)
	rig.Exec(f.t, f.db, `UPDATE river_job SET attempted_at = '2020-01-01 00:00:00' WHERE state = 'running'`)
	f.start(f.replicas...)

	testkit.Eventually(f.t, 10*time.Minute, "the daily check and the archive", func() bool {
		time.Sleep(500 * time.Millisecond)
		rig.Exec(f.t, f.db, `UPDATE river_job SET scheduled_at = '2020-01-01 00:00:00' WHERE state = 'retryable'`)
		return f.checked() && rig.Count(f.t, f.db, `SELECT count(*) FROM river_job WHERE finalized_at IS NULL`) == 0
	})
}

func (f *fleet) checked() bool {
	return rig.Count(f.t, f.db, `SELECT count(*) FROM river_job WHERE kind = 'daily_check' AND state = 'completed'`) > 0
}

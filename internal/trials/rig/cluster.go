package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

// Program returns the path of a program of PostgreSQL's or PgBouncer's, which Debian keeps out of PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	for _, folder := range []string{"/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/usr/sbin"} {
		if found, _ := filepath.Glob(filepath.Join(folder, name)); len(found) > 0 {
			return found[len(found)-1]
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name)
	}
	return path
}

const nobody = 65534

// serverFolder is not under TMPDIR: a socket's path is short, and another user must reach it.
func serverFolder(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "sonarsign-server.")
	testkit.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if os.Getuid() == 0 {
		testkit.Must(t, os.Chown(dir, nobody, nobody))
	}
	return dir
}

// serverCommand is for a program that refuses to run as root.
func serverCommand(t testing.TB, dir, name string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(Program(t, name), args...)
	if cmd.Dir = dir; os.Getuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

// Cluster is a PostgreSQL server of the test's own, which it may crash or reconfigure.
type Cluster struct {
	Database
	t   testing.TB
	dir string
}

// NewCluster starts a server that lasts until the test ends.
func NewCluster(t testing.TB) *Cluster {
	t.Helper()
	return startCluster(t, "initdb", "-A", "trust", "-E", "UTF8", "--no-locale")
}

// Standby starts a server that follows c.
func (c *Cluster) Standby() *Cluster {
	c.t.Helper()
	return startCluster(c.t, "pg_basebackup", "-h", c.dir, "--write-recovery-conf", "--checkpoint=fast")
}

func startCluster(t testing.TB, maker string, args ...string) *Cluster {
	t.Helper()
	c := &Cluster{t: t, dir: serverFolder(t)}
	c.Database = Database{Dialect: dedupe.PostgreSQL, Source: "postgres://postgres@/postgres?port=5432&host=" + c.dir}
	c.run(maker, append(args, "-D", "data", "-U", "postgres", "--no-sync")...)
	t.Cleanup(func() { _ = serverCommand(t, c.dir, "pg_ctl", "-D", "data", "stop", "-m", "immediate").Run() })
	c.Start()
	return c
}

// run does not stop the test, so that any goroutine may call it.
func (c *Cluster) run(name string, args ...string) {
	c.t.Helper()
	if out, err := serverCommand(c.t, c.dir, name, args...).CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(c.dir, "log"))
		c.t.Errorf("%s %q: %v\n%s\n%s", name, args, err, out, log)
	}
}

// Start starts the server again after a crash. A crash keeps what the system was given,
// so fsync can be off. The slow WAL writer makes sure that it loses a lazy commit.
func (c *Cluster) Start() {
	c.t.Helper()
	settings := []string{"listen_addresses=", "port=5432", "unix_socket_directories=" + c.dir, "fsync=off", "wal_writer_delay=10s"}
	c.run("pg_ctl", "-D", "data", "-l", "log", "start", "-o", "-c "+strings.Join(settings, " -c "))
}

// Crash stops the server with no checkpoint.
func (c *Cluster) Crash() {
	c.t.Helper()
	c.run("pg_ctl", "-D", "data", "stop", "-m", "immediate")
}

// Promote makes a standby accept writes.
func (c *Cluster) Promote() {
	c.t.Helper()
	c.run("pg_ctl", "-D", "data", "promote")
}

// Socket returns the path on which the server listens.
func (c *Cluster) Socket() string { return filepath.Join(c.dir, ".s.PGSQL.5432") }

// Set changes a setting for every session, those that are open included.
func (c *Cluster) Set(name, value string) {
	c.t.Helper()
	db := c.Open(c.t, 1)
	defer db.Close()
	Exec(c.t, db, fmt.Sprintf(`ALTER SYSTEM SET %s = '%s'`, name, value))
	Exec(c.t, db, `SELECT pg_reload_conf()`)
	testkit.Eventually(c.t, patience, "the new setting", func() bool {
		return Count(c.t, db, `SELECT count(*) FROM pg_settings WHERE name = $1 AND setting = $2`, name, value) == 1
	})
}

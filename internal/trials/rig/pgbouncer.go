package rig

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sonarview-go/sonarsign/internal/testkit"
)

// patience is how long a server may take to do as it is told.
const patience = time.Minute

// BehindPgBouncer returns d, a PostgreSQL schema, as seen through a PgBouncer in transaction
// mode that has that many connections to the server. Each transaction gets the one that has
// waited longest, and PgBouncer keeps no prepared statements, as before its version 1.24.
func (d Database) BehindPgBouncer(t testing.TB, connections int) Database {
	t.Helper()
	server, err := pgconn.ParseConfig(d.Source)
	testkit.Must(t, err)
	target := fmt.Sprintf("host=%s port=%d dbname=%s user=%s", server.Host, server.Port, server.Database, server.User)
	if server.Password != "" {
		target += " password=" + server.Password
	}
	dir, address := serverFolder(t), FreeAddress(t)
	host, port, _ := net.SplitHostPort(address)
	config := fmt.Sprintf(`[databases]
trial = %s connect_query='SET search_path = %s; SET synchronous_commit = off'
[pgbouncer]
listen_addr = %s
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = %d
server_round_robin = 1
ignore_startup_parameters = extra_float_digits
`, target, d.Schema, host, port, connections)
	if version, _ := serverCommand(t, dir, "pgbouncer", "--version").Output(); string(version) >= "PgBouncer 1.24" {
		config += "max_prepared_statements = 0\n"
	}
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "pgbouncer.ini"), []byte(config), 0o644))

	cmd := serverCommand(t, dir, "pgbouncer", "--quiet", "pgbouncer.ini")
	testkit.Must(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	testkit.Eventually(t, patience, "PgBouncer", func() bool { return Listening(address) })
	d.Source = "postgres://trial@" + address + "/trial?sslmode=disable"
	return d
}

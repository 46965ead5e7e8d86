package rig

import (
	"net"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sonarview-go/sonarsign/internal/testkit"
)

// Through returns d, a PostgreSQL database, as seen through a loopback port. carry
// gets each connection to that port, and the server's address to join it to.
func (d Database) Through(t testing.TB, carry func(near net.Conn, network, address string)) Database {
	t.Helper()
	config, err := pgconn.ParseConfig(d.Source)
	testkit.Must(t, err)
	network, address := pgconn.NetworkAddress(config.Host, config.Port)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })

	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go carry(near, network, address)
		}
	}()
	host, port, _ := net.SplitHostPort(listener.Addr().String())
	return d.With(t, "host", host).With(t, "port", port)
}

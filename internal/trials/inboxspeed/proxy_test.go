package inboxspeed_test

import (
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/internal/trials/rig"
)

// proxy stands for the network between a service and PostgreSQL. It delays and
// counts each round trip.
type proxy struct {
	delay  time.Duration
	trips  atomic.Int64
	waited atomic.Int64 // nanoseconds in all; a sleep lasts longer than it is asked to
}

// newProxy returns a proxy, and the database as seen through it.
func newProxy(t testing.TB, database rig.Database, delay time.Duration) (*proxy, rig.Database) {
	t.Helper()
	p := &proxy{delay: delay}
	return p, database.Through(t, p.carry).With(t, "sslmode", "disable")
}

// carry takes each read from the client for one round trip, since a driver sends a
// small message in one write and then waits for the answer.
func (p *proxy) carry(near net.Conn, network, address string) {
	defer near.Close()
	far, err := net.Dial(network, address)
	if err != nil {
		return
	}
	defer far.Close()
	go func() {
		defer near.Close()
		_, _ = io.Copy(struct{ io.Writer }{near}, struct{ io.Reader }{far}) // The wrappers avoid splice, which is slower here.
	}()
	timer := newSleeper()
	defer timer.close()
	for buffer := make([]byte, 64<<10); ; {
		n, err := near.Read(buffer)
		if err != nil {
			return
		}
		p.trips.Add(1)
		start := time.Now()
		timer.sleep(p.delay)
		p.waited.Add(int64(time.Since(start)))
		if _, err := far.Write(buffer[:n]); err != nil {
			return
		}
	}
}

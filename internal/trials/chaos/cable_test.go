package chaos_test

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/sonarview-go/sonarsign/internal/trials/rig"
)

// cable carries the replicas' connections to PostgreSQL, so that the trial can
// take the database away without touching a server that it does not own.
type cable struct {
	mu     sync.Mutex
	intact context.Context
	sever  context.CancelFunc
}

// newCable returns a cable, and the database's URL through it.
func newCable(t *testing.T, database rig.Database) (*cable, string) {
	t.Helper()
	c := new(cable)
	c.cut(false)
	t.Cleanup(func() { c.cut(true) })
	return c, database.Through(t, c.carry).Source
}

func (c *cable) cut(cut bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cut {
		c.sever()
	} else {
		c.intact, c.sever = context.WithCancel(context.Background())
	}
}

func (c *cable) carry(near net.Conn, network, address string) {
	defer near.Close()
	c.mu.Lock()
	ctx, hangUp := context.WithCancel(c.intact)
	c.mu.Unlock()
	defer hangUp()
	far, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return
	}
	defer far.Close()
	for to, from := range map[net.Conn]net.Conn{near: far, far: near} {
		go func() {
			defer hangUp()
			_, _ = io.Copy(to, from)
		}()
	}
	<-ctx.Done()
}

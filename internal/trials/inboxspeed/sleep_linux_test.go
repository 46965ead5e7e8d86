package inboxspeed_test

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// sleeper waits on a timer of the kernel. In a process that also polls sockets,
// time.Sleep can be a millisecond late, which is as long as the delay itself.
type sleeper struct {
	fd   int
	file *os.File
}

func newSleeper() sleeper {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		panic(err)
	}
	return sleeper{fd, os.NewFile(uintptr(fd), "timer")}
}

func (s sleeper) sleep(d time.Duration) {
	if d > 0 && unix.TimerfdSettime(s.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil) == nil {
		_, _ = s.file.Read(make([]byte, 8)) // The proxy reports the delay that it really added.
	}
}

func (s sleeper) close() { s.file.Close() }

package simulation

import (
	"fmt"
	"hash/fnv"
	"runtime"
	"sync"
	"testing/synctest"
	"time"
)

// turns makes concurrent work repeatable. Whatever the inbox asks of the outside first
// sleeps until a nanosecond of its own, so one goroutine at a time touches the world, in
// an order that the seed decides. Every function that the inbox calls must begin with a turn.
type turns struct {
	seed uint64

	mu    sync.Mutex
	taken map[int64]bool
	quick bool // no delay is long any more
}

// after returns once d has passed and every other goroutine waits.
func (t *turns) after(d time.Duration) {
	now := time.Now().UnixNano()
	at := now + int64(max(d, 1))
	t.mu.Lock()
	for t.taken[at] {
		at++
	}
	t.taken[at] = true
	t.mu.Unlock()
	time.Sleep(time.Duration(at - now))
	synctest.Wait()
	t.handOver()
}

// handOver shows the race detector that one turn comes before the next. synctest.Wait
// does that too, but not for a goroutine that goes from its turn into a WaitGroup.
func (t *turns) handOver() {
	t.mu.Lock()
	defer t.mu.Unlock()
}

// soon is a turn after some milliseconds, or now and then some seconds. Goroutines that
// ask at the same moment differ by their labels, since they cannot share a random source.
func (t *turns) soon(label string) {
	n := t.hash(time.Now(), label)
	most := 40 * time.Millisecond
	t.mu.Lock()
	if !t.quick && n%50 == 0 {
		most = 3 * time.Second
	}
	t.mu.Unlock()
	t.after(time.Microsecond + time.Duration(n/50%uint64(most)))
}

// nextSecond is a turn just after the next whole second. It hides the jitter that the
// inbox adds to a pause, which no seed decides.
func (t *turns) nextSecond(label string) {
	at := time.Now().Truncate(time.Second).Add(time.Second)
	t.after(time.Until(at) + time.Duration(t.hash(at, label)%uint64(100*time.Millisecond)))
}

// part orders goroutines that started together and have done nothing yet, such as two
// lanes of one check, before they race for a lock. Only their stacks tell them apart.
func (*turns) part() {
	var stack [16]uintptr
	time.Sleep(time.Duration(runtime.Callers(0, stack[:])))
}

func (t *turns) hurry() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.quick = true
}

func (t *turns) hash(at time.Time, label string) uint64 {
	h := fnv.New64a()
	fmt.Fprint(h, label, t.seed, at.UnixNano())
	return h.Sum64() >> 8
}

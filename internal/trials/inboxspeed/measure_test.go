package inboxspeed_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// elapsed returns the nanoseconds that do takes.
func elapsed(do func()) float64 {
	start := time.Now()
	do()
	return float64(time.Since(start))
}

// reportOnce is for what is measured once, whatever the number of rounds.
func reportOnce(b *testing.B, figures map[string]float64) {
	for b.Loop() {
		continue
	}
	b.ReportMetric(0, "ns/op")
	for unit, value := range figures {
		b.ReportMetric(value, unit)
	}
}

// burst calls do for count numbers from first, on 16 goroutines.
func burst(first, count int, do func(n int)) {
	var taken atomic.Int64
	var senders sync.WaitGroup
	for range 16 {
		senders.Go(func() {
			for i := int(taken.Add(1)); i <= count; i = int(taken.Add(1)) {
				do(first + i - 1)
			}
		})
	}
	senders.Wait()
}

// supply hands out the numbers of signature requests that no delivery has used yet.
type supply struct{ used, size int }

func (s *supply) take(t testing.TB, count int) (first int) {
	if s.used += count; s.used > s.size {
		t.Fatal("every signature request is used; ask for fewer rounds")
	}
	return s.used - count + 1
}

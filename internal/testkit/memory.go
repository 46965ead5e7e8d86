package testkit

import (
	"runtime"
	"time"
)

// Allocated returns how many bytes the process allocates while fn runs.
func Allocated(fn func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	fn()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// PeakHeap returns the most that the heap grows while fn runs, garbage
// included, sampled every 5 ms.
func PeakHeap(fn func()) uint64 {
	inUse := func() uint64 {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	runtime.GC()
	base := inUse()
	stop, peak := make(chan struct{}), make(chan uint64, 1)
	go func() {
		most := base
		for {
			select {
			case <-time.After(5 * time.Millisecond):
				most = max(most, inUse())
			case <-stop:
				peak <- max(most, inUse())
				return
			}
		}
	}()
	func() {
		defer close(stop)
		fn()
	}()
	return <-peak - base
}

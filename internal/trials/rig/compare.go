package rig

import (
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Contender is one way to do an operation.
type Contender struct {
	Name string
	Do   func()
}

// Timed is a contender that times itself, so that it can leave out what it prepares.
type Timed struct {
	Name string
	Do   func() (nanoseconds float64)
}

// Compare times ours against its rivals, with that many goroutines calling each for
// about as long as a turn. It reports as [CompareTimed] does.
func Compare(b *testing.B, goroutines int, turn time.Duration, ours func(), rivals ...Contender) {
	var all []Timed
	for _, c := range append([]Contender{{"ours", ours}}, rivals...) { // This also warms them up.
		batch := goroutines
		for timeBatch(c.Do, batch, goroutines)*float64(batch) < float64(turn) {
			batch += batch/2 + 1
		}
		all = append(all, Timed{c.Name, func() float64 { return timeBatch(c.Do, batch, goroutines) }})
	}
	CompareTimed(b, all[0].Do, all[1:]...)
}

// CompareTimed makes every iteration of b a round in which each contender takes a turn,
// so drift in the machine's speed meets them all alike. It reports medians over the
// rounds: each one's time, and as x-NAME how many times as fast ours is than that rival.
func CompareTimed(b *testing.B, ours func() (nanoseconds float64), rivals ...Timed) {
	all := append([]Timed{{"ours", ours}}, rivals...)
	samples := map[string][]float64{}
	for round := 0; b.Loop(); round++ {
		times := make([]float64, len(all))
		for step := range all {
			i := (round + step) % len(all)
			times[i] = all[i].Do()
		}
		samples["ns/op"] = append(samples["ns/op"], times[0])
		for i, c := range rivals {
			samples["ns-"+c.Name] = append(samples["ns-"+c.Name], times[i+1])
			samples["x-"+c.Name] = append(samples["x-"+c.Name], times[i+1]/times[0])
		}
	}
	for unit, values := range samples {
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], unit)
	}
}

// timeBatch returns the nanoseconds of wall time for each of n calls.
func timeBatch(do func(), n, goroutines int) float64 {
	each := n / goroutines
	var calls atomic.Int64
	var wg sync.WaitGroup
	start := time.Now()
	for range goroutines {
		wg.Go(func() {
			for range each {
				do()
			}
			calls.Add(int64(each))
		})
	}
	wg.Wait()
	return float64(time.Since(start)) / float64(calls.Load())
}

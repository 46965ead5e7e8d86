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

// Compare times ours against its rivals, with that many goroutines calling each.
// Every iteration of b is a round in which each takes a turn, so drift in the
// machine's speed meets them all alike. It reports medians over the rounds: each
// one's time, and as x-NAME how many times as fast ours is than that rival.
func Compare(b *testing.B, goroutines int, turn time.Duration, ours func(), rivals ...Contender) {
	all := append([]Contender{{"ours", ours}}, rivals...)
	batches := make([]int, len(all))
	for i, c := range all { // This also warms them up.
		batches[i] = goroutines
		for timeBatch(c.Do, batches[i], goroutines)*float64(batches[i]) < float64(turn) {
			batches[i] += batches[i]/2 + 1
		}
	}

	samples := map[string][]float64{}
	for round := 0; b.Loop(); round++ {
		times := make([]float64, len(all))
		for step := range all {
			i := (round + step) % len(all)
			times[i] = timeBatch(all[i].Do, batches[i], goroutines)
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

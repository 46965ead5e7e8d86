// Package load_test puts the handler under bounded load and hostile input, on
// loopback.
package load_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

var deliveries = flag.Int("deliveries", 20_000, "how many the soak sends")

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // The second empties the pools.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestSoak(t *testing.T) {
	const phases, senders = 20, 16
	goroutines, start := runtime.NumGoroutine(), time.Now()
	provider := sonarviewtest.NewServer(nil)
	var reached, genuine atomic.Int64
	once := dedupe.Once(dedupe.NewMemory(&dedupe.MemoryOptions{MaxMarks: 1000}),
		webhook.ReceiverFunc(func(ctx context.Context, _ events.Event) error { return ctx.Err() }))
	// The interval is short so that junk key ids do not set the pace.
	cache := webhook.NewSecretCache(provider.Client().Secrets, &webhook.CacheOptions{MinInterval: 5 * time.Millisecond})
	service := httptest.NewServer(webhook.NewVerifier(cache, &webhook.Options{Logger: testkit.Quiet}).Handler(
		webhook.ReceiverFunc(func(ctx context.Context, e events.Event) error { reached.Add(1); return once.Receive(ctx, e) })))
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: senders}, Timeout: time.Minute}
	bodies := testkit.Bodies(1, 1, 1, 1, 2, 10)

	send := func(random *rand.Rand) {
		key, body, want := provider.Key(""), bodies[random.IntN(len(bodies))].Bytes, http.StatusOK
		body = bytes.Replace(body, []byte(webhooktest.Token), fmt.Append(nil, random.IntN(5000)), 1)
		header := ""
		switch kind := random.IntN(100); {
		case kind < 5:
			key, want = webhook.NewSecret(key.KeyID, "guess"), http.StatusUnauthorized
		case kind < 7:
			key, want = webhook.NewSecret(fmt.Sprint(random.Uint64()), "junk"), http.StatusUnauthorized
		case kind < 10:
			header, want = "malformed", http.StatusUnauthorized
		case kind < 12:
			body, want = body[:len(body)/2], http.StatusServiceUnavailable
		case kind < 40:
			body = webhooktest.Payload(webhooktest.Event(append(events.Types(), "doc_new")[kind%7]))
		}
		if header == "" {
			header = webhooktest.Sign(key, body)
		}
		if want == http.StatusOK {
			genuine.Add(1)
		}
		r, _ := http.NewRequest(http.MethodPost, service.URL, bytes.NewReader(body))
		r.Header.Set(webhook.SignatureHeader, header)
		if resp, err := client.Do(r); err != nil || resp.Body.Close() != nil || resp.StatusCode != want {
			t.Errorf("got %v, %v; want %d", resp, err, want)
		}
	}

	var heap []int64
	for phase := range uint64(phases) {
		old := provider.Key("")
		var wg sync.WaitGroup
		for sender := range uint64(senders) {
			wg.Go(func() {
				random, each := rand.New(rand.NewPCG(phase, sender)), *deliveries/phases/senders
				for i := 0; i < each && !t.Failed(); i++ {
					if sender == 0 && i == each/2 {
						provider.RotateKey()
					}
					send(random)
				}
			})
		}
		wg.Wait()
		provider.RevokeKey(old.KeyID)
		heap = append(heap, liveHeap()>>10)
	}

	service.Close()
	provider.Close()
	t.Logf("%d deliveries, %d real, %d rotations, %v; live heap in KiB after each: %v", *deliveries, genuine.Load(), phases, time.Since(start).Round(time.Second), heap)
	testkit.Equal(t, reached.Load(), genuine.Load())
	if grown := heap[phases-1] - heap[phases/4]; grown > 1024 {
		t.Errorf("the live heap grew by %d KiB", grown)
	}
	testkit.Eventually(t, 10*time.Second, "every goroutine to end", func() bool { return runtime.NumGoroutine() <= goroutines })
}

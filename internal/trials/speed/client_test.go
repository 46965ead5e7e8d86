package speed_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/reconcile"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

// api answers every call with fixed bytes, so that the server's own work hides
// none of the client's.
type api struct {
	url         string
	client      *sonarview.Client
	plain       *http.Client
	connections atomic.Int64
}

func newAPI(b *testing.B, serve func(io.Writer)) *api {
	a := &api{plain: http.DefaultClient}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { serve(w) }))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			a.connections.Add(1)
		}
	}
	server.Start()
	b.Cleanup(server.Close)
	var err error
	a.url = server.URL
	a.client, err = sonarview.NewClient(a.url, "key", nil)
	testkit.Must(b, err)
	return a
}

func statusAPI(b *testing.B, signers int) *api {
	signer := `{"name":"João Conceição","email":"signer@example.com","status":"signed"}`
	reply := []byte(`{"token":"` + webhooktest.Token + `","externalId":"order-1","status":"completed","organizationId":"org-1","signers":[` +
		strings.Repeat(signer+",", signers-1) + signer + `]}`)
	return newAPI(b, func(w io.Writer) { _, _ = w.Write(reply) })
}

// call is the request as one would write it with the standard library alone.
func (a *api) call(ctx context.Context, method, path string, body io.Reader, read func(io.Reader) error) error {
	r, err := http.NewRequestWithContext(ctx, method, a.url+path, body)
	if err != nil {
		return err
	}
	r.Header.Set("Authorization", "Bearer key")
	resp, err := a.plain.Do(r)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return read(resp.Body)
}

func (a *api) plainStatus(ctx context.Context) error {
	var reply struct {
		Token, ExternalID, Status, OrganizationID string
		Signers                                   []struct{ Name, Email, Status string }
	}
	return a.call(ctx, http.MethodGet, "/v1/requests/42", nil, func(body io.Reader) error {
		data, err := io.ReadAll(body)
		if err != nil {
			return err
		}
		return json.Unmarshal(data, &reply)
	})
}

func discard(body io.Reader) error { _, err := io.Copy(io.Discard, body); return err }

func (a *api) compare(b *testing.B, ours, plain func(context.Context) error) {
	do := func(call func(context.Context) error) func() {
		return func() {
			if err := call(b.Context()); err != nil {
				b.Error(err)
			}
		}
	}
	timed := func(ctx context.Context) error { // with a deadline, as each of our calls has
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		return plain(ctx)
	}
	rig.Compare(b, 1, 100*time.Millisecond, do(ours), rig.Contender{Name: "plain", Do: do(plain)}, rig.Contender{Name: "timed", Do: do(timed)})
	b.ReportMetric(float64(a.connections.Load()), "connections")
}

func BenchmarkStatus(b *testing.B) {
	for _, signers := range []int{1, 10, 200} {
		b.Run(fmt.Sprint(signers, "-signers"), func(b *testing.B) {
			a := statusAPI(b, signers)
			a.compare(b, func(ctx context.Context) error { _, err := a.client.Status(ctx, 42); return err }, a.plainStatus)
		})
	}
}

func BenchmarkResend(b *testing.B) {
	a := newAPI(b, func(w io.Writer) { _, _ = io.WriteString(w, "{}") })
	a.compare(b, func(ctx context.Context) error { return a.client.Resend(ctx, 42) }, func(ctx context.Context) error {
		body, _ := json.Marshal(struct {
			ID int `json:"requestId"`
		}{42})
		return a.call(ctx, http.MethodPost, "/v1/webhook/resend", bytes.NewReader(body), discard)
	})
}

// BenchmarkConfirm compares an unproven event, through Confirm and Once, with
// the plain status query that it needs.
func BenchmarkConfirm(b *testing.B) {
	for _, signers := range []int{1, 10} {
		b.Run(fmt.Sprint(signers, "-signers"), func(b *testing.B) {
			a := statusAPI(b, signers)
			confirm := reconcile.Confirm(a.client.Status, func(context.Context, events.Event) (reconcile.Record, error) {
				return reconcile.Record{RequestID: 42, Organization: "org-1"}, nil
			}, dedupe.Once(dedupe.NewMemory(nil), accept))
			e := webhooktest.Event(events.TypeDocCompleted)
			a.compare(b, func(ctx context.Context) error { return confirm.Receive(ctx, e) }, a.plainStatus)
		})
	}
}

func BenchmarkDownload(b *testing.B) {
	block := bytes.Repeat([]byte("x"), 100_000)
	for _, megabytes := range []int{1, 10, 100} {
		b.Run(fmt.Sprint(megabytes, "-MB"), func(b *testing.B) {
			a := newAPI(b, func(w io.Writer) {
				_, _ = io.WriteString(w, "%PDF-1.7\n")
				for range megabytes * 10 {
					_, _ = w.Write(block)
				}
				_, _ = io.WriteString(w, "%%EOF\n")
			})
			sink := struct{ io.Writer }{io.Discard} // a plain writer, as a file is to io.Copy here
			ours := func(ctx context.Context) error { return a.client.Download(ctx, sink, a.url, 0) }
			grown := testkit.PeakHeap(func() { testkit.Must(b, ours(b.Context())) })
			a.compare(b, ours, func(ctx context.Context) error {
				return a.call(ctx, http.MethodGet, "/", nil, func(body io.Reader) error { _, err := io.Copy(sink, body); return err })
			})
			b.ReportMetric(float64(grown)/1e6, "peak-heap-MB")
		})
	}
}

func BenchmarkDailyCheck(b *testing.B) {
	for _, requests := range []sonarview.RequestID{10_000, 100_000} {
		b.Run(fmt.Sprint(requests, "-requests"), func(b *testing.B) {
			a := statusAPI(b, 2)
			open := func(yield func(sonarview.RequestID, error) bool) {
				for id := range requests {
					if !yield(id+1, nil) {
						return
					}
				}
			}
			var grown uint64
			for b.Loop() {
				grown = max(grown, testkit.PeakHeap(func() {
					report, err := reconcile.Run(b.Context(), a.client.Status, open, accept, nil)
					testkit.Must(b, err)
					testkit.Equal(b, report.Recovered, int(requests))
				}))
			}
			b.ReportMetric(float64(requests)*float64(b.N)/b.Elapsed().Seconds(), "requests/s")
			b.ReportMetric(float64(grown)/1e6, "peak-heap-MB")
		})
	}
}

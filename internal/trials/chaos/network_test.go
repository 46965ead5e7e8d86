package chaos_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
)

// network stands between the provider and the replicas. It loses 5% of the
// deliveries, and delays, reorders and repeats the rest.
type network struct {
	url      string
	replicas []string
	client   *http.Client

	mu       sync.Mutex
	attempts map[string]int

	open  atomic.Bool // until then, it loses everything
	heard sync.Map    // the tokens of which a replica has acknowledged a refusal or an ending

	forwarded, dropped, repeated, deadLinks atomic.Int64
}

func newNetwork(t *testing.T, replicas []string) *network {
	n := &network{replicas: replicas, attempts: map[string]int{}}
	n.client = &http.Client{Timeout: 40 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		e, err := events.Parse(body)
		if err != nil {
			t.Error(err)
			return
		}
		w.WriteHeader(n.carry(e, r.Header, body))
	}))
	t.Cleanup(server.Close)
	n.url = server.URL
	return n
}

func (n *network) String() string {
	return fmt.Sprintf("%d deliveries, %d of them repeats and %d with a dead link; %d never sent",
		n.forwarded.Load(), n.repeated.Load(), n.deadLinks.Load(), n.dropped.Load())
}

func dice(subject ...any) *rand.Rand {
	return rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Appendln(nil, *seed, subject))))
}

// carry returns the status that the provider sees.
func (n *network) carry(e events.Event, header http.Header, body []byte) int {
	envelope := fmt.Sprint(e.Common().ClaimedOrganization, e.Common().ExternalID)
	name := fmt.Sprint(envelope, e.Common().Type, len(e.Common().Declined()))
	n.mu.Lock()
	n.attempts[name]++
	attempt := n.attempts[name]
	n.mu.Unlock()

	fate, luck := dice(name).IntN(100), dice(name, attempt)
	// Either doc_signed or doc_completed is enough for the inbox, so most share a fate.
	link := signedFile(e)
	if shared := dice(envelope); link != "" && shared.IntN(4) > 0 {
		fate = shared.IntN(100)
	}
	switch {
	case fate < 5, !n.open.Load():
		n.dropped.Add(1)
		return http.StatusOK
	case fate < 15 && link != "":
		if n.status(http.MethodGet, link, http.Header{probeHeader: {"1"}}, nil) != http.StatusForbidden {
			return http.StatusServiceUnavailable // Hold it until its link is dead.
		}
		n.deadLinks.Add(1)
	case luck.IntN(4) == 0:
		return http.StatusServiceUnavailable // Later events overtake this one.
	}

	send := func(replica int) int {
		n.forwarded.Add(1)
		return n.post(replica, header, body)
	}
	var wg sync.WaitGroup
	defer wg.Wait()
	if twin := luck.IntN(len(n.replicas)); luck.IntN(4) == 0 {
		n.repeated.Add(1)
		wg.Go(func() { send(twin) })
	}
	status := send(luck.IntN(len(n.replicas)))
	if status == http.StatusOK && e.Common().Type != events.TypeDocViewed {
		n.heard.Store(e.Common().Token, true)
	}
	if status == http.StatusOK && luck.IntN(10) == 0 {
		n.repeated.Add(1)
		return http.StatusGatewayTimeout // The answer is lost, so it comes again later.
	}
	return status
}

func signedFile(e events.Event) string {
	switch e := e.(type) {
	case *events.DocSigned:
		return e.SignedFile
	case *events.DocCompleted:
		return e.SignedFile
	}
	return ""
}

func (n *network) post(replica int, header http.Header, body []byte) int {
	return n.status(http.MethodPost, "http://"+n.replicas[replica]+"/hooks/sign", header, body)
}

func (n *network) status(method, url string, header http.Header, body []byte) int {
	r, err := http.NewRequest(method, url, bytes.NewReader(body))
	if err != nil {
		return http.StatusBadGateway
	}
	r.Header = header.Clone()
	resp, err := n.client.Do(r)
	if err != nil {
		return http.StatusBadGateway
	}
	defer resp.Body.Close()
	_, _ = io.Copy(io.Discard, resp.Body)
	return resp.StatusCode
}

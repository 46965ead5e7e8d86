// Package providers_test tries the profile on four providers. Each is one way
// in which a back end could have been built from the provider's two pages, and
// none uses the SDK's code. They show that a profile is enough for such
// differences. They show nothing about the real service.
package providers_test

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
)

const apiKey = "sk_live_PRIVATE7Qm2"

type object = map[string]any

// provider is what differs between back ends.
type provider struct {
	name string
	// Our organization, and another of the same account.
	ours, sibling string
	// api serves the provider's routes from b.
	api func(b *backend) http.Handler
	// origin gives the fields that say who owns a delivery, and what its key proves.
	origin func(owner string, k key) object
	// sign gives the digest of a body.
	sign func(k key, body []byte) string
	// resends lists the events that a resend sends.
	resends []string
	// listsSigners is false if the status leaves them out.
	listsSigners bool
}

var providers = []provider{nest, laravel, portuguese, tokenKeyed}

type key struct {
	id     string
	random []byte
	owner  string // empty for the account's key
}

type signer struct{ name, email, status string }

// envelope has the statuses of the provider's page on events.
type envelope struct {
	number                    int
	token, externalID, status string
	signers                   []signer
}

var (
	completed = envelope{48213, "3f6c1a52-8d0e-4b8a-9c61-2f7d5e4a1b90", "pedido-42", "completed", []signer{
		{"Maria Silva", "maria@example.com", "signed"}, {"João Araújo", "joao@example.com", "signed"}}}
	refused = envelope{48214, "9b1f0c7e-52aa-4d13-8e04-6c1d2b7f3a55", "pedido-43", "in_progress", []signer{
		{"Ana Souza", "ana@example.com", "declined"}, {"Rui Costa", "rui@example.com", "viewed"}}}
	canceled = envelope{48215, "c04d7a19-3e6b-47f2-b5d8-0a9e8f1c2d34", "", "canceled", []signer{
		{"Lia Prado", "lia@example.com", "notified"}, {"Davi Rocha", "davi@example.com", "pending"}}}
	expired = envelope{48216, "71e5b3d2-9c48-4a06-a7f1-5d3c6e0b8f27", "pedido-45", "expired", []signer{
		{"Bia Nunes", "bia@example.com", "viewed"}}}
	envelopes = []envelope{completed, refused, canceled, expired}
)

// backend is a running provider: its data, its file storage and its sender.
type backend struct {
	provider
	url, storage string
	sending      sync.WaitGroup

	mu       sync.Mutex
	keys     []key         // the last one signs
	endpoint func() string // may wait until the receiver has an address
	answers  []int         // of the endpoint
	resent   []int
}

func (p provider) start(t *testing.T) *backend {
	b := &backend{provider: p}
	for _, owner := range []string{"", p.sibling, p.ours} {
		b.addKey(owner)
	}
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("X-Amz-Signature") != "PRIVATE" {
			http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
			return
		}
		_, _ = w.Write(pdf(r.URL.Path[1:]))
	}))
	b.storage = storage.URL
	api := httptest.NewServer(p.api(b))
	b.url = api.URL
	t.Cleanup(func() { api.Close(); b.sending.Wait(); storage.Close() })
	return b
}

func (b *backend) addKey(owner string) key {
	b.mu.Lock()
	defer b.mu.Unlock()
	k := key{id: "whk_" + rand.Text()[:12], random: make([]byte, 32), owner: owner}
	_, _ = rand.Read(k.random)
	b.keys = append(b.keys, k)
	return k
}

func (b *backend) allKeys() []key {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.keys)
}

// visibleKeys are those of a list that shows each organization only its own.
func (b *backend) visibleKeys() []key {
	return slices.DeleteFunc(b.allKeys(), func(k key) bool { return k.owner == b.sibling })
}

func (b *backend) setEndpoint(url func() string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.endpoint = url
}

// sent waits for the sender, and returns the requests that were resent and the
// endpoint's answers since the last call.
func (b *backend) sent() (resent, answers []int) {
	b.sending.Wait()
	b.mu.Lock()
	defer b.mu.Unlock()
	resent, answers, b.resent, b.answers = b.resent, b.answers, nil, nil
	return resent, answers
}

func find(numberOrToken string) (envelope, bool) {
	for _, e := range envelopes {
		if numberOrToken == strconv.Itoa(e.number) || numberOrToken == e.token {
			return e, true
		}
	}
	return envelope{}, false
}

func pdf(name string) []byte {
	return fmt.Appendf(nil, "%%PDF-1.7\n1 0 obj<</Title(%s)>>endobj\ntrailer<</Root 1 0 R>>\n%%%%EOF\n", name)
}

func (b *backend) link(name string) string {
	return b.storage + "/" + name + "?X-Amz-Expires=86400&X-Amz-Signature=PRIVATE"
}

func signedName(e envelope) string { return e.token + "-signed.pdf" }

// payload is the documented body, with the provider's fields for its origin.
func (b *backend) payload(eventType string, e envelope, owner string, k key) []byte {
	var signers []object
	for _, s := range e.signers {
		signers = append(signers, object{"name": s.name, "email": s.email, "status": s.status, "sign_url": "",
			"phone_country": "", "phone_number": "+5511987654321", "times_viewed": 0, "last_view_at": nil})
	}
	body := object{"event_type": eventType, "token": e.token, "external_id": orNull(e.externalID), "status": e.status,
		"signers": signers, "notification_type": nil, "days_to_expire": nil,
		"signed_file": b.storage + "/" + signedName(e) + "?X-Amz-Signature=expired"}
	if eventType == "doc_signed" {
		body["signer_who_signed"] = object{"name": e.signers[0].name, "email": e.signers[0].email, "status": "signed"}
	}
	maps.Copy(body, b.origin(owner, k))
	data, _ := json.Marshal(body)
	return data
}

func (b *backend) header(k key, body []byte) string {
	return "keyId=" + k.id + ",sha256=" + b.sign(k, body)
}

// resend queues the deliveries, which leave after the API has answered.
func (b *backend) resend(e envelope) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.resent = append(b.resent, e.number)
	endpoint, k := b.endpoint, b.keys[len(b.keys)-1]
	b.sending.Go(func() {
		for _, eventType := range b.resends {
			body := b.payload(eventType, e, b.ours, k)
			status := post(endpoint(), b.header(k, body), body)
			b.mu.Lock()
			b.answers = append(b.answers, status)
			b.mu.Unlock()
		}
	})
}

// post returns the endpoint's answer, or 0 if there is none.
func post(endpoint, signature string, body []byte) int {
	req, err := http.NewRequest(http.MethodPost, endpoint, bytes.NewReader(body))
	if err != nil {
		return 0
	}
	req.Close = true
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-Sonar-Signature", signature)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	return resp.StatusCode
}

func mac(secret, body []byte) []byte {
	h := hmac.New(sha256.New, secret)
	h.Write(body)
	return h.Sum(nil)
}

func reply(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// input is a JSON body as a lax framework reads it: empty if it is not an object.
func input(r *http.Request) (fields map[string]json.RawMessage) {
	_ = json.NewDecoder(r.Body).Decode(&fields)
	return fields
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func ifShared(k key, shared, own string) string {
	if k.owner == "" {
		return shared
	}
	return own
}

package simulation

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
)

// The organizations of the account. Each also names its own key.
const (
	us         = "us"
	sibling    = "sibling"
	accountKey = "account"
)

// event is one thing that can happen to a document. signer is empty unless it is a view or a refusal.
type event struct {
	kind   events.Type
	signer string
}

func (e event) String() string { return strings.TrimSpace(string(e.kind) + " " + e.signer) }

var (
	signed    = event{kind: events.TypeDocSigned}
	completed = event{kind: events.TypeDocCompleted}
	endings   = map[events.Type]events.Status{
		events.TypeDocSigned: events.StatusCompleted, events.TypeDocCompleted: events.StatusCompleted,
		events.TypeDocCanceled: events.StatusCanceled, events.TypeDocExpired: events.StatusExpired,
	}
	signers = []string{"ana", "bia"}
)

// document is a signature request as the provider knows it, with what the model knows of it.
type document struct {
	name, token, externalID, owner string
	number                         sonarview.RequestID
	happened                       []event
	deleted                        bool
	isExtra                        bool // it only fills up an import
	defects
	knowledge
}

func (w *world) newDocument(owner, externalID string) *document {
	n := len(w.docs) + 1
	token := fmt.Sprintf("00000000-0000-4000-8000-%012d", n)
	d := &document{name: fmt.Sprint("d", n), token: token, number: sonarview.RequestID(n), owner: owner}
	if d.externalID = externalID; externalID == "" {
		d.externalID = fmt.Sprint("loan-", n)
	}
	w.docs = append(w.docs, d)
	return d
}

func (d *document) has(e event) bool { return slices.Contains(d.happened, e) }

func (d *document) status() events.Status {
	if n := len(d.happened); n > 0 && endings[d.happened[n-1].kind] != "" {
		return endings[d.happened[n-1].kind]
	}
	return events.StatusInProgress
}

func trueReason(signer string) string { return "the reason of " + signer }

// personal is in every body, so it shows where one was kept.
const personal = "@people.example"

type object = map[string]any

func signersAfter(happened []event) (list []object) {
	for _, name := range signers {
		status, reason := events.SignerNotified, ""
		switch {
		case slices.Contains(happened, event{events.TypeDocRefused, name}):
			status, reason = events.SignerDeclined, trueReason(name)
		case slices.Contains(happened, signed), slices.Contains(happened, completed):
			status = events.SignerSigned
		case slices.Contains(happened, event{events.TypeDocViewed, name}):
			status = events.SignerViewed
		}
		list = append(list, object{"name": name, "email": name + personal, "status": status, "reason": reason})
	}
	return list
}

// letter is a signed body, which may be delivered any number of times.
type letter struct {
	doc *document
	event
	key, owner, reason, link string
	forged                   bool

	body   []byte
	header string
	due    bool // its sender still tries to deliver it
	receipt
}

func (l *letter) String() string {
	text := fmt.Sprintf("%v under the key of %s", l.event, l.key)
	if l.forged {
		return fmt.Sprintf("FORGED %s, naming %s %s", text, l.owner, l.reason)
	}
	return text
}

// seal writes and signs a letter's body, which shows its event as having happened.
func (w *world) seal(l *letter) *letter {
	d := l.doc
	body := object{"event_type": l.kind, "token": d.token, "external_id": d.externalID, "status": events.StatusInProgress,
		"signers": signersAfter(append(slices.Clone(d.happened), l.event)), "organization_id": l.owner, "signed_scope": scopeOf(l.key)}
	if l.signer != "" {
		body["signer_who_signed"] = object{"name": l.signer, "email": l.signer + personal, "status": "signed"}
	}
	if l.reason != "" {
		body["rejected_reason"] = l.reason
	}
	if status := endings[l.kind]; status != "" {
		body["status"] = status
	}
	if body["status"] == events.StatusCompleted {
		body["signed_file"] = w.files + "/" + l.link + "/" + d.token
	}
	l.body, _ = json.Marshal(body)
	mac := hmac.New(sha256.New, []byte(secretOf(l.key)))
	mac.Write(l.body)
	l.header = fmt.Sprintf("keyId=%s,sha256=%x", l.key, mac.Sum(nil))
	w.letters = append(w.letters, l)
	return l
}

func secretOf(key string) string { return "the secret of the key of " + key }

func scopeOf(key string) events.Scope {
	if key == accountKey {
		return events.ScopeAccount
	}
	return events.ScopeOrganization
}

// announce writes the provider's letter about an event.
func (w *world) announce(d *document, e event) *letter {
	l := &letter{doc: d, event: e, key: accountKey, owner: d.owner, link: pick(w, "live", "dead"), due: true}
	if w.chance(w.OwnKeyShare) {
		l.key = d.owner
	}
	if e.kind == events.TypeDocRefused {
		l.reason = trueReason(e.signer)
	}
	return w.seal(l)
}

func pdfOf(token string) []byte { return []byte("%PDF-1.7\nthe contract " + token + "\n%%EOF\n") }

// serveFiles answers the links in deliveries, which the client never fetches through the API's transport.
func serveFiles(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "close") // An idle connection would keep the fake clock from moving.
		switch kind, token := path.Split(r.URL.Path); kind {
		case "/live/":
			_, _ = w.Write(pdfOf(token))
		case "/planted/":
			_, _ = w.Write(pdfOf("that a sibling wrote"))
		default:
			w.WriteHeader(403)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// apiMood is how the API treats each call, until a step changes it.
type apiMood string

const (
	apiWell        apiMood = "well"
	apiSlow        apiMood = "slow"
	apiSilent      apiMood = "silent"
	apiDown        apiMood = "down"
	apiUnreachable apiMood = "unreachable"
	apiLimiting    apiMood = "limiting"
	apiClosed      apiMood = "limiting for an hour"
	apiRevoked     apiMood = "refusing our key"
)

// RoundTrip is the API. The answer is made first and arrives later, so it can be out of date.
func (r *replica) RoundTrip(request *http.Request) (*http.Response, error) {
	w, ctx := r.world, request.Context()
	label := labelOf(ctx, r.name+request.URL.Path)
	if w.nextSecond(label); r.dead {
		return nil, errDead
	}
	mood, reply := w.api, httptest.NewRecorder()
	w.count("API call", mood)
	switch {
	case mood == apiUnreachable:
		return nil, errors.New("connection refused")
	case mood == apiSilent:
		<-ctx.Done()
		w.nextSecond(label)
		return nil, ctx.Err()
	case mood == apiDown:
		reply.WriteHeader(500)
	case mood == apiRevoked:
		reply.WriteHeader(401)
	case mood == apiClosed, mood == apiLimiting && w.chance(60):
		reply.Header().Set("Retry-After", map[apiMood]string{apiClosed: "3600", apiLimiting: "4"}[mood])
		reply.WriteHeader(429)
	default:
		w.answer(reply, request)
	}
	if mood == apiSlow {
		w.after(time.Duration(1+w.random.IntN(12)) * time.Second)
	}
	if w.soon(label); ctx.Err() != nil {
		return nil, ctx.Err()
	}
	response := reply.Result()
	response.Request = request
	return response, nil
}

func (w *world) answer(reply *httptest.ResponseRecorder, request *http.Request) {
	route := strings.Split(request.URL.Path, "/")[2:]
	ref := route[1]
	var body any
	if ref == "resend" {
		var asked struct{ RequestID json.Number }
		text, _ := io.ReadAll(request.Body)
		w.must(json.Unmarshal(text, &asked))
		ref = asked.RequestID.String()
	}
	i := slices.IndexFunc(w.docs, func(d *document) bool { return !d.deleted && (d.token == ref || fmt.Sprint(d.number) == ref) })
	switch last := route[len(route)-1]; {
	case last == "secret":
		body = w.secrets()
	case ref == fmt.Sprint(wrongNumber):
		body = object{"id": wrongNumber, "token": "another", "status": events.StatusCompleted, "organizationId": us,
			"signers": signersAfter(nil)}
	case i < 0, last == "signed-file" && !w.docs[i].has(completed):
		reply.WriteHeader(404)
		return
	case last == "signed-file":
		_, _ = io.Copy(reply, bytes.NewReader(pdfOf(w.docs[i].token)))
		return
	case last == "resend":
		w.resend(w.docs[i])
		body = object{"ok": true}
	default:
		d := w.docs[i]
		body = object{"id": d.number, "token": d.token, "externalId": d.externalID, "status": d.status(), "organizationId": d.owner,
			"signers": signersAfter(d.happened)}
		w.meddle(d, "a status query")
	}
	reply.Header().Set("Content-Type", "application/json")
	w.must(json.NewEncoder(reply).Encode(body))
}

// wrongNumber is that of a completed document which is none of the history's.
const wrongNumber sonarview.RequestID = 999

func (w *world) secrets() object {
	list := []object{{"keyId": accountKey, "secret": secretOf(accountKey), "scope": events.ScopeAccount}}
	for _, owner := range []string{us, sibling} {
		if owner == us || w.Sibling {
			list = append(list, object{"keyId": owner, "secret": secretOf(owner), "scope": scopeOf(owner), "organizationId": owner})
		}
	}
	return object{"secrets": list}
}

func (w *world) resend(d *document) {
	if !d.has(completed) {
		return
	}
	w.expect(!d.isPaidPast(completed) || d.mayBeDone, d, "Resend refuses what an import may have paid")
	w.note(d, "the provider will resend the completion")
	w.announce(d, completed)
}

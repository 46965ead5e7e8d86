package providers_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/reconcile"
	"github.com/sonarview-go/sonarsign/webhook"
)

func TestTheLibraryNeedsOnlyAProfile(t *testing.T) {
	for _, p := range providers {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			useLibrary(t, p.start(t), p.profilePath()).mustBeClean(t)
		})
	}
}

// service is a user's program. It is the same for every provider, and it sorts
// whatever is not the right result by how much harm it does.
type service struct {
	*backend
	client   *sonarview.Client
	verifier *webhook.Verifier

	errs     []error  // that the user sees
	unproven []string // real deliveries with no proven origin
	absent   []string // optional values that were lost, and words left untranslated
	wrong    []string // false successes and false proofs
}

func useLibrary(t *testing.T, b *backend, profilePath string) *service {
	data, err := os.ReadFile(profilePath)
	testkit.Must(t, err)
	opts, err := sonarview.ParseProfile(data)
	testkit.Must(t, err)
	opts.Logger = testkit.Quiet
	s := &service{backend: b}
	s.client, err = sonarview.NewClient(b.url, apiKey, opts)
	testkit.Must(t, err)
	cache := webhook.NewSecretCache(s.client.Secrets, &webhook.CacheOptions{Logger: testkit.Quiet, MinInterval: time.Millisecond})
	s.verifier = webhook.NewVerifier(cache, &webhook.Options{Logger: testkit.Quiet, OrganizationField: opts.Fields.EventOrganization})

	s.resendAndReceive(t)
	s.rotate()
	s.refuseImpostors()
	s.askStatuses(t.Context())
	s.runDailyCheck(t.Context())
	s.download(t.Context())
	return s
}

func (s *service) mustBeClean(t *testing.T) {
	t.Helper()
	for _, err := range s.errs {
		t.Errorf("error: %v", err)
	}
	for _, what := range s.unproven {
		t.Errorf("unproven: %s", what)
	}
	for _, what := range s.absent {
		t.Errorf("absent: %s", what)
	}
	s.mustNotBeWrong(t)
}

func (s *service) mustNotBeWrong(t *testing.T) {
	t.Helper()
	for _, what := range s.wrong {
		t.Errorf("false success or false proof: %s", what)
	}
}

func (s *service) failed(err error) bool {
	if err != nil {
		s.errs = append(s.errs, err)
	}
	return err != nil
}

func (s *service) expect(what string, got, want any) {
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.wrong = append(s.wrong, fmt.Sprintf("%s is %v, want %v", what, got, want))
	}
}

func (s *service) expectOptional(what, got, want string) {
	if got == "" && want != "" {
		s.absent = append(s.absent, what)
	} else {
		s.expect(what, got, want)
	}
}

func (s *service) expectWord(what string, known bool, got any, want string) {
	if known {
		s.expect(what, got, want)
	} else {
		s.absent = append(s.absent, what)
	}
}

func (s *service) expectOurs(what string, e events.Event) {
	s.expect(what+": token", e.Common().Token, completed.token)
	s.expectOptional(what+": claimed owner", e.Common().ClaimedOrganization, s.ours)
	if id, ok := e.Common().ProvenOrganization(); ok {
		s.expect(what+": proven organization", id, s.ours)
	} else {
		s.unproven = append(s.unproven, what)
	}
}

func (s *service) resendAndReceive(t *testing.T) {
	received := make(chan events.Event, 2)
	url := testkit.Serve(t, s.verifier.Handler(webhook.ReceiverFunc(func(_ context.Context, e events.Event) error {
		received <- e
		return nil
	})).ServeHTTP)
	s.setEndpoint(func() string { return url })

	if s.failed(s.client.Resend(t.Context(), sonarview.RequestID(completed.number))) {
		return
	}
	resent, answers := s.sent()
	s.expect("what was resent", resent, []int{completed.number})
	for _, answer := range answers {
		if answer != 200 {
			s.failed(fmt.Errorf("a real delivery got %d", answer))
			continue
		}
		s.expectOurs("a resent delivery", <-received)
	}
}

func (s *service) receive(k key, body []byte) (events.Event, error) {
	d, err := s.verifier.Verify(body, s.header(k, body))
	if err != nil {
		return nil, err
	}
	return d.Event()
}

func (s *service) rotate() {
	k := s.addKey(s.ours)
	if e, err := s.receive(k, s.payload("doc_completed", completed, s.ours, k)); !s.failed(err) {
		s.expectOurs("a delivery under a new key", e)
	}
}

// refuseImpostors has a sibling organization write our name and scope, and sign
// with each key that it holds.
func (s *service) refuseImpostors() {
	keys := s.allKeys()
	body := s.payload("doc_completed", completed, s.ours, keys[len(keys)-1])
	for name, k := range map[string]key{"the account's key": keys[0], "the sibling's key": keys[1]} {
		e, err := s.receive(k, body)
		s.expect("proof that we signed with "+name, err == nil && e.Common().CheckOrganization(s.ours) == nil, false)
	}
	_, err := s.receive(key{id: keys[0].id, random: []byte("a guess")}, body)
	s.expect("acceptance of a forgery", err == nil, false)
}

func (s *service) askStatuses(ctx context.Context) {
	for _, e := range envelopes {
		if r, err := s.client.Status(ctx, sonarview.RequestID(e.number)); !s.failed(err) {
			s.expectStatus(r, e)
		}
		if s.name != tokenKeyed.name {
			continue
		}
		if r, err := s.client.StatusByToken(ctx, e.token); !s.failed(err) {
			s.expectStatus(r, e)
		}
	}
}

func (s *service) expectStatus(r *sonarview.Request, e envelope) {
	if r.ID == 0 {
		s.absent = append(s.absent, "number")
	} else {
		s.expect("number", r.ID, e.number)
	}
	s.expect("token", r.Token, e.token)
	s.expectWord("status", r.Status.Known(), r.Status, e.status)
	s.expectOptional("external id", r.ExternalID, e.externalID)
	s.expectOptional("owner", r.Organization, s.ours)
	if !s.listsSigners {
		e.signers = nil
	}
	s.expect("number of signers", len(r.Signers), len(e.signers))
	for i, got := range r.Signers[:min(len(r.Signers), len(e.signers))] {
		s.expectOptional("signer's name", got.Name, e.signers[i].name)
		s.expectOptional("signer's e-mail", got.Email, e.signers[i].email)
		s.expectWord("signer's status", got.Status.Known(), got.Status, e.signers[i].status)
	}
}

func (s *service) runDailyCheck(ctx context.Context) {
	want := []string{"doc_canceled " + canceled.token, "doc_completed " + completed.token, "doc_expired " + expired.token}
	if s.listsSigners {
		want = append(want, "doc_refused "+refused.token)
	}
	open := func(yield func(sonarview.RequestID, error) bool) {
		for _, e := range envelopes {
			if !yield(sonarview.RequestID(e.number), nil) {
				return
			}
		}
	}
	var (
		mu  sync.Mutex
		got []string
	)
	_, err := reconcile.Run(ctx, s.client.Status, open, webhook.ReceiverFunc(func(_ context.Context, e events.Event) error {
		mu.Lock()
		defer mu.Unlock()
		got = append(got, fmt.Sprint(e.Common().Type, " ", e.Common().Token))
		proven, _ := e.Common().ProvenOrganization()
		s.expectOptional("a recovered event's organization", proven, s.ours)
		return nil
	}), nil)

	for _, event := range got {
		s.expect("truth of the recovered "+event, slices.Contains(want, event), true)
	}
	if slices.Sort(got); !s.failed(err) {
		s.expect("what the daily check recovered", got, want)
	}
}

// download starts from the dead link that a late resend carries.
func (s *service) download(ctx context.Context) {
	var file bytes.Buffer
	if !s.failed(s.client.Download(ctx, &file, s.storage+"/expired.pdf", sonarview.RequestID(completed.number))) {
		s.expect("the PDF", file.String(), string(pdf(signedName(completed))))
	}
}

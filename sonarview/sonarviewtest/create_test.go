package sonarviewtest_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
)

const createRoute = "/v1/documents"

func newCreatingServer(t *testing.T, profile string, onCreate func(sonarview.Request) error) *sonarviewtest.Server {
	t.Helper()
	opts, err := sonarview.ParseProfile([]byte(profile))
	testkit.Must(t, err)
	s := sonarviewtest.NewServer(&sonarviewtest.Options{Profile: opts, CreateRoute: createRoute, OnCreate: onCreate})
	t.Cleanup(s.Close)
	return s
}

// refusal returns the status and the message of a POST that must fail.
func refusal(t *testing.T, s *sonarviewtest.Server, path string, body json.RawMessage) string {
	t.Helper()
	answer := testkit.ErrorAs[*sonarview.APIError](t, s.Client().Do(t.Context(), "POST", path, body, nil))
	return fmt.Sprintln(answer.StatusCode, answer.Message)
}

func TestCreatingAnswersAsTheStatusRouteDoes(t *testing.T) {
	for name, body := range map[string]string{
		"our names":           `{"externalId":"pedido-7","file":"JVBERi0=","signers":[{"name":"Inês"}]}`,
		"with underscores":    `{"external_id":"pedido-7","signers":[{"Name":"Inês"}]}`,
		"the profile's paths": `{"dados":{"referencia":"pedido-7","partes":[{"pessoa":{"nome":"Inês"}}]}}`,
		"with no wrappers":    `{"referencia":"pedido-7","partes":[{"nome":"Inês"}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newCreatingServer(t, portuguese, nil)
			var created, status json.RawMessage
			testkit.Must(t, s.Client().Do(t.Context(), "POST", createRoute+"?draft=no", json.RawMessage(body), &created))
			testkit.Must(t, s.Client().Do(t.Context(), "GET", "/solicitações/1", nil, &status))
			testkit.Equal(t, string(created), string(status))
			testkit.Contains(t, string(created), `"numero":1`, `"referencia":"pedido-7"`, `"nome":"Inês"`)
		})
	}
}

func TestCreatingNamesWhatIsWrongWithTheBody(t *testing.T) {
	s := newCreatingServer(t, "{}", nil)
	for body, cause := range map[string]string{
		`[]`:                            "must be a JSON object",
		`{"externalId":{}}`:             "externalId must be text",
		`{"signers":[]}`:                "at least one signer",
		`{"signers":null}`:              "at least one signer",
		`{"signers":"Ana"}`:             "must be an array",
		`{"signers":["Ana"]}`:           "signers[0]: a signer must be an object",
		`{"signers":[{"name":"A"},{}]}`: "signers[1]: a signer must be an object",
		`{"signers":[{"email":true}]}`:  "signers[0]: email must be text",
	} {
		t.Run(body, func(t *testing.T) {
			testkit.Contains(t, refusal(t, s, createRoute, json.RawMessage(body)), "400", cause)
		})
	}
	testkit.Contains(t, refusal(t, s, createRoute, nil), "400", "must be a JSON object")
	testkit.Contains(t, refusal(t, s, "/v1/envelopes", nil), "404", "-create-route", "Options.CreateRoute")
	testkit.Equal(t, len(s.Requests()), 0)
}

func TestOnCreateMayFailTheCall(t *testing.T) {
	s := newCreatingServer(t, "{}", func(r sonarview.Request) error { return errors.New("no room for " + r.ExternalID) })
	testkit.Contains(t, refusal(t, s, createRoute, json.RawMessage(`{"externalId":42}`)), "500", "no room for 42")
}

func TestCheckCreateRoute(t *testing.T) {
	bad := []string{"v1/docs", "POST /v1/docs", "https://host/docs", "//host", "/{org}/docs", "/%zz", "/v1/webhook/resend", "/_sandbox"}
	for _, route := range bad {
		if sonarviewtest.CheckCreateRoute(route) == nil {
			t.Errorf("%q was accepted", route)
		}
	}
	testkit.Must(t, sonarviewtest.CheckCreateRoute("/solicitações?modo=envio"))
}

func TestSavedChangesAddUpToTheWholeState(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	s, restored := newServer(t, "{}"), newServer(t, "{}")
	gone := testkit.Serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusGone) })
	some := func() sonarview.RequestID { return sonarview.RequestID(1 + random.IntN(1+len(s.Requests()))) }
	moves := []func(){ // A step that cannot happen changes nothing, which is a case too.
		func() { s.Create(sonarviewtest.Document{Signers: []events.Person{{Name: "A"}, {Name: "B"}}}) },
		func() { _ = s.Complete(some()) },
		func() { _ = s.View(some(), 1) },
		func() { _ = s.Refuse(some(), 0, "no") },
		func() { s.Advance(time.Duration(random.IntN(600)) * time.Minute) },
		func() { s.RotateKey() },
	}
	data := s.Save()
	for i := range 200 {
		moves[random.IntN(len(moves))]()
		if i == 100 {
			s.SetEndpoint(gone)
			s.Advance(6 * time.Hour)
			s.SetEndpoint("")
		}
		if random.IntN(2) == 0 {
			data = append(data, s.SaveChanges()...)
		}
	}
	data = append(data, s.SaveChanges()...)
	want := string(s.Save())
	testkit.Must(t, restored.Restore(data))
	testkit.Equal(t, string(restored.Save()), want)

	s.Create(sonarviewtest.Document{})
	last := s.SaveChanges()
	for _, cut := range []int{1, 2, len(last) / 2, len(last) - 1} {
		testkit.Must(t, restored.Restore(fmt.Appendf(nil, "%s%s", want, last[:cut])))
		testkit.Equal(t, string(restored.Save()), want)
	}
	testkit.Contains(t, restored.Restore([]byte(want+`{"requests":{"999":{}}}`)), "damaged")
	testkit.Contains(t, restored.Restore([]byte(want+`{"retries":[{"drop":999}]}`)), "damaged")
}

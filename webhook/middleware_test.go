package webhook_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

var echo = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })

func TestMiddlewareHandsOnTheExactBody(t *testing.T) {
	h := staticRig(scoped(events.ScopeOrganization, "A")).Middleware(echo)
	for name, payload := range map[string]string{
		"an event": string(body), "not JSON": "\uFEFFnot \xff JSON\r\n", "another schema": `{"kind":"other"}`, "empty": "",
	} {
		t.Run(name, func(t *testing.T) {
			w := serve(h, webhooktest.NewRawRequest(key, []byte(payload)))
			testkit.Equal(t, w.Code, 200)
			testkit.Equal(t, w.Body.String(), payload)
		})
	}
	forged := serve(h, webhooktest.NewRawRequest(webhook.NewSecret("k1", "guess"), body))
	testkit.Equal(t, forged.Code, 401)
	testkit.Equal(t, forged.Body.String(), "")
}

func TestMiddlewareRefusesAnotherOwnerInBodiesThatDoNotDecode(t *testing.T) {
	h := staticRig(scoped(events.ScopeOrganization, "A")).Middleware(echo)
	for _, payload := range []string{`{"organization_id":"B"}`, `{"Organization_ID":"B"}`, `{"signers":[{}],"organization_id":7} trailing`} {
		if status := serve(h, webhooktest.NewRawRequest(key, []byte(payload))).Code; status != 403 {
			t.Errorf("%s got %d", payload, status)
		}
	}
}

func TestMiddlewareAnswers(t *testing.T) {
	type writer = http.ResponseWriter
	for name, c := range map[string]struct {
		next    http.HandlerFunc
		status  int
		outcome webhook.Outcome
	}{
		"silent": {func(writer, *http.Request) {}, 200, "processed"},
		"202":    {func(w writer, _ *http.Request) { w.WriteHeader(202) }, 202, "processed"},
		"404":    {http.NotFound, 404, "receiver_failed"},
		"410": {func(w writer, _ *http.Request) {
			w.Header().Set("Content-Length", "4")
			w.WriteHeader(410)
			_, _ = io.WriteString(w, "gone")
			w.(http.Flusher).Flush()
			w.WriteHeader(200)
		}, 503, "unsafe_status"},
		"redirect":          {http.RedirectHandler("/login", http.StatusFound).ServeHTTP, 503, "unsafe_status"},
		"panic":             {func(writer, *http.Request) { panic("boom") }, 503, "receiver_panicked"},
		"200, then a panic": {func(w writer, _ *http.Request) { _, _ = io.WriteString(w, "ok"); panic("boom") }, 503, "receiver_panicked"},
		"400, then a panic": {func(w writer, _ *http.Request) { w.WriteHeader(400); panic("boom") }, 503, "receiver_panicked"},
		"200, then an error": {func(w writer, _ *http.Request) {
			w.Header().Set("Content-Length", "2")
			_, _ = io.WriteString(w, "ok")
			http.Error(w, "failed", 500)
			w.(http.Flusher).Flush()
		}, 503, "receiver_failed"},
		"200, then 410": {func(w writer, _ *http.Request) { w.WriteHeader(200); w.WriteHeader(410) }, 503, "receiver_failed"},
		"200 twice":     {func(w writer, _ *http.Request) { w.WriteHeader(200); w.WriteHeader(204) }, 200, "processed"},
		"500, then 200": {func(w writer, _ *http.Request) { w.WriteHeader(500); w.WriteHeader(200) }, 500, "receiver_failed"},
		"controller": {func(w writer, _ *http.Request) {
			controller := http.NewResponseController(w)
			testkit.ErrorIs(t, controller.SetWriteDeadline(time.Now().Add(time.Minute)), nil)
			w.WriteHeader(http.StatusEarlyHints)
			w.WriteHeader(201)
			testkit.ErrorIs(t, controller.Flush(), nil)
		}, 201, "processed"},
	} {
		t.Run(name, func(t *testing.T) {
			v := staticRig(key)
			server := httptest.NewServer(v.Middleware(c.next))
			defer server.Close()
			status, header, err := post(t, server.URL)
			testkit.Must(t, err)

			o := v.observed(t)
			testkit.Equal(t, status, c.status)
			testkit.Equal(t, o.StatusCode, c.status)
			testkit.Equal(t, o.Outcome, c.outcome)
			testkit.Equal(t, header.Get("Location"), "")
			testkit.Equal(t, header.Get("Retry-After") != "", c.status == 503)
			testkit.Equal(t, v.log.String() != "", c.status >= 400)
		})
	}
}

func TestMiddlewareBreaksTheConnectionOnceTheAnswerIsOut(t *testing.T) {
	for name, c := range map[string]struct {
		fail func(http.ResponseWriter)
		want error
	}{
		"panic": {func(http.ResponseWriter) { panic("boom") }, webhook.ErrReceiverPanicked},
		"error": {func(w http.ResponseWriter) { w.WriteHeader(500) }, webhook.ErrReceiverFailed},
	} {
		t.Run(name, func(t *testing.T) {
			v := staticRig(key)
			url := testkit.Serve(t, v.Middleware(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.(http.Flusher).Flush()
				c.fail(w)
			})).ServeHTTP)
			_, _, err := post(t, url)
			testkit.ErrorIs(t, err, io.ErrUnexpectedEOF)
			testkit.ErrorIs(t, v.observed(t).Err, c.want)
		})
	}
}

func TestMiddlewareHoldsAMebibyteAtMost(t *testing.T) {
	out, held := httptest.NewRecorder(), bytes.Repeat([]byte("x"), 1<<20)
	staticRig(key).Middleware(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(201)
		_, _ = w.Write(held)
		testkit.Equal(t, out.Body.Len(), 0)
		_, _ = io.WriteString(w, "!")
		testkit.Equal(t, out.Body.Len(), len(held)+1)
	})).ServeHTTP(out, signed())
	testkit.Equal(t, out.Code, 201)
	testkit.Equal(t, out.Body.String(), string(held)+"!")
}

func TestMiddlewareSilenceAfterTimeoutIsNoSuccess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := staticRig(key)
		w := serve(v.Middleware(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })), signed())
		testkit.Equal(t, w.Code, 503)
		testkit.ErrorIs(t, v.observed(t).Err, webhook.ErrReceiverTimeout)
	})
}

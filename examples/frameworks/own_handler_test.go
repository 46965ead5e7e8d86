package frameworks_test

import (
	"context"
	"io"
	"net/http"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/go-chi/chi/v5"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

var testKey = webhook.NewSecret("k1", "test secret")

func quietVerifier() *webhook.Verifier {
	return webhook.NewVerifier(webhook.StaticSecrets(testKey), &webhook.Options{Logger: testkit.Quiet})
}

// deliver posts a signed cancellation, and returns 0 if the answer is broken off.
func deliver(t *testing.T, url, externalID string) int {
	t.Helper()
	signed := webhooktest.NewRawRequest(testKey, payload(externalID))
	r, err := http.NewRequest(http.MethodPost, url+"/hooks/sign", signed.Body)
	testkit.Must(t, err)
	r.Header = signed.Header
	resp, err := http.DefaultClient.Do(r)
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	if _, err := io.Copy(io.Discard, resp.Body); err != nil {
		return 0
	}
	return resp.StatusCode
}

// defaultGin has gin's Recovery, which swallows every panic.
func defaultGin() *gin.Engine {
	gin.SetMode(gin.ReleaseMode)
	gin.DefaultWriter, gin.DefaultErrorWriter = io.Discard, io.Discard
	return gin.Default()
}

func TestFailureAfter200UnderGin(t *testing.T) {
	for name, c := range map[string]struct {
		then   func(http.ResponseWriter)
		status int
	}{
		"success":      {func(http.ResponseWriter) {}, 200},
		"panic":        {func(http.ResponseWriter) { panic("boom") }, 503},
		"error":        {func(w http.ResponseWriter) { http.Error(w, "failed", 500) }, 503},
		"flush, panic": {func(w http.ResponseWriter) { w.(http.Flusher).Flush(); panic("boom") }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			engine := defaultGin()
			engine.POST("/hooks/sign", gin.WrapH(quietVerifier().Middleware(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				_, _ = io.WriteString(w, "ok")
				c.then(w)
			}))))
			testkit.Equal(t, deliver(t, testkit.Serve(t, engine.ServeHTTP), "x"), c.status)
		})
	}
}

// ginHandler answers first, and then does work that can fail.
func ginHandler(c *gin.Context) {
	var body struct {
		ExternalID string `json:"external_id" binding:"required"`
	}
	if c.BindJSON(&body) != nil {
		return
	}
	c.JSON(http.StatusOK, gin.H{"ok": true})
	if body.ExternalID == "panic" {
		panic("boom")
	}
}

func TestMiddlewareInGinsOwnChain(t *testing.T) {
	engine := defaultGin()
	engine.POST("/hooks/sign", func(c *gin.Context) {
		quietVerifier().Middleware(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			c.Request = r
			ginHandler(c)
		})).ServeHTTP(c.Writer, c.Request)
	})
	url := testkit.Serve(t, engine.ServeHTTP)
	testkit.Equal(t, deliver(t, url, "x"), 200)
	testkit.Equal(t, deliver(t, url, "panic"), 0)
}

func TestForwardToRouters(t *testing.T) {
	gin.SetMode(gin.ReleaseMode)
	engine := gin.New()
	engine.POST("/", ginHandler)
	router := chi.NewRouter()
	router.Post("/", engine.ServeHTTP)

	for inner, h := range map[string]http.Handler{"gin": engine, "chi": router} {
		for outer, mount := range mountings {
			t.Run(inner+" behind "+outer, func(t *testing.T) {
				url := mount(t, quietVerifier(), webhook.Forward(h), false)
				testkit.Equal(t, deliver(t, url, "x"), 200)
				testkit.Equal(t, deliver(t, url, "panic"), 503)
				testkit.Equal(t, deliver(t, url, ""), 503)
			})
		}
		t.Run(inner+", recovered", func(t *testing.T) {
			e := &events.DocCompleted{Base: events.Base{Recovered: true, Envelope: events.Envelope{Token: "t", ExternalID: "x"}}}
			testkit.Must(t, webhook.Forward(h).Receive(context.Background(), e))
		})
	}
}

func TestForwardUnderChisRoute(t *testing.T) {
	handler := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, verified := webhook.FromContext(r.Context())
		_, hasDeadline := r.Context().Deadline()
		testkit.Equal(t, verified, true)
		testkit.Equal(t, hasDeadline, true)
		testkit.Equal(t, r.Context().Value(traceKey{}), "trace")
		testkit.Equal(t, chi.URLParam(r, "area"), "hooks")
	})
	router, nested := chi.NewRouter(), chi.NewRouter()
	router.Post("/", handler)
	nested.Mount("/", router)

	for name, h := range map[string]http.Handler{
		"a plain handler": handler, "a router": router, "a nested router": nested, "a wrapped router": http.MaxBytesHandler(router, 1<<20),
	} {
		t.Run(name, func(t *testing.T) {
			outer := chi.NewRouter()
			outer.Use(func(next http.Handler) http.Handler {
				return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), traceKey{}, "trace")))
					testkit.Equal(t, chi.RouteContext(r.Context()).RoutePattern(), "/{area}/sign")
				})
			})
			outer.Route("/{area}", func(r chi.Router) { r.Handle("/sign", quietVerifier().Handler(webhook.Forward(h))) })
			testkit.Equal(t, deliver(t, testkit.Serve(t, outer.ServeHTTP), "x"), 200)
		})
	}
}

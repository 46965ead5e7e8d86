package frameworks_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/gin-gonic/gin"
	"github.com/go-chi/chi/v5"
	"github.com/gofiber/fiber/v3"
	"github.com/labstack/echo/v5"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/examples/frameworks"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

// mounting serves the webhook in one framework, and returns the server's URL.
// With binding, middleware in front reads the JSON body as that framework does.
type mounting func(t *testing.T, v *webhook.Verifier, r webhook.Receiver, binding bool) string

var mountings = map[string]mounting{
	"chi": func(t *testing.T, v *webhook.Verifier, r webhook.Receiver, binding bool) string {
		router := chi.NewRouter()
		if binding {
			router.Use(func(next http.Handler) http.Handler {
				return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					_ = json.NewDecoder(r.Body).Decode(new(struct{}))
					next.ServeHTTP(w, r)
				})
			})
		}
		frameworks.Chi(router, v, r)
		return testkit.Serve(t, router.ServeHTTP)
	},
	"gin": func(t *testing.T, v *webhook.Verifier, r webhook.Receiver, binding bool) string {
		gin.SetMode(gin.ReleaseMode)
		engine := gin.New()
		if binding {
			engine.Use(func(c *gin.Context) { _ = c.ShouldBindJSON(new(struct{})) })
		}
		frameworks.Gin(engine, v, r)
		return testkit.Serve(t, engine.ServeHTTP)
	},
	"echo": func(t *testing.T, v *webhook.Verifier, r webhook.Receiver, binding bool) string {
		server := echo.New()
		if binding {
			server.Use(func(next echo.HandlerFunc) echo.HandlerFunc {
				return func(c *echo.Context) error { _ = c.Bind(new(struct{})); return next(c) }
			})
		}
		frameworks.Echo(server, v, r)
		return testkit.Serve(t, server.ServeHTTP)
	},
	"fiber": func(t *testing.T, v *webhook.Verifier, r webhook.Receiver, binding bool) string {
		app := fiber.New()
		if binding {
			app.Use(func(c fiber.Ctx) error { _ = c.Bind().JSON(new(struct{})); return c.Next() })
		}
		frameworks.Fiber(app, v, r)
		return serveFiber(t, app)
	},
	"lambda": func(t *testing.T, v *webhook.Verifier, r webhook.Receiver, _ bool) string {
		return testkit.Serve(t, gateway(t, frameworks.Lambda(v, r), false))
	},
	"lambda-base64": func(t *testing.T, v *webhook.Verifier, r webhook.Receiver, _ bool) string {
		return testkit.Serve(t, gateway(t, frameworks.Lambda(v, r), true))
	},
}

func serveFiber(t *testing.T, app *fiber.App) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	go func() { _ = app.Listener(listener, fiber.ListenConfig{DisableStartupMessage: true}) }()
	t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections()
		testkit.Must(t, app.Shutdown())
	})
	return "http://" + listener.Addr().String()
}

// gateway stands for API Gateway, and speaks its v2 JSON to Lambda's real handler.
func gateway(t *testing.T, fn frameworks.LambdaHandler, encode bool) http.HandlerFunc {
	handler := lambda.NewHandler(fn)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		raw, _ := io.ReadAll(r.Body)
		body, headers := string(raw), map[string]string{}
		if encode {
			body = base64.StdEncoding.EncodeToString(raw)
		}
		for name, values := range r.Header {
			headers[strings.ToLower(name)] = strings.Join(values, ",")
		}
		event, _ := json.Marshal(map[string]any{"version": "2.0", "headers": headers, "body": body, "isBase64Encoded": encode})
		out, err := handler.Invoke(r.Context(), event)
		testkit.ErrorIs(t, err, nil)

		var reply struct {
			StatusCode int
			Headers    map[string]string
		}
		testkit.ErrorIs(t, json.Unmarshal(out, &reply), nil)
		for name, value := range reply.Headers {
			w.Header().Set(name, value)
		}
		w.WriteHeader(reply.StatusCode)
	})
}

// kept is what a receiver holds on to after it has returned.
type kept struct {
	event    events.Event
	delivery webhook.Delivery
}

type service struct {
	*sonarviewtest.Server
	url string
	log testkit.Buffer
	got chan kept
}

func newService(t *testing.T, mount mounting, binding bool) *service {
	s := &service{Server: sonarviewtest.NewServer(nil), got: make(chan kept, 100)}
	t.Cleanup(s.Close)
	client := s.Client()
	cache := webhook.NewSecretCache(func(ctx context.Context) ([]webhook.Secret, error) {
		// The fetch outlives deliveries, so it must not hold a context that gin or fiber recycles.
		testkit.Equal(t, fmt.Sprintf("%.19v", ctx), "context.Background.")
		return client.Secrets(ctx)
	}, &webhook.CacheOptions{MinInterval: time.Millisecond})
	v := webhook.NewVerifier(cache, &webhook.Options{Logger: s.log.Logger()})
	s.url = mount(t, v, webhook.ReceiverFunc(func(ctx context.Context, e events.Event) error {
		if e.Common().ExternalID == "panic" {
			panic("boom")
		}
		d, _ := webhook.FromContext(ctx)
		s.got <- kept{e, d}
		return nil
	}), binding) + "/hooks/sign"
	s.SetEndpoint(s.url)
	return s
}

func (s *service) post(t *testing.T, body []byte, header http.Header) (status int, retryAfter string) {
	t.Helper()
	r, err := http.NewRequest(http.MethodPost, s.url, bytes.NewReader(body))
	testkit.Must(t, err)
	r.Header = header
	r.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(r)
	testkit.Must(t, err)
	defer resp.Body.Close()
	return resp.StatusCode, resp.Header.Get("Retry-After")
}

// signature splits the header at its comma, as some gateways do.
func signature(key webhook.Secret, body []byte) http.Header {
	return http.Header{webhook.SignatureHeader: strings.Split(webhooktest.Sign(key, body), ",")}
}

func payload(externalID string) []byte {
	return webhooktest.Payload(&events.DocCanceled{Base: events.Base{Envelope: events.Envelope{ExternalID: externalID}}})
}

func TestEachFramework(t *testing.T) {
	for name, mount := range mountings {
		t.Run(name, func(t *testing.T) {
			s := newService(t, mount, false)
			for _, id := range []string{"ação before", "ação after"} {
				testkit.Must(t, s.Cancel(s.Create(sonarviewtest.Document{ExternalID: id}).ID))
				testkit.Equal(t, len(s.got), 1)
				testkit.Equal(t, (<-s.got).event.Common().ExternalID, id)
				s.RotateKey()
			}
			key := s.Key("")

			status, _ := s.post(t, payload("forged"), signature(webhook.NewSecret(key.KeyID, "guess"), payload("forged")))
			testkit.Equal(t, status, 401)
			testkit.Equal(t, len(s.got), 0)
			status, retryAfter := s.post(t, payload("panic"), signature(key, payload("panic")))
			testkit.Equal(t, status, 503)
			testkit.Equal(t, retryAfter, "30")

			// Later requests reuse the framework's buffers.
			for i := range 50 {
				s.post(t, payload(fmt.Sprint(i)), signature(key, payload(fmt.Sprint(i))))
			}
			testkit.Equal(t, len(s.got), 50)
			for i := range len(s.got) {
				k := <-s.got
				testkit.Equal(t, k.event.Common().ExternalID, fmt.Sprint(i))
				testkit.Equal(t, k.delivery, webhook.Delivery{Body: payload(fmt.Sprint(i)), KeyID: key.KeyID, KeyScope: key.Scope})
			}
		})
	}
}

func TestBindingMiddlewareIsNamed(t *testing.T) {
	for name, want := range map[string]int{"chi": 503, "gin": 503, "echo": 503, "fiber": 200} { // fiber keeps the body
		t.Run(name, func(t *testing.T) {
			s := newService(t, mountings[name], true)
			status, _ := s.post(t, payload("x"), signature(s.Key(""), payload("x")))
			testkit.Equal(t, status, want)
			testkit.Equal(t, strings.Contains(s.log.String(), "body_consumed"), want == 503)
		})
	}
}

func TestFiberDoesNotInflateTheBody(t *testing.T) {
	s := newService(t, mountings["fiber"], false)
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = w.Write(payload("x"))
	testkit.Must(t, w.Close())
	header := signature(s.Key(""), payload("x"))
	header.Set("Content-Encoding", "gzip")
	status, _ := s.post(t, zipped.Bytes(), header)
	testkit.Equal(t, status, 401)
	testkit.Contains(t, &s.log, "gzip")
}

// A frozen refresh sees its timeout pass. The thawed call must fetch again,
// rather than trust the old list as if the API were down.
func TestLambdaFreezeKeepsNoRevokedKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		old, fetches := webhook.NewSecret("old", "a"), make(chan []webhook.Secret, 1)
		cache := webhook.NewSecretCache(func(ctx context.Context) ([]webhook.Secret, error) {
			select {
			case list := <-fetches:
				return list, nil
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}, &webhook.CacheOptions{Logger: testkit.Quiet})
		v := webhook.NewVerifier(cache, &webhook.Options{Logger: testkit.Quiet})
		invoke := func() int {
			w := httptest.NewRecorder()
			gateway(t, frameworks.Lambda(v, new(webhook.Router)), true).ServeHTTP(w, webhooktest.NewRawRequest(old, payload("x")))
			return w.Code
		}

		fetches <- []webhook.Secret{old}
		testkit.Equal(t, invoke(), 200)
		time.Sleep(4 * time.Minute)
		testkit.Equal(t, invoke(), 200) // This starts a refresh, which gets no further.
		time.Sleep(time.Hour)
		fetches <- []webhook.Secret{webhook.NewSecret("new", "b")}
		testkit.Equal(t, invoke(), 401)
	})
}

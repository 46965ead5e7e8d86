package frameworks_test

import (
	"context"
	"net/http"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/gofiber/fiber/v3"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/examples/frameworks"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/webhook"
)

type traceKey struct{}

func TestTraceContextUnderFiber(t *testing.T) {
	for name, c := range map[string]struct {
		mount func(*fiber.App, *webhook.Verifier, webhook.Receiver)
		trace any
	}{
		"plain adaptor": {frameworks.Fiber, nil},
		"with traces":   {frameworks.FiberWithTraces, "trace"},
	} {
		t.Run(name, func(t *testing.T) {
			app := fiber.New()
			app.Use(func(c fiber.Ctx) error {
				c.SetContext(context.WithValue(c.Context(), traceKey{}, "trace"))
				return c.Next()
			})
			c.mount(app, quietVerifier(), webhook.ReceiverFunc(func(ctx context.Context, _ events.Event) error {
				testkit.Equal(t, ctx.Value(traceKey{}), c.trace)
				return nil
			}))
			testkit.Equal(t, deliver(t, serveFiber(t, app), "x"), 200)
		})
	}
}

// Each host here gives the receiver a context that it reuses for later HTTP requests.
func TestKeptContextShowsNoLaterValues(t *testing.T) {
	for name, serve := range map[string]func(*testing.T, webhook.Receiver) string{
		"fiber": func(t *testing.T, r webhook.Receiver) string {
			app := fiber.New()
			app.Use(func(c fiber.Ctx) error { c.Locals("user", "current"); return c.Next() })
			frameworks.Fiber(app, quietVerifier(), r)
			return serveFiber(t, app)
		},
		"gin's context in Dispatch": func(t *testing.T, r webhook.Receiver) string {
			engine := defaultGin()
			engine.POST("/hooks/sign", func(c *gin.Context) {
				c.Set("user", "current")
				body, _ := c.GetRawData()
				c.Status(quietVerifier().Dispatch(c, body, c.GetHeader(webhook.SignatureHeader), r).StatusCode)
			})
			return testkit.Serve(t, engine.ServeHTTP)
		},
	} {
		t.Run(name, func(t *testing.T) {
			kept := make(chan context.Context, 1)
			url := serve(t, webhook.ReceiverFunc(func(ctx context.Context, _ events.Event) error {
				testkit.Equal(t, ctx.Value("user"), "current")
				if len(kept) > 0 {
					testkit.Equal(t, (<-kept).Value("user"), nil)
				}
				kept <- ctx
				return nil
			}))
			for range 10 {
				testkit.Equal(t, deliver(t, url, "x"), http.StatusOK)
			}
		})
	}
}

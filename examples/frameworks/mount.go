// Package frameworks shows the shortest correct way to mount the webhook in
// chi, gin, echo, fiber and AWS Lambda. Its tests run each through the real
// framework.
package frameworks

import (
	"net/http"

	"github.com/gin-gonic/gin"
	"github.com/go-chi/chi/v5"
	"github.com/gofiber/fiber/v3"
	"github.com/gofiber/fiber/v3/middleware/adaptor"
	"github.com/labstack/echo/v5"

	"github.com/sonarview-go/sonarsign/webhook"
)

// Chi mounts the webhook on a chi router.
func Chi(router chi.Router, v *webhook.Verifier, receiver webhook.Receiver) {
	router.Handle("/hooks/sign", v.Handler(receiver))
}

// Gin mounts the webhook on a gin engine. The receiver gets the HTTP request's
// context, never the *gin.Context, which gin recycles.
func Gin(engine *gin.Engine, v *webhook.Verifier, receiver webhook.Receiver) {
	engine.POST("/hooks/sign", gin.WrapH(v.Handler(receiver)))
}

// Echo mounts the webhook on an echo server.
func Echo(server *echo.Echo, v *webhook.Verifier, receiver webhook.Receiver) {
	server.POST("/hooks/sign", echo.WrapHandler(v.Handler(receiver)))
}

// Fiber mounts the webhook on a fiber app. The adaptor passes the raw bytes,
// where Body() would inflate them, and the handler copies what it hands on.
func Fiber(app *fiber.App, v *webhook.Verifier, receiver webhook.Receiver) {
	app.Post("/hooks/sign", adaptor.HTTPHandler(v.Handler(receiver)))
}

// FiberWithTraces is [Fiber] for an app whose middleware calls c.SetContext, as
// tracing middleware does. The plain adaptor does not pass that context on.
func FiberWithTraces(app *fiber.App, v *webhook.Verifier, receiver webhook.Receiver) {
	handler := v.Handler(receiver)
	app.Post("/hooks/sign", adaptor.HTTPHandlerWithContext(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if ctx, ok := adaptor.LocalContextFromHTTPRequest(r); ok {
			r = r.WithContext(ctx)
		}
		handler.ServeHTTP(w, r)
	})))
}

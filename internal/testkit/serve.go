package testkit

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

// Serve runs h on loopback until the test ends, and returns its URL.
func Serve(t testing.TB, h http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

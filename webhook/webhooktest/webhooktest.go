// Package webhooktest builds signed deliveries for testing a receiver, with no
// server and no network.
//
// The payloads follow the provider's pages and this SDK's assumptions. For
// retries, rotations and the API, use package sonarviewtest.
package webhooktest

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/http/httptest"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/webhook"
)

// Sign returns the value of [webhook.SignatureHeader] for body.
func Sign(secret webhook.Secret, body []byte) string {
	mac := hmac.New(sha256.New, []byte(secret.Reveal()))
	mac.Write(body)
	return "keyId=" + secret.KeyID + ",sha256=" + hex.EncodeToString(mac.Sum(nil))
}

// NewRequest returns a signed delivery of [Payload](e), to pass to a handler's
// ServeHTTP. If e states no origin, the body states the secret's.
func NewRequest(secret webhook.Secret, e events.Event) *http.Request {
	origin := events.Origin{SignedScope: secret.Scope, ClaimedOrganization: secret.Organization}
	return NewRawRequest(secret, payload(e, origin))
}

// NewRawRequest returns a signed delivery of any bytes, to pass to a handler's
// ServeHTTP.
func NewRawRequest(secret webhook.Secret, body []byte) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set(webhook.SignatureHeader, Sign(secret, body))
	return r
}

package webhook

import (
	"errors"
	"fmt"
)

// ErrSkip is a [Receiver]'s way to acknowledge an event but record nothing as
// done: behind dedupe.Once, a resend reaches the receiver again. Wrap it
// with a reason, as in fmt.Errorf("not our order: %w", ErrSkip), to have that
// reason logged as a warning.
// Joined with another error, it counts for nothing and the delivery fails.
var ErrSkip = errors.New("webhook: event skipped")

// The ways in which a delivery fails, for errors.Is. Two more come from package
// events: ErrInvalidPayload and ErrWrongOrganization. [StatusCode] gives the
// answer to each.
var (
	// ErrMethodNotAllowed is an HTTP request other than POST.
	ErrMethodNotAllowed = errors.New("webhook: the method is not POST; look for a redirect in front of this endpoint")
	// ErrMissingSignature is an HTTP request without [SignatureHeader].
	ErrMissingSignature = errors.New("webhook: the X-Sonar-Signature header is missing; if the provider sent this, check that your proxies pass the header on")
	// ErrMalformedSignature is a header without one key id and one digest.
	ErrMalformedSignature = errors.New("webhook: the X-Sonar-Signature header does not have the form keyId=<id>,sha256=<digest>")
	// ErrUnknownKey is a key id that an up-to-date list does not hold.
	ErrUnknownKey = errors.New("webhook: the key is not in the secrets list; check that the API key belongs to the account that sends the webhooks")
	// ErrBadSignature is a digest that is not the body's.
	ErrBadSignature = errors.New("webhook: the signature does not match; unless this is a forgery, check that nothing rewrites the body")
	// ErrSecretsUnavailable is a store that could not say whether the key exists.
	ErrSecretsUnavailable = errors.New("webhook: the secrets list is unavailable")
	// ErrUnusableSecret is a key that is listed but cannot verify anything.
	ErrUnusableSecret = errors.New("webhook: the key's secret is empty, or it is listed twice with different contents; check the secrets list")
	// ErrBodyTooLarge is a body over Options.MaxBodyBytes, or over the limit of
	// an http.MaxBytesReader in front.
	ErrBodyTooLarge = errors.New("webhook: the body is over the limit; if the provider sent it, raise Options.MaxBodyBytes")
	// ErrBodyConsumed is a body that earlier middleware read or replaced.
	ErrBodyConsumed = errors.New("webhook: the body was already read or replaced; mount this handler before any middleware that reads the body")
	// ErrBodyUnreadable is a body that was cut short or stalled.
	ErrBodyUnreadable = errors.New("webhook: the body did not arrive whole; check the network and proxies")
	// ErrReceiverFailed wraps a receiver's error, or a wrapped handler's 4xx or 5xx.
	ErrReceiverFailed = errors.New("webhook: the receiver failed")
	// ErrReceiverPanicked is a panic in a receiver or a wrapped handler.
	ErrReceiverPanicked = errors.New("webhook: the receiver panicked")
	// ErrReceiverTimeout is a receiver that failed after its time was up.
	ErrReceiverTimeout = errors.New("webhook: the receiver ran out of time; move slow work to a queue, or raise Options.Timeout")
	// ErrUnsafeStatus is a wrapped handler's 410 or 3xx, which was sent as 503.
	ErrUnsafeStatus = errors.New("webhook: the wrapped handler answered 410 or a redirect, which would lose the event, so 503 was sent; check its routes")
)

var errEmptyList = fmt.Errorf("%w: it holds no keys", ErrSecretsUnavailable)

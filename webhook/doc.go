// Package webhook verifies Sonarview Sign's deliveries and hands them on as
// typed events.
//
// A [Verifier] does the work, in one of four ways:
//
//   - [Verifier.Handler] calls a [Receiver], such as a [Router], with the event.
//   - [Verifier.Middleware] guards an http.Handler of your own.
//   - [Verifier.Dispatch] is Handler for hosts without net/http, such as Lambda.
//   - [Verifier.Verify] checks the signature and leaves the rest to you.
//
// [Forward] turns an http.Handler of your own into a Receiver.
//
// The keys come from a [SecretStore]. Use a [SecretCache]: the provider adds
// and changes keys without notice.
//
// The provider signs no timestamp and sends no event id, so a delivery can be
// repeated at any time. Package inbox makes a receiver run once for each event.
//
// # Answers
//
//	200  the receiver returned nil or ErrSkip
//	401  the signature is missing, malformed or wrong, or its key is not listed
//	403  the event is another organization's
//	405  the method is not POST
//	413  the body is over the limit
//	503  anything that may be the receiving side's fault; the provider retries
//
// The answer is never 410, which stops deliveries, nor a redirect, and it
// carries no detail. The cause goes to the log and to Options.Observe.
package webhook

// Package sonarsign is an SDK for the webhooks of Sonarview Sign, an e-signature
// service. This package is only the overview.
//
// The SDK is written from two pages of the provider's documentation and has not
// run against the live service. docs/contract.md says what is documented, what is
// assumed, and how to override each assumption.
//
// # Receiving events
//
// Fetch the signing keys with an API client, cache them, and mount a handler:
//
//	client, err := sonarview.NewClient(baseURL, apiKey, nil)
//	if err != nil { return err }
//	secrets := webhook.NewSecretCache(client.Secrets, nil)
//	v := webhook.NewVerifier(secrets, nil)
//	mux.Handle("/hooks/sign", v.Handler(&webhook.Router{DocCompleted: archive}))
//
// Only verified events reach archive, and they keep arriving when the provider
// changes keys. An error from it makes the provider try again, for about 7 days.
//
// # Losing none, and acting once
//
// The provider repeats deliveries, reorders them, and gives up with no alarm.
// Wrap the receiver in dedupe.Once, and run reconcile.Run once a day. If the
// account holds several organizations, add reconcile.Confirm. Both need each
// request's number, which no event carries: store it when you create the request.
//
// # Packages
//
//   - [github.com/sonarview-go/sonarsign/events]: the payloads, and what they prove
//   - [github.com/sonarview-go/sonarsign/webhook]: keys, verifying and dispatch
//   - [github.com/sonarview-go/sonarsign/webhook/dedupe]: once-only processing
//   - [github.com/sonarview-go/sonarsign/sonarview]: Secrets, Status, Resend and Download
//   - [github.com/sonarview-go/sonarsign/sonarview/reconcile]: the daily check, and Confirm
//   - [github.com/sonarview-go/sonarsign/webhook/webhooktest]: signed requests for tests
//   - [github.com/sonarview-go/sonarsign/sonarview/sonarviewtest]: a fake provider
package sonarsign

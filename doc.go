// Package sonarsign is an SDK for the webhooks of Sonarview Sign, an e-signature
// service. This package is only the overview.
//
// The SDK is written from two pages of the provider's documentation, and has not
// run against the live service. docs/contract.md says what is documented and what
// is assumed. A profile, which is a small JSON file, corrects the assumptions.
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
// Only events that are signed with one of your account's keys reach archive, and
// they keep arriving when the provider changes its keys. If archive returns an
// error, the provider tries again for about 7 days.
//
// # In production
//
// An event can arrive twice or never, and another organization that holds your
// account's key can sign a false one. Package inbox closes those three gaps, in
// PostgreSQL or SQLite.
//
// # Packages
//
// The core:
//
//   - [github.com/sonarview-go/sonarsign/events]: the typed events, and what they prove
//   - [github.com/sonarview-go/sonarsign/webhook]: keys, verifying and handlers
//   - [github.com/sonarview-go/sonarsign/sonarview]: the API client and the profile
//
// For production:
//
//   - [github.com/sonarview-go/sonarsign/sonarview/inbox]: stores, confirms and recovers events, and runs each once
//   - [github.com/sonarview-go/sonarsign/sonarview/inbox/console]: a page on which support staff see and mend problems
//   - [github.com/sonarview-go/sonarsign/sonarview/inbox/pgxstore]: the inbox's store on pgx
//   - [github.com/sonarview-go/sonarsign/webhook/dedupe]: the ledger and its transaction
//   - [github.com/sonarview-go/sonarsign/sonarview/reconcile]: confirming and recovering without the inbox
//
// For tests:
//
//   - [github.com/sonarview-go/sonarsign/webhook/webhooktest]: signed deliveries
//   - [github.com/sonarview-go/sonarsign/sonarview/sonarviewtest]: a fake provider
package sonarsign

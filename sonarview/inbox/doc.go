// Package inbox gives the whole guarantee in five lines: no forged event is
// accepted, no refusal or ending is lost, and none is applied twice.
//
//	store := inbox.SQL(db, dedupe.PostgreSQL, "loans") // or pgxstore.New(pool, "loans")
//	box := inbox.New(client, store, &webhook.Router{DocCompleted: pay}, nil)
//	if err := box.Migrate(ctx); err != nil { return err }
//	mux.Handle("/hooks/sign", box)
//	go box.Run(ctx)
//
// Call [Inbox.Track] for each signature request that you create. The inbox runs
// your receiver only for those.
//
// # A delivery
//
//  1. The inbox verifies the signature, and stores the exact bytes.
//  2. If the token is not tracked, it answers 200 and holds the delivery. The first
//     check after you track the token processes it.
//  3. If the event is already done, it answers 200.
//  4. If the signing key does not prove that your organization sent the event, it
//     asks the API, and goes on only if the API confirms it.
//  5. It runs your receiver. What the receiver writes through dedupe.Tx, or
//     pgxstore.Tx, commits together with the mark that says "done".
//
// Views and events of unknown type have no mark, so they run at each arrival. A
// doc_signed of a completed envelope counts as its completion too, and
// DocCompleted runs once, whichever of the two arrives.
//
// # A check
//
// [Inbox.Run] calls [Inbox.Check] each minute. A check first processes the stored
// deliveries that are held or have failed. Then it asks the API about each open
// signature request, once a day, and runs the events whose webhooks never came.
// Any number of replicas may do this at once.
//
// [Inbox.Health] says when a person is needed. docs/production.md and
// docs/operations.md, in the repository, show the rest step by step.
package inbox

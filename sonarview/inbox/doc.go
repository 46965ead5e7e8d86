// Package inbox gives the whole guarantee in five lines: no forged event is
// accepted, no refusal or ending is lost, and none is applied twice.
//
//	store := inbox.SQL(db, inbox.PostgreSQL, "loans") // or pgxstore.New(pool, "loans")
//	box := inbox.New(client, store, &webhook.Router{DocCompleted: pay}, nil)
//	if err := box.Migrate(ctx); err != nil { return err }
//	mux.Handle("/hooks/sign", box)
//	go box.Run(ctx)
//
// Call [Inbox.Track] for each signature request that you create, or set Options.Adopt
// to look them up as their events arrive. The inbox runs your receiver only for those.
//
// # A delivery
//
//  1. The inbox verifies the signature.
//  2. If the token is not tracked, it holds the delivery. The first check after you
//     track the token processes it.
//  3. If the event is already done, nothing runs.
//  4. If the signing key does not prove that your organization sent the event, it
//     asks the API, and goes on only if the API confirms it.
//  5. It runs your receiver. What the receiver writes through [Tx], or pgxstore.Tx,
//     commits together with the mark that says "done".
//
// It answers 200 only once the exact bytes are stored.
//
// Views and events of unknown type have no mark. They run at each arrival, but identical
// ones that are held together run once. A completion is two events, doc_signed and
// doc_completed, each with its own mark.
//
// # A check
//
// [Inbox.Run] calls [Inbox.Check] each minute. A check first processes the stored
// deliveries that are held or have failed. Then it asks the API about each open
// signature request, once a day, and runs the events whose webhooks never came. With
// Options.Archive, it also keeps each signed PDF. Any number of replicas may do this at once.
//
// # When a person is needed
//
// [Inbox.Health] says that one is, and [Inbox.Problems] says for what. Package console
// shows both to people who do not write code. docs/production.md and docs/operations.md,
// in the repository, show the rest step by step.
package inbox

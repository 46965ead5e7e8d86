// Package reconcile asks the source of truth. The provider calls its webhooks a
// convenience: it gives up after 7 days with no alarm, and a key that several
// organizations share proves none of them. Only the status query is certain.
//
// [Run] is the daily check, which recovers what was missed. [Confirm] checks
// each delivery against your own records and the status query. Give both the
// same receiver, with dedupe.Once inside, and an event fires once whichever way
// it comes.
package reconcile

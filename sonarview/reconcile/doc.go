// Package reconcile asks the API what really happened. Webhooks alone are not
// enough: the provider gives up after about 7 days with no alarm, and a key that
// several organizations share proves none of them.
//
// [Run] is the daily check, which recovers missed refusals and endings. [Confirm]
// checks each delivery against your own records and the API. Give both the same
// receiver, with dedupe.Once inside, and an event runs once whichever way it comes.
//
// Package inbox assembles these parts and keeps the records for you. Prefer it,
// unless your data is in neither PostgreSQL nor SQLite.
package reconcile

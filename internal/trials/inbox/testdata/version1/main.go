// Command version1 is a service on the last code that used version 1 of the tables.
// The trials build it inside a copy of that commit.
package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"

	_ "github.com/lib/pq"
	_ "modernc.org/sqlite"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

// receive has no use for doc_signed, and fails for an external id that says so.
func receive(ctx context.Context, e events.Event) error {
	base := e.Common()
	switch {
	case base.Type == events.TypeDocSigned:
		return webhook.ErrSkip
	case strings.HasPrefix(base.ExternalID, "failing"):
		return errors.New("the old receiver has a bug")
	}
	tx, err := dedupe.Tx(ctx)
	if err == nil {
		_, err = tx.ExecContext(ctx, `INSERT INTO effects VALUES ($1, $2)`, base.Token, string(base.Type))
	}
	return err
}

// call lets the test use a method of the inbox's, through JSON.
func call(ctx context.Context, box *inbox.Inbox, method string, r inbox.Request) (any, error) {
	switch method {
	case "Track":
		return nil, box.Track(ctx, r)
	case "Check":
		_, err := box.Check(ctx)
		return nil, err
	case "Sync":
		_, err := box.Sync(ctx, r.Token)
		return nil, err
	case "Erase":
		return nil, box.Erase(ctx, r.Token)
	case "Replay":
		return nil, box.Replay(ctx, r.Token, events.TypeDocCompleted)
	case "Find":
		return box.Find(ctx, r.Token)
	}
	return nil, errors.New("no such method")
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// main prints its URL once it has started, and serves until its input is closed.
func main() {
	dialect, source, api, key := dedupe.Dialect(os.Args[1]), os.Args[2], os.Args[3], os.Args[4]
	db := must(sql.Open(map[dedupe.Dialect]string{dedupe.PostgreSQL: "postgres", dedupe.SQLite: "sqlite"}[dialect], source))
	client := must(sonarview.NewClient(api, key, &sonarview.Options{Organization: "lender", MaxAttempts: 1}))
	box := inbox.New(client, inbox.SQL(db, dialect, "loans"), webhook.ReceiverFunc(receive), nil)
	must(0, box.Migrate(context.Background()))

	mux := http.NewServeMux()
	mux.Handle("/hook", box)
	mux.HandleFunc("/{method}", func(w http.ResponseWriter, r *http.Request) {
		var request inbox.Request
		must(0, json.NewDecoder(r.Body).Decode(&request))
		if result, err := call(r.Context(), box, r.PathValue("method"), request); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		} else {
			must(0, json.NewEncoder(w).Encode(result))
		}
	})
	fmt.Println(httptest.NewServer(mux).URL)
	must(io.Copy(io.Discard, os.Stdin))
}

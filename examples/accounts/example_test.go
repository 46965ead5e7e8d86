package accounts_test

import (
	"context"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sonarview-go/sonarsign/examples/accounts"
)

// savedAccounts stands for your own table.
var savedAccounts []accounts.Account

// This example needs PostgreSQL, so it is compiled but not run.
func Example() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	pool, err := pgxpool.New(ctx, "postgres:///bank?pool_max_conns=20")
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()

	service := accounts.New(pool)
	defer service.Close()
	for _, account := range savedAccounts {
		if _, err := service.Resume(ctx, account); err != nil { // Keep the inbox that it returns, to call Track.
			log.Fatal(err)
		}
	}

	server := &http.Server{Addr: ":8080", Handler: service, ReadHeaderTimeout: 10 * time.Second}
	go func() {
		log.Print(server.ListenAndServe())
		stop()
	}()
	<-ctx.Done()
	if err := server.Shutdown(context.Background()); err != nil { // It waits for the deliveries that are being answered.
		log.Print(err)
	}
}

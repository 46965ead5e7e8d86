package dedupetest_test

import (
	"context"
	"fmt"

	"github.com/sonarview-go/sonarsign/webhook/dedupe"
	"github.com/sonarview-go/sonarsign/webhook/dedupe/dedupetest"
)

func ExampleCheckLedger() {
	ledger := dedupe.NewMemory(nil) // In your test, use your own ledger on its real database.
	if err := dedupetest.CheckLedger(context.Background(), ledger); err != nil {
		fmt.Println(err) // It has a line for each broken promise.
		return
	}
	fmt.Println("the ledger keeps its promises")
	// Output: the ledger keeps its promises
}

package events_test

import (
	"fmt"
	"log"

	"github.com/sonarview-go/sonarsign/events"
)

func ExampleParse() {
	e, err := events.Parse([]byte(`{"event_type":"doc_refused","token":"t-1","status":"in_progress",
		"signers":[{"name":"Ana","status":"declined"}],"rejected_reason":"Wrong price."}`))
	if err != nil {
		log.Fatal(err)
	}
	if refusal, ok := e.(*events.DocRefused); ok {
		fmt.Println(refusal.Who().Name, "refused:", refusal.Reason)
	}
	// Output: Ana refused: Wrong price.
}

func ExampleStatus_Advances() {
	stored := events.StatusSent
	for _, arrived := range []events.Status{events.StatusCompleted, events.StatusInProgress} {
		if arrived.Advances(stored) {
			stored = arrived
		}
	}
	fmt.Println(stored)
	// Output: completed
}

package testkit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

// Body is a payload for benchmarks.
type Body struct {
	Name    string
	Signers int
	Bytes   []byte
}

// Bodies returns a completion for each number of signers, compact and indented,
// with accented names and a long link whose ampersands are escaped.
func Bodies(signers ...int) []Body {
	names := []string{"João Conceição", "Luíza Araújo", "André Gonçalves", "Inês Simões"}
	var bodies []Body
	for _, n := range signers {
		e := &events.DocCompleted{SignedFile: "https://files.example.invalid/signed/2f7d5e4a1b90.pdf" +
			"?X-Algorithm=HMAC-SHA256&X-Credential=KEYID%2F20270102%2Fsa-east-1%2Frequest&X-Date=20270102T090000Z" +
			"&X-Expires=86400&X-SignedHeaders=host&X-Signature=" + strings.Repeat("9c61", 16)}
		e.ExternalID = "order-20270102"
		e.Origin = events.Origin{SignedScope: events.ScopeOrganization, ClaimedOrganization: "org-1"}
		for i := range n {
			e.Signers = append(e.Signers, events.Signer{
				Name: names[i%len(names)], Email: fmt.Sprintf("signer%d@example.com", i), Phone: fmt.Sprintf("+55119%08d", i),
			})
		}
		compact := webhooktest.Payload(e)
		var indented bytes.Buffer
		if err := json.Indent(&indented, compact, "", "  "); err != nil {
			panic(err)
		}
		bodies = append(bodies,
			Body{fmt.Sprintf("%d-compact", n), n, compact},
			Body{fmt.Sprintf("%d-indented", n), n, indented.Bytes()})
	}
	return bodies
}

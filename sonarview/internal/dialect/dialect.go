// Package dialect writes what the provider would write under a profile, for the
// fake provider and the command.
package dialect

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/internal/jsonpath"
)

// Complete returns the profile in opts, which may be nil, with its defaults
// filled in. The rest of this package takes a complete profile.
func Complete(opts *sonarview.Options) (*sonarview.Options, error) {
	client, err := sonarview.NewClient("https://unused.invalid", "unused", opts) // It does no I/O.
	if err != nil {
		return nil, err
	}
	profile := client.Options()
	return &profile, nil
}

// Word returns the provider's word for ours: the first in alphabetical order
// that is mapped to it, or else ours.
func Word[W ~string](words map[string]W, ours W) string {
	for _, theirs := range slices.Sorted(maps.Keys(words)) {
		if words[theirs] == ours {
			return theirs
		}
	}
	return string(ours)
}

// Delivery adds an origin to a payload from package webhooktest that has none.
func Delivery(profile *sonarview.Options, payload []byte, scope events.Scope, owner string) []byte {
	var body map[string]any
	if json.Unmarshal(payload, &body) != nil || body == nil {
		return payload
	}
	if scope != "" {
		body["signed_scope"] = Word(profile.Words.Scopes, scope)
	}
	if owner != "" {
		jsonpath.Set(body, profile.Fields.EventOrganization, owner)
	}
	written, _ := json.Marshal(body) // It holds only what JSON gave, and text.
	return written
}

// Package dialect writes what the provider would write under a profile, for the
// fake provider and the command.
package dialect

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/jsonpath"
	"github.com/sonarview-go/sonarsign/sonarview"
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

// EncodeSecret writes a key's bytes as the secrets list would.
func EncodeSecret(encoding, key string) string {
	switch encoding {
	case "base64":
		return base64.StdEncoding.EncodeToString([]byte(key))
	case "hex":
		return hex.EncodeToString([]byte(key))
	}
	return key
}

// DecodeSecret returns the key's bytes, or false if text is not in that encoding.
// Base64 may be in either alphabet, with or without padding.
func DecodeSecret(encoding, text string) (string, bool) {
	key, err := []byte(text), error(nil)
	switch text = strings.TrimSpace(text); encoding {
	case "base64":
		key, err = base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/", "=", "").Replace(text))
	case "hex":
		key, err = hex.DecodeString(text)
	}
	return string(key), err == nil
}

// Package profiletext holds the spellings on which the client, the fake provider and
// the command must agree: those of a profile, and of a signing key under it.
package profiletext

import "strings"

// Placeholder is what sonarview check writes for a value that the user must
// choose. The check fails whenever it prints one, and the client refuses it.
const Placeholder = "CHOOSE"

// FoldWord returns the form in which words are compared.
func FoldWord(word string) string { return strings.ToLower(strings.TrimSpace(word)) }

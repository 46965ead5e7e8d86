// Package profiletext holds the spelling on which the client, which reads a
// profile, and sonarview check, which writes one, must agree.
package profiletext

import "strings"

// Placeholder is what sonarview check writes for a value that the user must
// choose. The check fails whenever it prints one, and the client refuses it.
const Placeholder = "CHOOSE"

// FoldWord returns the form in which words are compared.
func FoldWord(word string) string { return strings.ToLower(strings.TrimSpace(word)) }

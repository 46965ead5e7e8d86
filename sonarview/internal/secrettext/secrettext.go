// Package secrettext converts between a signing key's bytes and the text that the
// provider shows for it. The profile key secrets.encoding names the encoding.
package secrettext

import (
	"encoding/base64"
	"encoding/hex"
	"strings"
)

// Encodings lists the encodings that a profile can name.
func Encodings() []string { return []string{"text", "base64", "hex"} }

// Encode writes a key's bytes as the secrets list would.
func Encode(encoding, key string) string {
	switch encoding {
	case "base64":
		return base64.StdEncoding.EncodeToString([]byte(key))
	case "hex":
		return hex.EncodeToString([]byte(key))
	}
	return key
}

// Decode returns the key's bytes, or false if text is not in that encoding. Base64
// may be in either alphabet, with or without padding: no text means two keys.
func Decode(encoding, text string) (key string, ok bool) {
	var (
		decoded []byte
		err     error
	)
	switch trimmed := strings.TrimSpace(text); encoding {
	case "base64":
		standard := strings.NewReplacer("-", "+", "_", "/").Replace(trimmed)
		decoded, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(standard, "="))
	case "hex":
		decoded, err = hex.DecodeString(trimmed)
	default:
		return text, true
	}
	if err != nil {
		return "", false
	}
	return string(decoded), true
}

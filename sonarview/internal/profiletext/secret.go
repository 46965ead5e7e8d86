package profiletext

import (
	"encoding/base64"
	"encoding/hex"
	"strings"
)

// SecretEncodings lists the encodings that a profile can name.
func SecretEncodings() []string { return []string{"text", "base64", "hex"} }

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

// DecodeSecret returns the key's bytes, or false if text is not in that encoding. Base64
// may be in either alphabet, with or without padding: no text means two keys.
func DecodeSecret(encoding, text string) (key string, ok bool) {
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

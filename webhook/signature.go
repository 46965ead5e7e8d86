package webhook

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"
)

// SignatureHeader is the header that carries a delivery's key id and digest.
const SignatureHeader = "X-Sonar-Signature"

const maxHeaderBytes = 4096

// signature is a parsed header: keyId=<id>,sha256=<HMAC-SHA256 of the body>.
type signature struct {
	keyID  string // points into the header, which a framework may reuse
	digest [sha256.Size]byte
}

// signatureOf returns the signature header. Gateways may split it at the
// comma, and adapters may store it under a name in lower case.
func signatureOf(h http.Header) string {
	values, ok := h[SignatureHeader]
	if !ok {
		for name, v := range h {
			if strings.EqualFold(name, SignatureHeader) {
				values = append(values, v...)
			}
		}
	}
	return strings.Join(values, ",")
}

// parseSignature ignores order, spaces, the case of names, repeats and extra
// parameters. Its errors never quote the header, which may hold a digest.
func parseSignature(header string) (signature, error) {
	if len(header) > maxHeaderBytes {
		return signature{}, malformed("over 4096 bytes")
	}
	if strings.TrimSpace(header) == "" {
		return signature{}, ErrMissingSignature
	}

	var (
		sig       signature
		hasDigest bool
	)
	for param := range strings.SplitSeq(header, ",") {
		name, value, _ := strings.Cut(param, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		switch {
		case strings.EqualFold(name, "keyId"):
			if value == "" || sig.keyID != "" && value != sig.keyID {
				return signature{}, malformed("keyId is empty or has two values")
			}
			sig.keyID = value
		case strings.EqualFold(name, "sha256"):
			digest, ok := decodeDigest(value)
			if !ok {
				return signature{}, malformed("sha256 is not 32 bytes in hex or padded base64")
			}
			if hasDigest && digest != sig.digest {
				return signature{}, malformed("sha256 has two values")
			}
			sig.digest, hasDigest = digest, true
		}
	}

	if sig.keyID == "" {
		return signature{}, malformed("no keyId")
	}
	if !hasDigest {
		return signature{}, malformed("no sha256")
	}
	return sig, nil
}

var strictBase64 = base64.StdEncoding.Strict()

// decodeDigest accepts hex and padded base64, as the provider does not say
// which it uses. Their lengths differ.
func decodeDigest(text string) (digest [sha256.Size]byte, ok bool) {
	var (
		buf [sha256.Size + 1]byte // 44 base64 digits without padding make 33 bytes
		n   int
		err error
	)
	switch len(text) {
	case 64:
		n, err = hex.Decode(buf[:], []byte(text))
	case 44:
		n, err = strictBase64.Decode(buf[:], []byte(text))
	}
	return [sha256.Size]byte(buf[:]), err == nil && n == sha256.Size
}

func malformed(why string) error { return fmt.Errorf("%w: %s", ErrMalformedSignature, why) }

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

// parse ignores order, spaces, the case of names, repeats and extra parameters.
// Its errors never quote the header, which may hold a digest.
func (sig *signature) parse(header string) error {
	if len(header) > maxHeaderBytes {
		return malformed("it is over 4096 bytes long")
	}

	hasDigest := false
	for rest := header; rest != ""; {
		var name, value string
		switch name, value, rest = nextParam(rest); {
		case name == "keyId" || name != "sha256" && strings.EqualFold(name, "keyId"):
			if value == "" || sig.keyID != "" && value != sig.keyID {
				return malformed("keyId is empty or has two values")
			}
			sig.keyID = value
		case name == "sha256" || strings.EqualFold(name, "sha256"):
			earlier := sig.digest
			if !sig.decodeDigest(value) {
				return malformed("sha256 is not 32 bytes in hex or padded base64")
			}
			if hasDigest && earlier != sig.digest {
				return malformed("sha256 has two values")
			}
			hasDigest = true
		}
	}

	switch {
	case sig.keyID != "" && hasDigest:
		return nil
	case strings.TrimSpace(header) == "":
		return ErrMissingSignature
	case hasDigest:
		return malformed("it has no keyId")
	}
	return malformed("it has no sha256")
}

// nextParam splits "name=value,rest". IndexByte is cheaper here than strings.Cut.
func nextParam(s string) (name, value, rest string) {
	if i := strings.IndexByte(s, ','); i >= 0 {
		s, rest = s[:i], s[i+1:]
	}
	if i := strings.IndexByte(s, '='); i >= 0 {
		s, value = s[:i], s[i+1:]
	}
	return strings.TrimSpace(s), strings.TrimSpace(value), rest
}

var strictBase64 = base64.StdEncoding.Strict()

// decodeDigest accepts hex and padded base64, as the provider does not say
// which it uses. Their lengths differ.
func (sig *signature) decodeDigest(text string) bool {
	var (
		n   int
		err error
	)
	switch {
	case len(text) == 64:
		n, err = hex.Decode(sig.digest[:], []byte(text))
	case len(text) == 44 && text[43] == '=':
		n, err = strictBase64.Decode(sig.digest[:], []byte(text))
	}
	return err == nil && n == sha256.Size
}

func malformed(why string) error { return fmt.Errorf("%w: %s", ErrMalformedSignature, why) }

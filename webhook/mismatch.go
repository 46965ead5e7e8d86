package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
)

// mismatchKey marks the context of a second lookup, made because the first one's
// secret did not match. A context, unlike a method, reaches a [SecretCache]
// through any store that wraps it.
type mismatchKey struct{}

// recheck returns nil if the store has a newer secret under the same key id, and
// that one signed body. It leaves that secret in c.
func (v *Verifier) recheck(ctx context.Context, c *check, body []byte) error {
	tried := c.secret
	err := v.lookUp(context.WithValue(ctx, mismatchKey{}, true), c)
	switch {
	case errors.Is(err, ErrSecretsUnavailable):
		return fmt.Errorf("%w; the secret may have changed, but the list could not be fetched again: %w", mismatch(tried, body), err)
	case err != nil:
		return err
	case !c.secret.Equal(tried) && c.secret.key.signed(body, &c.digest):
		return nil
	}
	return mismatch(c.secret, body)
}

// mismatch names the honest mistakes that look like a forgery.
func mismatch(secret Secret, body []byte) error {
	err := withKeyID(ErrBadSignature, secret.KeyID)
	if value := secret.Reveal(); value != strings.TrimSpace(value) {
		err = fmt.Errorf("%w; the secret begins or ends with white space, so remove that if it came from a file or a paste", err)
	}
	if bytes.HasPrefix(body, []byte("\x1f\x8b")) {
		err = fmt.Errorf("%w; the body is compressed with gzip", err)
	}
	return err
}

// withEncoding adds to a mismatch that the body may not be the bytes that were signed.
func withEncoding(err error, contentEncoding string) error {
	if !errors.Is(err, ErrBadSignature) || contentEncoding == "" || strings.EqualFold(contentEncoding, "identity") {
		return err
	}
	return fmt.Errorf("%w; Content-Encoding is %.24q, so check that no proxy compresses or inflates deliveries", err, contentEncoding)
}

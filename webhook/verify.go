package webhook

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"time"

	"github.com/sonarview-go/sonarsign/internal/option"
	"github.com/sonarview-go/sonarsign/internal/usercode"
)

// Options tunes a [Verifier]. Nil, or a zero field, means the default.
type Options struct {
	// MaxBodyBytes is the largest body accepted. Default: 1 MiB.
	MaxBodyBytes int64
	// Timeout ends the context of a receiver or a wrapped handler. It starts
	// once the body has been read and verified. The answer waits until the
	// receiver returns, and one that runs on is logged. Default: 30 seconds.
	Timeout time.Duration
	// OrganizationField is the dotted path of the owner in a delivery's body,
	// such as "data.owner.id". "-" says that the body names no owner.
	// Default: "organization_id".
	OrganizationField string
	// Logger gets failures, and skips that give a reason. HTTP requests whose
	// signature did not hold get 10 lines a minute for each outcome, and then one
	// line that counts the rest. Default: slog.Default().
	Logger *slog.Logger
	// Observe is called once for each HTTP request to Handler, Middleware or
	// Dispatch, with that HTTP request's context. Default: none.
	Observe func(context.Context, Observation)
}

// Verifier checks deliveries against the keys of a [SecretStore]. It is safe
// for concurrent use.
type Verifier struct {
	store     SecretStore
	opts      Options
	strangers *logBudget
	caller    usercode.Caller
}

// NewVerifier returns a verifier that trusts the keys in store.
func NewVerifier(store SecretStore, opts *Options) *Verifier {
	if store == nil {
		panic("webhook: NewVerifier needs a SecretStore")
	}
	v := &Verifier{store: store, strangers: &logBudget{periods: map[Outcome]*logPeriod{}}}
	if opts != nil {
		v.opts = *opts
	}
	option.Default(&v.opts.MaxBodyBytes, 1<<20)
	option.Default(&v.opts.Timeout, 30*time.Second)
	v.opts.Timeout = min(v.opts.Timeout, math.MaxInt64/2) // "For ever" must not overflow.
	v.caller.Timeout, v.caller.Logger = v.opts.Timeout, v.opts.Logger
	return v
}

// Verify checks that header, the value of [SignatureHeader], signs rawBody:
// the bytes exactly as they arrived. It may wait for the store to refresh. It
// does not parse the body; [Delivery.Event] does, and checks the organization.
// Answer an error with its [StatusCode].
func (v *Verifier) Verify(rawBody []byte, header string) (d Delivery, err error) {
	err = v.verify(context.Background(), &d, rawBody, header)
	return d, err
}

// VerifyContext is [Verifier.Verify] with a context that bounds the wait for
// the store.
func (v *Verifier) VerifyContext(ctx context.Context, rawBody []byte, header string) (d Delivery, err error) {
	err = v.verify(ctx, &d, rawBody, header)
	return d, err
}

// verify sets d only on success. The steps fill structs in place, since copying
// them up the calls costs a tenth of a small delivery's check.
func (v *Verifier) verify(ctx context.Context, d *Delivery, rawBody []byte, header string) error {
	var c check
	if err := v.resolve(ctx, &c, header, int64(len(rawBody))); err != nil {
		return err
	}
	return v.authenticate(ctx, &c, d, rawBody)
}

// check is a signature and the key that it names.
type check struct {
	signature
	secret Secret
}

// resolve does all that can be done without the body, so that a delivery which
// is refused, or waits for a key, holds none.
func (v *Verifier) resolve(ctx context.Context, c *check, header string, bodySize int64) error {
	if err := c.parse(header); err != nil {
		return err
	}
	if bodySize > v.opts.MaxBodyBytes {
		return tooLarge(v.opts.MaxBodyBytes)
	}
	return v.lookUp(ctx, c)
}

func (v *Verifier) lookUp(ctx context.Context, c *check) (err error) {
	c.secret, err = v.store.Secret(ctx, c.keyID)
	if err == nil && c.secret.key == nil {
		err = ErrUnusableSecret
	}
	if err != nil {
		if !errors.Is(err, ErrUnknownKey) && !errors.Is(err, ErrUnusableSecret) && !errors.Is(err, ErrSecretsUnavailable) {
			err = fmt.Errorf("%w: %w", ErrSecretsUnavailable, err)
		}
		return withKeyID(err, c.keyID)
	}
	if c.secret.KeyID != c.keyID {
		c.secret.KeyID = strings.Clone(c.keyID)
	}
	return nil
}

func (v *Verifier) authenticate(ctx context.Context, c *check, d *Delivery, body []byte) error {
	if !c.secret.key.signed(body, &c.digest) {
		if err := v.recheck(ctx, c, body); err != nil {
			return err
		}
	}
	d.Body, d.KeyID, d.KeyScope, d.KeyOrganization = body, c.secret.KeyID, c.secret.Scope, c.secret.Organization
	d.ScopeWords, d.OrganizationField = c.secret.scopeWords(), v.opts.OrganizationField
	return nil
}

// withKeyID quotes and shortens the id, which is anyone's text.
func withKeyID(err error, keyID string) error { return fmt.Errorf("%w (keyId %.48q)", err, keyID) }

func tooLarge(limit int64) error { return fmt.Errorf("%w (%d bytes)", ErrBodyTooLarge, limit) }

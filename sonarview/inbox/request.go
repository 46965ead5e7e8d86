package inbox

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/sonarview-go/sonarsign/internal/eventkey"
	"github.com/sonarview-go/sonarsign/sonarview"
)

var (
	// ErrNotFound is a token or external id that the inbox does not know.
	ErrNotFound = errors.New("inbox: no signature request has this token or external id")
	// ErrAmbiguous is an external id that several signature requests have.
	ErrAmbiguous = errors.New("inbox: several signature requests have this external id; give the token of one, which Find shows")
	// ErrNoNumber is a signature request about which the inbox cannot ask the API.
	ErrNoNumber = errors.New("inbox: the signature request has no number, so the API cannot be asked about it; " +
		"give its number to Track or Match, or set routes.status_by_token in the profile")
)

// Request is a signature request of yours. Each text has at most 500 characters.
type Request struct {
	// ID is the number, or 0 if you do not know it. Without it, the inbox can ask
	// the API only if the profile has routes.status_by_token. See [Inbox.Match].
	ID sonarview.RequestID
	// Token is required by Track. Events are matched by it alone.
	Token string
	// ExternalID is the one that you gave the provider, if any. If an event states
	// another, the event is refused.
	ExternalID string
	// Organization is the owner. Default: the one in the client's profile. If
	// neither is set, the inbox takes it from the API's first answer, if that has one.
	Organization string
	// Done says that your system is finished with it. The inbox stores its
	// deliveries, but runs no receiver and makes no check. It cannot be undone; if
	// you set it by mistake, [Inbox.RunIgnored] runs an event.
	Done bool
}

const maxText = 500

func (r Request) clean() Request {
	r.Token, r.ExternalID, r.Organization = cleanToken(r.Token), trim(r.ExternalID), trim(r.Organization)
	return r
}

// check takes a clean Request.
func (r Request) check() error {
	switch {
	case r.Token == "":
		return errors.New("has no Token")
	case r.ID < 0:
		return fmt.Errorf("has the negative ID %d", r.ID)
	}
	for _, text := range []string{r.Token, r.ExternalID, r.Organization} {
		if storable(text, maxText) != text {
			return fmt.Errorf("has a text that is over %d characters, is not UTF-8, or holds U+0000", maxText)
		}
	}
	return nil
}

// trim drops the space and the byte order mark that a file or a paste adds.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
}

func cleanToken(token string) string { return eventkey.Canonical(trim(token)) }

// named returns the tracked signature requests with that token or external id.
func (b *Inbox) named(ctx context.Context, ref string) ([]record, error) {
	if trim(ref) == "" {
		return nil, fmt.Errorf("%w: it is empty", ErrNotFound)
	}
	return b.tables.named(ctx, cleanToken(ref), storable(trim(ref), maxText+1))
}

// one returns the only tracked signature request that ref names.
func (b *Inbox) one(ctx context.Context, ref string) (*record, error) {
	list, err := b.named(ctx, ref)
	switch {
	case err != nil:
		return nil, err
	case len(list) == 0:
		return nil, ErrNotFound
	case len(list) > 1:
		return nil, ErrAmbiguous
	}
	return &list[0], nil
}

// tokenOf is one for the calls that also take a token that is not tracked.
func (b *Inbox) tokenOf(ctx context.Context, ref string) (string, error) {
	r, err := b.one(ctx, ref)
	if err == nil {
		return r.Token, nil
	}
	if errors.Is(err, ErrNotFound) && trim(ref) != "" {
		if known, err := b.tables.knows(ctx, cleanToken(ref)); known || err != nil {
			return cleanToken(ref), err
		}
	}
	return "", err
}

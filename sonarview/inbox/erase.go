package inbox

import (
	"context"
	"errors"

	"github.com/sonarview-go/sonarsign/internal/eventkey"
)

// Erase removes the personal data of one signature request from the inbox's tables: the
// bodies of its deliveries, the texts of its errors, and its notes. The inbox keeps none
// that arrive later. ref is an external id or a token. The token need not be tracked, and
// if it is a UUID, no delivery need have come yet.
//
// Erase also removes the body of any other delivery that states ref as its external id.
// That is only the sender's claim, so the rest of such a token's data stays.
//
// The marks stay, so no event runs again. The token, number, external id and PDF stay
// too. A delivery that was waiting can no longer be processed, so the next check takes
// its event from the API, without a link and perhaps without a reason.
func (b *Inbox) Erase(ctx context.Context, ref string) error {
	token, err := b.tokenOf(ctx, ref)
	if errors.Is(err, ErrNotFound) && eventkey.IsUUID(cleanToken(ref)) {
		token, err = cleanToken(ref), nil
	}
	if err == nil {
		if err = b.tables.erase(ctx, token); err == nil {
			err = b.tables.recordAction(ctx, token, Action{Kind: ActionErase})
		}
	}
	if err != nil && (!errors.Is(err, ErrNotFound) || trim(ref) == "") {
		return err
	}

	claimed, claimErr := b.eraseClaims(ctx, claimText(ref), token)
	switch {
	case claimErr != nil:
		return claimErr
	case err != nil && !claimed:
		return err
	}
	if _, inTx := b.tables.ledger.Session(ctx); inTx {
		return nil // The count would lock the inbox's row until the receiver returns. The next check makes it.
	}
	return b.tables.recountHeldBytes(ctx)
}

// eraseClaims reports whether any delivery states the external id. The token that ref names has its action already.
func (b *Inbox) eraseClaims(ctx context.Context, externalID, named string) (bool, error) {
	for {
		list, err := b.tables.claimants(ctx, externalID, true)
		if err != nil {
			return false, err
		}
		if len(list) == 0 {
			list, err = b.tables.claimants(ctx, externalID, false)
			return len(list) > 0, err
		}
		for _, c := range list {
			if err := b.tables.eraseClaims(ctx, c, externalID); err != nil {
				return false, err
			}
			if c.token == named {
				continue
			}
			if err := b.tables.recordAction(ctx, c.token, Action{Kind: ActionErase}); err != nil {
				return false, err
			}
		}
	}
}

package webhook

import (
	"context"
	"net/http"
	"strings"

	"github.com/sonarview-go/sonarsign/internal/intake"
)

func init() {
	intake.Open = func(verifier any, keep intake.Keeper) intake.Endpoint { return keeper{verifier.(*Verifier), keep} }
}

// keeper is the inbox's endpoint.
type keeper struct {
	v    *Verifier
	keep intake.Keeper
}

func (k keeper) ServeHTTP(w http.ResponseWriter, r *http.Request) { k.v.serve(w, r, k.deliver) }

func (k keeper) Dispatch(ctx context.Context, rawBody []byte, header string) (int, map[string]string) {
	reply := k.v.dispatch(ctx, rawBody, header, k.deliver)
	return reply.StatusCode, reply.Headers
}

// deliver hands on a delivery even if it holds no event.
func (k keeper) deliver(ctx context.Context, x *exchange) error {
	var refusal, kept error
	x.event, refusal = x.delivery.Event()
	err := k.v.run(ctx, x, func(ctx context.Context) error {
		x.duplicate, kept = k.keep(ctx, intake.Arrival{Signature: strings.Clone(x.signature), Event: x.event, Err: refusal})
		return kept
	})
	if refusal != nil && kept == refusal { //nolint:errorlint // An error around it is the keeper's own failure.
		return refusal
	}
	return err
}

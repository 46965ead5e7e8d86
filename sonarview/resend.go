package sonarview

import (
	"context"
	"errors"
	"net/http"

	"github.com/sonarview-go/sonarsign/sonarview/internal/jsonpath"
)

const resendPath = "/v1/webhook/resend"

// Resend asks the provider to deliver the completion of a signature request again.
// It works at any time, but does not help while your endpoint answers 410 or the
// provider refuses its address. The delivery carries the original payload, so its
// PDF link may have expired. The call is retried, since a second delivery is part
// of the protocol.
//
// A 2xx answer is an error if it is an HTML page, or JSON with a false "ok" or
// "success" or with an "error" that is not empty.
func (c *Client) Resend(ctx context.Context, id RequestID) error {
	if err := checkID(id); err != nil {
		return err
	}
	number := c.private().Fields.ResendNumber
	if number == none {
		return errors.New(`sonarview: Resend cannot name the signature request, because the profile key "resend.number" is "-"`)
	}
	body := map[string]any{}
	jsonpath.Set(body, number, id)
	return c.exchange(ctx, &call{repeatable: true, bodyKey: "resend.number"}, http.MethodPost, resendPath, body, (*call).readAcknowledgement)
}

package main

import (
	"context"
	"errors"

	"github.com/sonarview-go/sonarsign/sonarview"
)

// status asks the API by number or by token.
func (r ref) status(ctx context.Context, client *sonarview.Client) (*sonarview.Request, error) {
	if r.token == "" {
		return client.Status(ctx, r.id)
	}
	if client.Options().Routes.StatusByToken == "" {
		return nil, errors.New("this is a token, and the profile has no routes.status_by_token; " +
			"add that route, or give the number, which the delivery logs show as envelopeId")
	}
	return client.StatusByToken(ctx, r.token)
}

// number returns the signature request's number, which for a token costs an API call.
func (r ref) number(ctx context.Context, client *sonarview.Client) (sonarview.RequestID, error) {
	if r.token == "" {
		return r.id, nil
	}
	request, err := r.status(ctx, client)
	if err != nil {
		return 0, err
	}
	if request.ID == 0 {
		return 0, errors.New("the API's reply for this token has no number, and this call needs one; " +
			"set status.id in the profile, or give the number, which the delivery logs show as envelopeId")
	}
	return request.ID, nil
}

package sonarview

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"strings"

	"github.com/sonarview-go/sonarsign/events"
)

// RequestID is the number of a signature request. No event carries it, so store
// it when you create the request.
type RequestID = events.RequestID

// Request is the present state of a signature request.
type Request struct {
	ID RequestID `json:"id"`
	events.Envelope
	// Organization is the owner, if the API names one.
	Organization string `json:"organization_id,omitempty"`
}

// LogValue keeps signers' data out of logs.
func (r Request) LogValue() slog.Value {
	return slog.GroupValue(slog.Int64("id", int64(r.ID)), slog.String("token", r.Token), slog.String("status", string(r.Status)))
}

// Status asks for the state of a request. Unlike an event, its answer is never
// stale: the provider calls it the source of truth. Statuses come in lower
// case, and may be ones that package events does not know.
func (c *Client) Status(ctx context.Context, id RequestID) (*Request, error) {
	if err := checkID(id); err != nil {
		return nil, err
	}
	reply := statusReply{asked: id}
	if err := c.exchange(ctx, http.MethodGet, withID(c.private().Routes.Status, id), nil, &reply, true); err != nil {
		return nil, err
	}

	r := &Request{ID: id, Organization: reply.Organization.text, Envelope: events.Envelope{
		Token:      reply.Token.text,
		ExternalID: reply.ExternalID.text,
		Status:     events.Status(strings.ToLower(reply.Status)),
		Signers:    make([]events.Signer, len(reply.Signers)),
	}}
	for i, s := range reply.Signers {
		r.Signers[i] = events.Signer{Name: s.Name, Email: s.Email, Status: events.SignerStatus(strings.ToLower(s.Status))}
	}
	return r, nil
}

// Resend asks the provider to deliver a request's completion again. It works at
// any time, but does not cure a 410 or a refused address. The delivery carries
// the original payload, so its PDF link may be dead. The call is retried, since
// a second delivery is part of the protocol.
func (c *Client) Resend(ctx context.Context, id RequestID) error {
	if err := checkID(id); err != nil {
		return err
	}
	body := struct {
		RequestID RequestID `json:"requestId"`
	}{id}
	return c.exchange(ctx, http.MethodPost, "/v1/webhook/resend", body, nil, true)
}

type statusReply struct {
	asked RequestID

	ID           identifier `json:"id"`
	Token        identifier `json:"token"`
	ExternalID   identifier `json:"externalId"`
	Status       string     `json:"status"`
	Organization identifier `json:"organizationId"`
	Signers      []struct {
		Name   string `json:"name"`
		Email  string `json:"email"`
		Status string `json:"status"`
	} `json:"signers"`
}

func (r *statusReply) check() *misfit {
	switch {
	case r.Token.text == "":
		return missing("token")
	case r.Status == "":
		return missing("status")
	case r.Signers == nil:
		return &misfit{"signers", "is missing"}
	case r.ExternalID.odd:
		return notAnID("externalId")
	case r.Organization.odd:
		return notAnID("organizationId")
	case r.ID.odd, r.ID.text != "" && r.ID.text != strconv.FormatInt(int64(r.asked), 10):
		return &misfit{"id", "is not the number that was asked for"}
	}
	for _, s := range r.Signers {
		switch {
		case s.Status == "":
			return missing("signers.status")
		case s.Name == "" && s.Email == "":
			return missing("signers.email")
		}
	}
	return nil
}

func checkID(id RequestID) error {
	if id <= 0 {
		return fmt.Errorf("sonarview: %d is not a request's number; events do not carry it, so store it when you create the request", id)
	}
	return nil
}

func withID(route string, id RequestID) string {
	return strings.ReplaceAll(route, "{id}", strconv.FormatInt(int64(id), 10))
}

package sonarview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/eventkey"
	"github.com/sonarview-go/sonarsign/internal/option"
)

// RequestID is the number of a signature request. No event carries it, so store
// it when you create the signature request.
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

// Status asks for the state of a signature request. An event repeats the state of
// the moment when it was first sent, while this is what the API knows now. The
// provider calls it the source of truth, but does not promise that it already
// shows an event that has just arrived.
//
// Statuses are translated by Options.Words. A word that is neither mapped there
// nor known to package events is returned in lower case, and logged as a warning.
// U+0000, which PostgreSQL cannot store, becomes U+FFFD.
func (c *Client) Status(ctx context.Context, id RequestID) (*Request, error) {
	if err := checkID(id); err != nil {
		return nil, err
	}
	return c.status(ctx, "routes.status", withID(c.private().Routes.Status, id), id, "")
}

// StatusByToken is [Client.Status] for a signature request whose number you do
// not have. It needs Routes.StatusByToken, since no such route is assumed. The
// result's ID is 0 if the reply has no number. A reply about another token is a
// [*ContractError]; UUIDs are compared in any letter case.
func (c *Client) StatusByToken(ctx context.Context, token string) (*Request, error) {
	route := c.private().Routes.StatusByToken
	if route == "" {
		return nil, errors.New(`sonarview: there is no route to ask by token; if the provider has one, set the profile key "routes.status_by_token"`)
	}
	token = strings.TrimSpace(token)
	// Unlike PathEscape, QueryEscape leaves nothing that means something in a path or in a query.
	path := strings.ReplaceAll(route, "{token}", strings.ReplaceAll(url.QueryEscape(token), "+", "%20"))
	if strings.Trim(token, `./\`) == "" || !underBase(path) {
		return nil, errors.New("sonarview: the token is empty, or would lead to another route; pass the token of a signature request")
	}
	return c.status(ctx, "routes.status_by_token", path, 0, token)
}

// status gets the signature request that has the given number or token.
func (c *Client) status(ctx context.Context, routeKey, path string, id RequestID, token string) (*Request, error) {
	p := c.private()
	var r *Request
	err := c.get(ctx, routeKey, path, func(reply object) (misfit *ContractError) {
		r, misfit = p.readStatus(reply, id, token)
		return misfit
	})
	if err != nil {
		return nil, err
	}
	if !r.Status.Known() {
		p.warnOfWord(ctx, "words.statuses", string(r.Status))
	}
	for _, s := range r.Signers {
		if !s.Status.Known() {
			p.warnOfWord(ctx, "words.signer_statuses", string(s.Status))
		}
	}
	return r, nil
}

func (p *private) readStatus(reply object, askedID RequestID, askedToken string) (*Request, *ContractError) {
	fields := &p.Fields.Status
	tokenField := field{"status.token", fields.Token}
	token, tokenMisfit := reply.requiredText(tokenField)
	if tokenMisfit == nil && askedToken != "" && eventkey.Canonical(token) != eventkey.Canonical(askedToken) {
		tokenMisfit = reply.misfit(tokenField, "is not the token that was asked for")
	}
	status, statusMisfit := readWord(reply, field{"status.status", fields.Status}, "words.statuses", p.words.statuses)
	signers, signersMisfit := p.readSigners(reply)
	externalID, externalMisfit := reply.text(field{"status.external_id", fields.ExternalID})
	organization, organizationMisfit := reply.text(field{"status.organization", fields.Organization})
	id, idMisfit := readID(reply, field{"status.id", fields.ID}, askedID)
	if misfit := cmp.Or(tokenMisfit, statusMisfit, signersMisfit, externalMisfit, organizationMisfit, idMisfit); misfit != nil {
		return nil, misfit
	}
	return &Request{ID: id, Organization: storable(organization), Envelope: events.Envelope{
		Token: storable(token), ExternalID: storable(externalID), Status: status, Signers: signers,
	}}, nil
}

func (p *private) readSigners(reply object) ([]events.Signer, *ContractError) {
	fields := &p.Fields.Status
	signers := []events.Signer{}
	if fields.Signers == none || fields.SignerStatus == none {
		return signers, nil
	}
	nameField, emailField := field{"status.signer_name", fields.SignerName}, field{"status.signer_email", fields.SignerEmail}
	var (
		fieldsSeen bool           // some signer has the name's field or the e-mail's
		anonymous  *ContractError // about a signer who declined, and has neither
	)
	misfit := reply.eachItem(field{"status.signers", fields.Signers}, func(item object) *ContractError {
		status, statusMisfit := readWord(item, field{"status.signer_status", fields.SignerStatus}, "words.signer_statuses", p.words.signerStatuses)
		name, nameMisfit := item.text(nameField)
		email, emailMisfit := item.text(emailField)
		if fieldsSeen || item.Get(nameField.path).Exists() || item.Get(emailField.path).Exists() {
			fieldsSeen = true
		} else if status == events.SignerDeclined {
			anonymous = item.misfit(emailField, `is missing for a signer who declined, and so is the field of "status.signer_name"`)
		}
		reason, reasonMisfit := item.text(field{"status.signer_reason", fields.SignerReason})
		if status != events.SignerDeclined {
			reason = ""
		}
		signers = append(signers, events.Signer{Name: storable(name), Email: storable(email), Status: status, Reason: storable(reason)})
		return cmp.Or(statusMisfit, nameMisfit, emailMisfit, reasonMisfit)
	})
	// A refusal is known by who refused. If the two fields only have other names,
	// a recovered refusal would not match the delivered one, and would run twice.
	if !fieldsSeen {
		misfit = cmp.Or(misfit, anonymous)
	}
	return signers, misfit
}

type statusWord interface {
	~string
	Known() bool
}

// readWord passes on a word that we do not know, since the provider may add
// statuses. A numeric code means nothing until the profile maps it.
func readWord[W statusWord](o object, f field, wordsKey string, words dictionary[W]) (W, *ContractError) {
	text, misfit := o.requiredText(f)
	word := words.translate(storable(text))
	if misfit == nil && !word.Known() && o.Get(f.path).Type() == jx.Number {
		misfit = o.misfit(field{wordsKey, f.path}, "is a numeric code that the profile does not map")
	}
	return word, misfit
}

// readID returns the reply's number, which must be the one asked for, if any.
func readID(reply object, f field, asked RequestID) (RequestID, *ContractError) {
	text, misfit := reply.text(f)
	if text == "" {
		return asked, misfit
	}
	switch id, err := strconv.ParseInt(text, 10, 64); {
	case err != nil || id <= 0:
		return 0, reply.misfit(f, "is not the number of a signature request")
	case asked != 0 && RequestID(id) != asked:
		return 0, reply.misfit(f, "is not the number that was asked for")
	default:
		return RequestID(id), nil
	}
}

// maxWordWarnings bounds the log, and our memory, if the field holds free text.
const maxWordWarnings = 20

// warnOfWord logs an unmapped word once, since a daily check may meet it in every reply.
func (p *private) warnOfWord(ctx context.Context, key, word string) {
	word = fmt.Sprintf("%.40s", word)
	p.mu.Lock()
	first := len(p.warned) < maxWordWarnings && !p.warned[key+word]
	if first {
		p.warned[key+word] = true
	}
	p.mu.Unlock()
	if first {
		option.Logger(p.Logger).WarnContext(ctx, "sonarsign: the API gave a status that this SDK does not know; map the word in the profile", "key", key, "word", word)
	}
}

func storable(text string) string { return strings.ReplaceAll(text, "\x00", "\uFFFD") }

func checkID(id RequestID) error {
	if id <= 0 {
		return fmt.Errorf("sonarview: %d is not a signature request's number; events do not carry the number, so store it when you create the signature request", id)
	}
	return nil
}

func withID(route string, id RequestID) string {
	return strings.ReplaceAll(route, "{id}", strconv.FormatInt(int64(id), 10))
}

package sonarview

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/sonarview-go/sonarsign/events"
)

// Options tunes a [Client]. Nil, or a zero field, means the default.
//
// Auth, Organization, Routes, Fields and Words are the profile: they say how the
// provider's API differs from what this SDK assumes. [ParseProfile] reads them
// from a file.
type Options struct {
	// HTTPClient makes the API calls. It is copied, and the copy follows no
	// redirect. PDF links never go through it, though they may use its proxy; see
	// [Client.Download]. Default: a pool of the client's own, which uses the proxy
	// in HTTPS_PROXY and drops an HTTP/2 connection that stops answering. To get
	// the latter from a transport of your own, set its HTTP2.SendPingTimeout.
	HTTPClient *http.Client
	// Logger gets each retry, at debug level, and a warning for a status word
	// that Words does not map. Default: slog.Default().
	Logger *slog.Logger
	// Authorize adds the credentials to an API call. If it is set, the API key
	// and Auth are not used.
	Authorize func(*http.Request) error

	// Auth says how the API key is sent. Default: "Authorization: Bearer <key>".
	Auth Auth
	// Organization is the id of your own organization, as deliveries spell it.
	// See [SecretFields.Organization]. Default: none.
	Organization string
	// Routes replaces the assumed paths. Default, for each: [DefaultRoutes].
	Routes Routes
	// Fields replaces the assumed names of fields.
	Fields Fields
	// Words translates the provider's scopes and statuses. Default: none.
	Words Words

	// Timeout bounds one call of Secrets, Status, StatusByToken, Resend or Do: all
	// its attempts, the pauses between them, and reading the reply. It does not
	// bound a whole download. There, it bounds the wait for the API to answer with
	// a fresh link, and each silence of the server that sends the PDF.
	// Default: 30 seconds.
	Timeout time.Duration
	// MaxAttempts is how often a call is tried; 1 turns retries off. Default: 4.
	MaxAttempts int
	// MaxRetryWait is the longest pause between attempts. A longer Retry-After
	// ends the call at once, with an [*APIError]. Default: 10 seconds.
	MaxRetryWait time.Duration

	// DownloadTimeout bounds one Download or DownloadFile, with all its attempts.
	// Default: 10 minutes.
	DownloadTimeout time.Duration
	// MaxDownloadBytes is the largest PDF accepted. Default: 512 MiB.
	MaxDownloadBytes int64
}

// Auth names the header that carries the API key.
type Auth struct {
	// Header is the header's name. Default: "Authorization".
	Header string
	// Scheme is the word before the key, or "-" for none. Default: "Bearer" if the
	// header is Authorization, and none otherwise.
	Scheme string
}

// Routes are paths under the base URL. They may have a query.
type Routes struct {
	// Secrets lists the signing keys.
	Secrets string
	// Status gives the state of the signature request whose number is {id}.
	Status string
	// SignedFile gives the PDF of the signature request whose number is {id}, or
	// a link to it.
	SignedFile string
	// StatusByToken gives the same reply as Status, for the signature request
	// whose token is {token}. Default: the provider has no such route.
	StatusByToken string
}

// DefaultRoutes returns the assumed paths: /v1/webhook/secret, /v1/requests/{id}
// and /v1/requests/{id}/signed-file.
func DefaultRoutes() Routes {
	return Routes{Secrets: "/v1/webhook/secret", Status: "/v1/requests/{id}", SignedFile: "/v1/requests/{id}/signed-file"}
}

// Fields says where each value stands in the provider's JSON.
//
// A field is a dotted path from the top of the reply, such as "data.secrets". For
// the items of a list, the path starts at the item. "-" says that the provider
// has no such field. In the API's replies, names match whatever their letter case
// and underscores, and an exact match wins.
type Fields struct {
	// Secrets describes the reply of Routes.Secrets.
	Secrets SecretFields
	// Status describes the reply of Routes.Status and Routes.StatusByToken.
	Status StatusFields
	// ResendNumber is where [Client.Resend] writes the number in the body that it
	// sends. Default: "requestId".
	ResendNumber string
	// SignedFileURL is the link in a JSON reply of Routes.SignedFile. Default: "url".
	SignedFileURL string
	// EventOrganization is the owner in a delivery. The client only carries it,
	// for [webhook.Options.OrganizationField]. Default: "organization_id".
	EventOrganization string
}

// SecretFields describes the list of signing keys. List, KeyID and Secret cannot
// be "-".
type SecretFields struct {
	// List is the array of keys, or "." if the whole reply is that array.
	// Default: "secrets".
	List string
	// KeyID is the id that a delivery's signature names. Default: "keyId".
	KeyID string
	// Secret is the key's value. Default: "secret".
	Secret string
	// Encoding is not a path. It says how the value is written: "text", "base64"
	// or "hex". Default: "text".
	Encoding string
	// Scope says who shares the key. Default: "scope".
	Scope string
	// Organization is the key's owner. A key with no owner proves no origin. But
	// "-" states that the list never holds another organization's key, and then
	// each key of organization scope belongs to Options.Organization.
	// Default: "organizationId".
	Organization string
}

// StatusFields describes the state of a signature request. Token and Status
// cannot be "-".
type StatusFields struct {
	// ID is the signature request's number. Default: "id".
	ID string
	// Token is the token that events carry. Default: "token".
	Token string
	// ExternalID is your own identifier. Default: "externalId".
	ExternalID string
	// Status is the signature request's status. Default: "status".
	Status string
	// Organization is the owner. Default: "organizationId".
	Organization string
	// Signers is the array of signers. If it or SignerStatus is "-", a [Request]
	// has no signers, so refusals and views can be neither confirmed nor recovered.
	// Default: "signers".
	Signers string
	// SignerName is a signer's name. Default: "name".
	SignerName string
	// SignerEmail is a signer's e-mail address. Default: "email".
	SignerEmail string
	// SignerStatus is a signer's status. Default: "status".
	SignerStatus string
	// SignerReason is the reason that a signer gave for declining. Default: "-",
	// since we do not know that the API has one.
	SignerReason string
}

// Words maps the provider's words, in any letter case, to those of package events.
// The words of package events need no entry, and cannot be given another meaning.
// A word with no entry is never guessed.
type Words struct {
	// Scopes applies to the list of keys and to a delivery's signed_scope.
	Scopes map[string]events.Scope
	// Statuses applies to the status of a signature request in the API's replies.
	Statuses map[string]events.Status
	// SignerStatuses applies to the status of a signer in the API's replies.
	SignerStatuses map[string]events.SignerStatus
}

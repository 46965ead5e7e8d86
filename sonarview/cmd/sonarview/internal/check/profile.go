package check

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/internal/profiletext"
)

// profile has the value of each key. A word is a key too, such as "words.scopes.org".
type profile map[string]string

// profileOf leaves out the keys that o does not set.
func profileOf(o *sonarview.Options) profile {
	secrets, status := o.Fields.Secrets, o.Fields.Status
	p := profile{
		"auth.header": o.Auth.Header, "auth.scheme": o.Auth.Scheme,
		"organization":   o.Organization,
		"routes.secrets": o.Routes.Secrets, "routes.status": o.Routes.Status,
		"routes.status_by_token": o.Routes.StatusByToken, "routes.signed_file": o.Routes.SignedFile,
		"secrets.list": secrets.List, "secrets.key_id": secrets.KeyID, "secrets.secret": secrets.Secret,
		"secrets.encoding": secrets.Encoding, "secrets.scope": secrets.Scope, "secrets.organization": secrets.Organization,
		"status.id": status.ID, "status.token": status.Token, "status.external_id": status.ExternalID,
		"status.status": status.Status, "status.organization": status.Organization, "status.signers": status.Signers,
		"status.signer_name": status.SignerName, "status.signer_email": status.SignerEmail, "status.signer_status": status.SignerStatus,
		"status.signer_reason": status.SignerReason,
		"resend.number":        o.Fields.ResendNumber, "signed_file.url": o.Fields.SignedFileURL, "event.organization": o.Fields.EventOrganization,
	}
	addWords(p, scopeWords, o.Words.Scopes)
	addWords(p, statusWords, o.Words.Statuses)
	addWords(p, signerWords, o.Words.SignerStatuses)
	maps.DeleteFunc(p, func(_, value string) bool { return value == "" })
	return p
}

func addWords[W ~string](p profile, v vocabulary, words map[string]W) {
	for theirs, ours := range words {
		p[v.keyOf(theirs)] = string(ours)
	}
}

// unchosen returns the keys that hold the placeholder.
func (p profile) unchosen() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p)), func(key string) bool { return strings.TrimSpace(p[key]) != profiletext.Placeholder })
}

// lines writes the profile as a file.
func (p profile) lines() []string {
	file := make(map[string]any)
	for key, value := range p {
		names := strings.SplitN(key, ".", 3) // A word may hold a dot.
		section := file
		for _, name := range names[:len(names)-1] {
			if section[name] == nil {
				section[name] = make(map[string]any)
			}
			section = section[name].(map[string]any)
		}
		section[names[len(names)-1]] = value
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // A route's query may hold "&".
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(file) // It holds only text.
	return strings.Split(strings.TrimSpace(text.String()), "\n")
}

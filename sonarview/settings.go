package sonarview

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sonarview-go/sonarsign/sonarview/internal/jsonpath"
	"github.com/sonarview-go/sonarsign/sonarview/internal/profiletext"
)

// none is the value of a setting that the provider has no use for.
const none = jsonpath.None

var errUnchosen = errors.New(`is still "CHOOSE"; write one of the values that sonarview check listed, or remove the key and run the check again`)

// setting ties a key of the profile to its field of Options.
type setting struct {
	key     string
	value   *string
	assumed string
	check   func(string) error // its error continues a sentence that starts with the key
}

// settings lists every key of the profile but those under "words".
func (o *Options) settings() []setting {
	routes, secrets, status := DefaultRoutes(), &o.Fields.Secrets, &o.Fields.Status
	scheme := none
	if header := strings.TrimSpace(o.Auth.Header); header == "" || strings.EqualFold(header, "Authorization") {
		scheme = "Bearer"
	}
	return []setting{
		{"auth.header", &o.Auth.Header, "Authorization", checkHeader},
		{"auth.scheme", &o.Auth.Scheme, scheme, checkScheme},
		{"organization", &o.Organization, "", checkOrganization},
		{"routes.secrets", &o.Routes.Secrets, routes.Secrets, routeWith("")},
		{"routes.status", &o.Routes.Status, routes.Status, routeWith("{id}")},
		{"routes.status_by_token", &o.Routes.StatusByToken, "", routeWith("{token}")},
		{"routes.signed_file", &o.Routes.SignedFile, routes.SignedFile, routeWith("{id}")},
		{"secrets.list", &secrets.List, "secrets", checkList},
		{"secrets.key_id", &secrets.KeyID, "keyId", checkRequiredField},
		{"secrets.secret", &secrets.Secret, "secret", checkRequiredField},
		{"secrets.encoding", &secrets.Encoding, "text", checkEncoding},
		{"secrets.scope", &secrets.Scope, "scope", checkField},
		{"secrets.organization", &secrets.Organization, "organizationId", checkField},
		{"status.id", &status.ID, "id", checkField},
		{"status.token", &status.Token, "token", checkRequiredField},
		{"status.external_id", &status.ExternalID, "externalId", checkField},
		{"status.status", &status.Status, "status", checkRequiredField},
		{"status.organization", &status.Organization, "organizationId", checkField},
		{"status.signers", &status.Signers, "signers", checkField},
		{"status.signer_name", &status.SignerName, "name", checkField},
		{"status.signer_email", &status.SignerEmail, "email", checkField},
		{"status.signer_status", &status.SignerStatus, "status", checkField},
		{"status.signer_reason", &status.SignerReason, none, checkField},
		{"resend.number", &o.Fields.ResendNumber, "requestId", checkField},
		{"signed_file.url", &o.Fields.SignedFileURL, "url", checkField},
		{"event.organization", &o.Fields.EventOrganization, "organization_id", checkField},
	}
}

// completeProfile fills in the profile's defaults, and reports every fault in it.
func (o *Options) completeProfile() (vocabulary, error) {
	o.Fields.Secrets.Encoding = strings.ToLower(o.Fields.Secrets.Encoding)
	if o.Routes.StatusByToken == none {
		o.Routes.StatusByToken = ""
	}
	var faults []error
	for _, s := range o.settings() {
		if *s.value = cmp.Or(strings.TrimSpace(*s.value), s.assumed); *s.value == "" {
			continue
		}
		if strings.EqualFold(*s.value, profiletext.Placeholder) {
			faults = append(faults, keyError(s.key, errUnchosen))
		} else if err := s.check(*s.value); err != nil {
			faults = append(faults, keyError(s.key, err))
		}
	}
	o.Words = o.Words.clone()
	words, err := o.Words.vocabulary()
	return words, errors.Join(append(faults, err)...)
}

func keyError(key string, fault error) error {
	return fmt.Errorf("sonarview: the profile key %q %w", key, fault)
}

// httpToken is what RFC 9110 allows as a header's name and as a scheme.
var httpToken = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")

func checkHeader(name string) error {
	if name == none || !httpToken.MatchString(name) {
		return errors.New(`must be only the name of a header, such as "X-Api-Key"`)
	}
	return nil
}

func checkScheme(scheme string) error {
	if !httpToken.MatchString(scheme) {
		return errors.New(`must be one word, such as "Bearer", or "-" for none; the API key does not belong in the profile`)
	}
	return nil
}

func checkOrganization(id string) error {
	if id == none {
		return errors.New(`cannot be "-"; write the id of your organization, or leave the key out`)
	}
	return nil
}

// routeWith checks a route that holds the given placeholder, and no other.
func routeWith(placeholder string) func(string) error {
	return func(route string) error {
		switch {
		case !underBase(route):
			return errors.New(`must be a path that starts with one "/" and stays under the base URL`)
		case !strings.Contains(route, placeholder):
			return fmt.Errorf("must contain %s", placeholder)
		case strings.ContainsAny(strings.ReplaceAll(route, placeholder, ""), "{}"):
			return errors.New("has a name in braces that the client cannot fill in; write its value instead")
		}
		return nil
	}
}

func checkField(path string) error {
	if !jsonpath.Valid(path) {
		return errors.New(`must be a field's name, or names joined by dots, such as "data.id"`)
	}
	return nil
}

func checkRequiredField(path string) error {
	if path == none {
		return errors.New(`cannot be "-", because the client cannot work without that field`)
	}
	return checkField(path)
}

func checkList(path string) error {
	if path == jsonpath.Whole {
		return nil
	}
	return checkRequiredField(path)
}

func checkEncoding(name string) error {
	if !slices.Contains(profiletext.SecretEncodings(), name) {
		return errors.New(`must be "text", "base64" or "hex"`)
	}
	return nil
}

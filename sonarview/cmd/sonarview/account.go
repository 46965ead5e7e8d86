package main

import (
	"cmp"
	"flag"
	"strings"

	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/cmd/sonarview/internal/check"
	"github.com/sonarview-go/sonarsign/sonarview/internal/dialect"
	"github.com/sonarview-go/sonarsign/sonarview/internal/jsonpath"
	"github.com/sonarview-go/sonarsign/sonarview/internal/profiletext"
)

// account reaches the API, as the environment, the profile and the flags describe it.
type account struct {
	*app
	profileFlag string
	profileFile []byte
	authHeader  string
	routeFlags  sonarview.Routes
}

func (a *app) accountFlags(flags *flag.FlagSet) *account {
	acct := &account{app: a}
	flags.StringVar(&acct.profileFlag, "profile", "", "the profile's `file` (default: SONARVIEW_PROFILE)")
	flags.StringVar(&acct.authHeader, "auth-header", "", "send the API key alone in the header with this `name`, whatever the profile says")
	flags.StringVar(&acct.routeFlags.Secrets, "secrets-route", "", "use this `path` for the profile's routes.secrets")
	flags.StringVar(&acct.routeFlags.Status, "status-route", "", "use this `path` for the profile's routes.status")
	flags.StringVar(&acct.routeFlags.SignedFile, "file-route", "", "use this `path` for the profile's routes.signed_file")
	return acct
}

// profilePath is empty if the user has named no profile.
func (a *account) profilePath() string {
	return strings.TrimSpace(cmp.Or(a.profileFlag, a.getenv("SONARVIEW_PROFILE")))
}

// options returns the profile as the user gave it, with the flags over it and no
// defaults. Each call returns a new value, which the caller may change.
func (a *account) options() (*sonarview.Options, error) {
	opts := new(sonarview.Options)
	if path := a.profilePath(); path != "" {
		if a.profileFile == nil { // A pipe can be read only once.
			data, err := readFile(path, 1<<20)
			if err != nil {
				return nil, usagef("cannot read the profile %s: %w", path, err)
			}
			a.profileFile = data
		}
		var err error
		if opts, err = sonarview.ParseProfile(a.profileFile); err != nil {
			return nil, usagef("%s: %s", path, check.Explain(err))
		}
	}
	if a.authHeader != "" {
		opts.Auth = sonarview.Auth{Header: a.authHeader, Scheme: jsonpath.None}
	}
	opts.Routes.Secrets = cmp.Or(a.routeFlags.Secrets, opts.Routes.Secrets)
	opts.Routes.Status = cmp.Or(a.routeFlags.Status, opts.Routes.Status)
	opts.Routes.SignedFile = cmp.Or(a.routeFlags.SignedFile, opts.Routes.SignedFile)
	return opts, nil
}

// profile returns the options with their defaults filled in. It needs no account.
func (a *account) profile() (*sonarview.Options, error) {
	opts, err := a.options()
	if err != nil {
		return nil, err
	}
	if opts, err = dialect.Complete(opts); err != nil {
		return nil, usageError{err}
	}
	return opts, nil
}

func (a *account) configured() bool { return a.getenv("SONARVIEW_BASE_URL") != "" }

func (a *account) apiKey() string { return strings.TrimSpace(a.getenv("SONARVIEW_API_KEY")) }

func (a *account) client() (*sonarview.Client, error) {
	key := a.apiKey()
	if !a.configured() || key == "" {
		return nil, usagef("set SONARVIEW_BASE_URL and SONARVIEW_API_KEY; if you have no account, sonarview sandbox gives you both")
	}
	opts, err := a.options()
	if err != nil {
		return nil, err
	}
	client, err := sonarview.NewClient(a.getenv("SONARVIEW_BASE_URL"), key, opts)
	if err != nil {
		return nil, usageError{err}
	}
	return client, nil
}

// offlineKey returns SONARVIEW_WEBHOOK_SECRET, decoded as the profile says, or "".
func (a *app) offlineKey(profile *sonarview.Options) (string, error) {
	// A file saved on Windows leaves a line ending.
	text := strings.TrimRight(a.getenv("SONARVIEW_WEBHOOK_SECRET"), "\r\n")
	key, ok := profiletext.DecodeSecret(profile.Fields.Secrets.Encoding, text)
	if !ok {
		return "", usagef("the profile's secrets.encoding is %q, but SONARVIEW_WEBHOOK_SECRET is not in that encoding; "+
			"write the secret as the provider shows it", profile.Fields.Secrets.Encoding)
	}
	return key, nil
}

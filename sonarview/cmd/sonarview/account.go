package main

import (
	"flag"
	"net/http"
	"strings"

	"github.com/sonarview-go/sonarsign/sonarview"
)

// account reaches the API, with the overrides that flags can carry.
type account struct {
	*app
	authHeader string
	routes     sonarview.Routes
}

func (a *app) accountFlags(flags *flag.FlagSet) *account {
	acct := &account{app: a, routes: sonarview.DefaultRoutes()}
	flags.StringVar(&acct.authHeader, "auth-header", "", "send the API key bare in the header with this `name`, not as a bearer token")
	flags.StringVar(&acct.routes.Secrets, "secrets-route", acct.routes.Secrets, "`path` of the secrets list")
	flags.StringVar(&acct.routes.Status, "status-route", acct.routes.Status, "`path` of the status query")
	flags.StringVar(&acct.routes.SignedFile, "file-route", acct.routes.SignedFile, "`path` that gives a fresh PDF link")
	return acct
}

func (a *account) configured() bool { return a.getenv("SONARVIEW_BASE_URL") != "" }

func (a *account) client() (*sonarview.Client, error) {
	key := strings.TrimSpace(a.getenv("SONARVIEW_API_KEY"))
	if !a.configured() || key == "" {
		return nil, usagef("set SONARVIEW_BASE_URL and SONARVIEW_API_KEY; with no account, sonarview sandbox gives you both")
	}
	opts := &sonarview.Options{Routes: a.routes}
	if a.authHeader != "" {
		opts.Authorize = func(r *http.Request) error {
			r.Header.Set(a.authHeader, key)
			return nil
		}
	}
	client, err := sonarview.NewClient(a.getenv("SONARVIEW_BASE_URL"), key, opts)
	if err != nil {
		return nil, usageError{err}
	}
	return client, nil
}

// offlineSecret drops the line ending that a file saved on Windows leaves.
func (a *app) offlineSecret() string {
	return strings.TrimRight(a.getenv("SONARVIEW_WEBHOOK_SECRET"), "\r\n")
}

// Package check tries the SDK's assumptions against an account, and works out
// the profile that the account needs.
//
// It first collects evidence: replies, and a delivery if it may listen. Then it
// judges each key of the profile. A line is called certain only on evidence that
// a wrong field could hardly give, since users paste such lines unread. Whatever
// rests on meaning, such as a word or "-", is always left as a choice.
package check

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/internal/dialect"
)

// Ref names a signature request by its number, or else by its token.
type Ref struct {
	ID    sonarview.RequestID
	Token string
}

// Config says what to check.
type Config struct {
	BaseURL, APIKey string
	// Options holds the user's profile.
	Options sonarview.Options
	// Requests are the signature requests to ask about. The first is the one
	// that is downloaded and resent.
	Requests []Ref
	// Listener is where deliveries arrive. If it is nil, nothing is resent.
	// The caller closes it.
	Listener net.Listener
	// Wait bounds the wait for a delivery.
	Wait time.Duration
	// Progress is told of a wait before it starts.
	Progress func(format string, args ...any)
}

type checker struct {
	Config
	*Report
	api *sonarview.Client
	tap *tap
	// The profile in force, and the one that an empty file gives.
	current, defaults profile

	// The evidence.
	secrets  answer
	samples  []*sample
	delivery *delivery // nil if none came

	// What judging has established so far.
	keys        keyList
	statusOwner *field   // in the samples
	seenWords   []string // by their keys in the profile
	unfinished  bool     // the first signature request is known not to be completed
}

// Run returns an error only if the configuration is wrong.
func Run(ctx context.Context, cfg Config) (*Report, error) {
	c := &checker{Config: cfg, tap: new(tap)}
	cfg.Options.HTTPClient = &http.Client{Transport: c.tap}
	cfg.Options.Logger = slog.New(slog.DiscardHandler) // The report has each warning, with its cure.
	var err error
	if c.api, err = sonarview.NewClient(cfg.BaseURL, cfg.APIKey, &cfg.Options); err != nil {
		return nil, err
	}
	defaults, _ := dialect.Complete(nil) // No options are always valid.
	current := c.api.Options()
	c.current, c.defaults = profileOf(&current), profileOf(defaults)
	c.Report = &Report{advice: advice{given: profileOf(&cfg.Options), added: profile{}}}

	c.askSecrets(ctx)
	if c.findings[host].verdict == fails {
		return c.Report, nil
	}
	c.askStatuses(ctx)
	if c.Listener != nil {
		c.listen(ctx)
	}

	c.judgeSecrets()
	c.judgeStatuses()
	c.judgeKeyOwner()
	c.judgeFile(ctx)
	c.judgeDelivery()
	c.judgeOrganization()
	c.judgeMeanings()
	c.Delivered = c.delivery != nil
	return c.Report, nil
}

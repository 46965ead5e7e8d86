package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"time"

	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/cmd/sonarview/internal/check"
)

const idsHelp = `

An ID is the number of a signature request. It may be the token if the profile
has routes.status_by_token. With no ID, the command reads standard input: a
list, or a CSV table with a column headed envelopeId or requestId.

A failure makes the exit status 1. It does not stop the other calls, unless the
API refuses the API key.`

var statusCommand = command{
	name: "status", arguments: "[ID...]", summary: "show the present state of signature requests",
	details: "Asks the API for the state of each signature request and its signers." + idsHelp,
	example: "sonarview status -json 41 42",
	setup: eachRequest(func(ctx context.Context, c *sonarview.Client, r ref) (result, error) {
		request, err := r.status(ctx, c)
		if err != nil {
			return result{ID: r.id}, err
		}
		return result{ID: request.ID, Request: request}, nil
	}),
}

var resendCommand = command{
	name: "resend", arguments: "[ID...]", summary: "ask the provider to deliver completions again",
	details: "Asks the provider to deliver each signature request's completion again. Success\n" +
		"means that the provider agreed. It does not mean that your endpoint got the event." + idsHelp,
	example: "sonarview resend < missed.csv",
	setup: eachRequest(func(ctx context.Context, c *sonarview.Client, r ref) (result, error) {
		id, err := r.number(ctx, c)
		if err == nil {
			err = c.Resend(ctx, id)
		}
		return result{ID: id, Accepted: err == nil}, err
	}),
}

// result is one line of -json.
type result struct {
	ID    sonarview.RequestID `json:"id,omitempty"`
	Token string              `json:"token,omitempty"`
	*sonarview.Request
	Accepted bool   `json:"accepted,omitempty"`
	Error    string `json:"error,omitempty"`
}

type requestCall func(context.Context, *sonarview.Client, ref) (result, error)

func eachRequest(call requestCall) func(*app, *flag.FlagSet) func(context.Context, []string) error {
	return func(a *app, flags *flag.FlagSet) func(context.Context, []string) error {
		acct := a.accountFlags(flags)
		asJSON := flags.Bool("json", false, "print one JSON object on a line for each signature request")
		column := flags.String("column", "", "read the table's column with this `heading` (default: envelopeId or requestId)")
		return func(ctx context.Context, args []string) error {
			client, err := acct.client()
			if err != nil {
				return err
			}
			refs, unread, err := a.readRefs(args, *column)
			if err != nil {
				return err
			}

			ctx, restore := interruptible(ctx)
			defer restore()
			ctx, stop := context.WithCancelCause(ctx)
			defer stop(nil)
			done, failed, reported := 0, 0, time.Now()
			for pending := range callInOrder(ctx, stop, client, refs, call) {
				r := <-pending
				a.sayResult(r, *asJSON)
				if done++; r.Error != "" {
					failed++
				}
				if time.Since(reported) >= time.Second || done == len(refs) && done >= 50 {
					a.warn("%d of %d done, %d failed", done, len(refs), failed)
					reported = time.Now()
				}
			}

			switch {
			case done < len(refs):
				return fmt.Errorf("stopped with %d of %d signature requests not tried: %w", len(refs)-done, len(refs), context.Cause(ctx))
			case unread > 0:
				return fmt.Errorf("some of the input could not be read, and %d of %d calls failed", failed, len(refs))
			case failed > 0:
				return fmt.Errorf("%d of %d calls failed", failed, len(refs))
			}
			return nil
		}
	}
}

// callInOrder makes up to eight calls at once, and yields them in the order of refs.
func callInOrder(ctx context.Context, stop context.CancelCauseFunc, client *sonarview.Client, refs []ref, call requestCall) <-chan chan result {
	queue := make(chan chan result, 7)
	go func() {
		defer close(queue)
		for _, named := range refs {
			if ctx.Err() != nil {
				return
			}
			pending := make(chan result, 1)
			queue <- pending
			go func() {
				r, err := call(ctx, client, named)
				if r.Token = named.token; r.Request != nil {
					r.Token = r.Request.Token
				}
				if err != nil {
					r.Error = check.Explain(err)
				}
				if statusOf(err) == http.StatusUnauthorized {
					stop(err)
				}
				pending <- r
			}()
		}
	}()
	return queue
}

// statusOf returns the API's status in err, or 0.
func statusOf(err error) int {
	var api *sonarview.APIError
	if errors.As(err, &api) {
		return api.StatusCode
	}
	return 0
}

func (a *app) sayResult(r result, asJSON bool) {
	name := r.Token
	if r.ID != 0 {
		name = fmt.Sprint(r.ID)
	}
	switch {
	case asJSON:
		line, _ := json.Marshal(r) // It holds only text and numbers.
		a.say("%s", line)
	case r.Error != "":
		a.warn("%s: %s", name, r.Error)
	case r.Accepted:
		a.say("%s: resend accepted", name)
	default:
		a.sayEnvelope(name, r.Envelope)
	}
}

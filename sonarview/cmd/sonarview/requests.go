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
)

const idsHelp = `
With no ID, numbers are read from standard input, separated by lines, spaces,
commas or semicolons. A failure does not stop the rest, unless the API key is
refused, and makes the exit status 1.`

var statusCommand = command{
	name: "status", arguments: "[ID...]", summary: "show the present state of requests",
	details: "Asks the API for the state of each request and its signers." + idsHelp,
	example: "sonarview status -json 41 42",
	setup: eachRequest(func(ctx context.Context, c *sonarview.Client, id sonarview.RequestID) (result, error) {
		request, err := c.Status(ctx, id)
		return result{Request: request}, err
	}),
}

var resendCommand = command{
	name: "resend", arguments: "[ID...]", summary: "ask the provider to deliver completions again",
	details: "Asks the provider to deliver each request's completion again. Success means\n" +
		"that it took the order, not that your endpoint got the event." + idsHelp,
	example: "sonarview resend < missed.txt",
	setup: eachRequest(func(ctx context.Context, c *sonarview.Client, id sonarview.RequestID) (result, error) {
		err := c.Resend(ctx, id)
		return result{Accepted: err == nil}, err
	}),
}

// result is one line of -json.
type result struct {
	ID sonarview.RequestID `json:"id"`
	*sonarview.Request
	Accepted bool   `json:"accepted,omitempty"`
	Error    string `json:"error,omitempty"`
}

type requestCall func(context.Context, *sonarview.Client, sonarview.RequestID) (result, error)

func eachRequest(call requestCall) func(*app, *flag.FlagSet) func(context.Context, []string) error {
	return func(a *app, flags *flag.FlagSet) func(context.Context, []string) error {
		acct := a.accountFlags(flags)
		asJSON := flags.Bool("json", false, "print a JSON object on a line for each request")
		return func(ctx context.Context, args []string) error {
			client, err := acct.client()
			if err != nil {
				return err
			}
			ids, unread, err := a.readIDs(args)
			if err != nil {
				return err
			}

			ctx, restore := interruptible(ctx)
			defer restore()
			ctx, stop := context.WithCancelCause(ctx)
			defer stop(nil)
			done, failed, reported := 0, 0, time.Now()
			for pending := range callInOrder(ctx, stop, client, ids, call) {
				r := <-pending
				a.sayResult(r, *asJSON)
				if done++; r.Error != "" {
					failed++
				}
				if time.Since(reported) >= time.Second || done == len(ids) && done >= 50 {
					a.warn("%d of %d done, %d failed", done, len(ids), failed)
					reported = time.Now()
				}
			}

			switch {
			case done < len(ids):
				return fmt.Errorf("stopped with %d of %d requests not tried: %w", len(ids)-done, len(ids), context.Cause(ctx))
			case unread > 0:
				return fmt.Errorf("%d of %d requests failed, and some of the input could not be read", failed, len(ids))
			case failed > 0:
				return fmt.Errorf("%d of %d requests failed", failed, len(ids))
			}
			return nil
		}
	}
}

// callInOrder makes up to eight calls at once, and yields them in the order of ids.
func callInOrder(ctx context.Context, stop context.CancelCauseFunc, client *sonarview.Client, ids []sonarview.RequestID, call requestCall) <-chan chan result {
	queue := make(chan chan result, 7)
	go func() {
		defer close(queue)
		for _, id := range ids {
			if ctx.Err() != nil {
				return
			}
			pending := make(chan result, 1)
			queue <- pending
			go func() {
				r, err := call(ctx, client, id)
				if r.ID = id; err != nil {
					r.Error = explain(err)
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
	switch {
	case asJSON:
		line, _ := json.Marshal(r) // It holds only text and numbers.
		a.say("%s", line)
	case r.Error != "":
		a.warn("%d: %s", r.ID, r.Error)
	case r.Accepted:
		a.say("%d: resend accepted", r.ID)
	default:
		a.sayEnvelope(fmt.Sprint(r.ID), r.Envelope)
	}
}

package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

const usage = `usage: service [SUBCOMMAND]

With no subcommand, it serves. ORDER is an order's id or its token.

  add ID NUMBER TOKEN   save a new order, and track its signature request
  adopt                 track orders that are already in the table, from CSV on standard
                        input: id,number,token,organization,done (with no heading)
  find ORDER...         show the status, the deliveries and the processed events
  sync ORDER...         ask the API now, and process the events that are missing
  resend ORDER...       ask the provider to deliver the completion again
  replay TYPE ORDER...  run the receiver again for one type, such as doc_completed
  requeue               try once more each PDF whose job has given up
  health                say whether a person is needed, and why; if so, exit with 1`

var errUsage = errors.New(usage)

type terminal struct {
	in  io.Reader
	out io.Writer
}

// console is the service as an operator uses it. It prints others' text only with
// %q, so that a signer cannot write commands to the terminal.
type console struct {
	*service
	in  io.Reader
	out *bufio.Writer
}

func (c *console) say(format string, args ...any) { fmt.Fprintf(c.out, format+"\n", args...) }

func runCommand(ctx context.Context, cfg config, term terminal, name string, args []string) (err error) {
	c := &console{in: term.in, out: bufio.NewWriter(term.out)}
	defer func() { err = errors.Join(err, c.out.Flush()) }()
	if slices.Contains([]string{"help", "-h", "-help", "--help"}, name) {
		c.say("%s", usage)
		return nil
	}
	command := c.choose(name, args)
	if command == nil {
		return errUsage
	}
	if c.service, err = newService(ctx, cfg); err != nil {
		return err
	}
	defer c.db.Close()
	return command(ctx)
}

// choose returns nil if the subcommand or the number of its arguments is wrong.
func (c *console) choose(name string, args []string) func(context.Context) error {
	switch n := len(args); {
	case name == "add" && n == 3:
		return func(ctx context.Context) error { return c.add(ctx, args) }
	case name == "adopt" && n == 0:
		return c.adopt
	case name == "find" && n > 0:
		return each(args, c.find)
	case name == "sync" && n > 0:
		return each(args, c.sync)
	case name == "resend" && n > 0:
		return each(args, c.resend)
	case name == "replay" && n > 1:
		return each(args[1:], func(ctx context.Context, order string) error { return c.replay(ctx, order, events.Type(args[0])) })
	case name == "requeue" && n == 0:
		return c.requeue
	case name == "health" && n == 0:
		return c.health
	}
	return nil
}

// each goes on after a failure, and names the orders that failed.
func each(orders []string, do func(context.Context, string) error) func(context.Context) error {
	return func(ctx context.Context) error {
		var failures []error
		for _, order := range orders {
			if err := do(ctx, order); err != nil {
				failures = append(failures, fmt.Errorf("%q: %w", order, err))
			}
		}
		return errors.Join(failures...)
	}
}

// parseOrder reads an order's id, number and token.
func parseOrder(fields []string) (inbox.Request, error) {
	id := strings.TrimSpace(fields[0])
	number, err := strconv.ParseInt(strings.TrimSpace(fields[1]), 10, 64)
	if id == "" || err != nil || number < 1 {
		return inbox.Request{}, fmt.Errorf("an order needs an id and then its signature request's number, not %q and %q", fields[0], fields[1])
	}
	return inbox.Request{ExternalID: id, ID: sonarview.RequestID(number), Token: strings.TrimSpace(fields[2])}, nil
}

func (c *console) add(ctx context.Context, args []string) error {
	r, err := parseOrder(args)
	if err != nil {
		return err
	}
	r.Organization = c.client.Options().Organization
	if err := c.addOrder(ctx, r); err != nil {
		return err
	}
	c.say("%q: added, as signature request %d", r.ExternalID, r.ID)
	return nil
}

func (c *console) adopt(ctx context.Context) error {
	data, err := io.ReadAll(c.in)
	if err != nil {
		return err
	}
	reader := csv.NewReader(bytes.NewReader(bytes.TrimPrefix(data, []byte("\uFEFF"))))
	reader.FieldsPerRecord = 5
	rows, err := reader.ReadAll()
	if err != nil {
		return fmt.Errorf("each row must be id,number,token,organization,done: %w", err)
	}
	requests := make([]inbox.Request, len(rows))
	for i, row := range rows {
		r, orderErr := parseOrder(row)
		done, doneErr := strconv.ParseBool(strings.TrimSpace(row[4]))
		if err := errors.Join(orderErr, doneErr); err != nil {
			return fmt.Errorf("row %d must be id,number,token,organization and then true or false: %w", i+1, err)
		}
		r.Organization, r.Done = row[3], done
		requests[i] = r
	}
	if err := c.inbox.Track(ctx, requests...); err != nil {
		return err
	}
	c.say("orders tracked: %d", len(requests))
	return nil
}

func (c *console) sync(ctx context.Context, order string) error {
	report, err := c.inbox.Sync(ctx, order)
	if err == nil {
		c.say("%q: %d recovered from the API, %d from stored deliveries, %d already done", order, report.Recovered, report.Delivered, report.Duplicates)
	}
	return err
}

func (c *console) resend(ctx context.Context, order string) error {
	err := c.inbox.Resend(ctx, order)
	if err == nil {
		c.say("%q: the provider will deliver the completion again", order)
	}
	return err
}

func (c *console) replay(ctx context.Context, order string, t events.Type) error {
	err := c.service.replay(ctx, order, t)
	if err == nil {
		c.say("%q: replayed %s", order, t)
	}
	return err
}

func (c *console) requeue(ctx context.Context) error {
	n, err := c.service.requeue(ctx)
	c.say("PDFs queued again: %d", n)
	return err
}

func (c *console) health(ctx context.Context) error {
	st, err := c.state(ctx)
	if err != nil {
		return err
	}
	c.say("%d open, %d held; last delivery %s; last check %s", st.Open, st.Held, when(st.LastDelivery), when(st.LastCheck))
	problems := st.Err()
	if st.givenUp > 0 {
		problems = errors.Join(problems, fmt.Errorf("PDFs could not be archived; the log has the errors, and requeue tries again (%d in all)", st.givenUp))
	}
	if problems != nil {
		c.say("%s", problems) // The inbox quotes the tokens in it.
		return errors.New("a person is needed")
	}
	return nil
}

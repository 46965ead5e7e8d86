package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

const usage = `usage: service [SUBCOMMAND]

With no subcommand, it serves. All else is done in the console, at /admin/sign/.

  add ID NUMBER TOKEN   save a new order, and track its signature request
  add ID                save one whose document staff will create on the provider's site
  import                track orders that are already in the table, from CSV on standard
                        input: id,number,token,organization,done (with no heading)`

var errUsage = errors.New(usage)

type terminal struct {
	in  io.Reader
	out io.Writer
}

func runCommand(ctx context.Context, cfg config, term terminal, name string, args []string) error {
	var command func(*service) (string, error)
	switch n := len(args); {
	case slices.Contains([]string{"help", "-h", "-help", "--help"}, name):
		_, err := fmt.Fprintln(term.out, usage)
		return err
	case name == "add" && n == 3:
		command = func(s *service) (string, error) { return s.add(ctx, args) }
	case name == "add" && n == 1:
		command = func(s *service) (string, error) { return s.expect(ctx, strings.TrimSpace(args[0])) }
	case (name == "import" || name == "adopt") && n == 0:
		command = func(s *service) (string, error) { return s.importOrders(ctx, term.in) }
	default:
		return errUsage
	}

	s, err := newService(ctx, cfg)
	if err != nil {
		return err
	}
	defer s.db.Close()
	result, err := command(s)
	if err == nil {
		_, err = fmt.Fprintln(term.out, result)
	}
	return err
}

// parseOrder reads an order's id, number and token.
func parseOrder(fields []string) (inbox.Request, error) {
	id, token := strings.TrimSpace(fields[0]), strings.TrimSpace(fields[2])
	number, err := strconv.ParseInt(strings.TrimSpace(fields[1]), 10, 64)
	if id == "" || err != nil || number < 1 || token == "" {
		return inbox.Request{}, fmt.Errorf("an order needs an id, its signature request's number and its token, not %q", fields[:3])
	}
	return inbox.Request{ExternalID: id, ID: sonarview.RequestID(number), Token: token}, nil
}

func (s *service) add(ctx context.Context, args []string) (string, error) {
	r, err := parseOrder(args)
	if err != nil {
		return "", err
	}
	r.Organization = s.client.Options().Organization
	return fmt.Sprintf("%q: added, as signature request %d", r.ExternalID, r.ID), s.addOrder(ctx, r)
}

func (s *service) expect(ctx context.Context, id string) (string, error) {
	r := inbox.Request{ExternalID: id, Organization: s.client.Options().Organization}
	if id == "" || r.Organization == "" {
		return "", errors.New(`an order with no token needs an id, and "organization" in the profile, or its document is never adopted`)
	}
	return fmt.Sprintf("%q: added; give its document that external id", id), s.addOrder(ctx, r)
}

func (s *service) importOrders(ctx context.Context, in io.Reader) (string, error) {
	data, err := io.ReadAll(in)
	if err != nil {
		return "", err
	}
	reader := csv.NewReader(bytes.NewReader(bytes.TrimPrefix(data, []byte("\uFEFF"))))
	reader.FieldsPerRecord = 5
	rows, err := reader.ReadAll()
	if err != nil {
		return "", fmt.Errorf("each row must be id,number,token,organization,done: %w", err)
	}
	requests := make([]inbox.Request, len(rows))
	for i, row := range rows {
		r, orderErr := parseOrder(row)
		done, doneErr := strconv.ParseBool(strings.TrimSpace(row[4]))
		if err := errors.Join(orderErr, doneErr); err != nil {
			return "", fmt.Errorf("row %d must be id,number,token,organization and then true or false: %w", i+1, err)
		}
		r.Organization, r.Done = row[3], done
		requests[i] = r
	}
	return fmt.Sprint("orders tracked: ", len(requests)), s.inbox.Track(ctx, requests...)
}

package main

import (
	"context"
	"flag"
)

var downloadCommand = command{
	name: "download", arguments: "ID FILE", summary: "save the signed PDF of a signature request",
	details: `Asks the API for the signed PDF of a completed signature request, and saves it as
FILE. An existing FILE is replaced only when the whole PDF has arrived. ID is the
signature request's number, or its token if the profile has routes.status_by_token.`,
	example: "sonarview download 42 contract.pdf",
	setup: func(a *app, flags *flag.FlagSet) func(context.Context, []string) error {
		return a.accountFlags(flags).download
	},
}

func (a *account) download(ctx context.Context, args []string) error {
	if len(args) != 2 || args[1] == "" || args[1] == "-" {
		return usagef("download needs an ID and the name of a FILE; see sonarview help download")
	}
	named, err := parseRef(args[0])
	if err != nil {
		return usageError{err}
	}
	client, err := a.client()
	if err != nil {
		return err
	}

	ctx, restore := interruptible(ctx) // so that the unfinished file is removed
	defer restore()
	id, err := named.number(ctx, client)
	if err != nil {
		return err
	}
	if err := client.DownloadFile(ctx, args[1], "", id); err != nil {
		return err
	}
	a.say("%d: saved as %s", id, args[1])
	return nil
}

// Sonarview checks, queries and exercises a Sonarview Sign integration.
// Run "sonarview help" for its commands.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	"github.com/sonarview-go/sonarsign/sonarview/cmd/sonarview/internal/check"
)

const overview = `Usage: sonarview COMMAND [flags] [arguments]

Commands:
%s
Environment:
  SONARVIEW_BASE_URL, SONARVIEW_API_KEY   your account, or a sandbox
  SONARVIEW_PROFILE                       the file that says how the provider's API differs from our assumptions
  SONARVIEW_WEBHOOK_SECRET                a secret that verify and trigger use in place of the account's list

The exit status is 0 for success, 1 for a failure, and 2 for a mistake in the
command line, the environment or the input.

Example:
  sonarview help check
`

type command struct {
	name, arguments, summary string
	details, example         string
	// setup declares the flags, and returns what runs once they are parsed.
	setup func(*app, *flag.FlagSet) func(ctx context.Context, args []string) error
}

var commands = []command{checkCommand, statusCommand, resendCommand, downloadCommand, verifyCommand, triggerCommand, sandboxCommand}

// app is a command's view of the world.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	getenv         func(string) string
	transport      http.RoundTripper // to the user's endpoint; nil for the default
}

// usageError is a fault in the command line or the environment.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func main() {
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, getenv: os.Getenv}
	os.Exit(a.main(context.Background(), os.Args[1:]))
}

// interruptible is for work that has something to finish or report at Ctrl-C.
// Anywhere else, such as while reading standard input, the signal kills.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
}

func (a *app) main(ctx context.Context, args []string) (exit int) {
	out := &checkedWriter{Writer: a.stdout}
	a.stdout = out
	err := errors.Join(a.dispatch(ctx, args), out.err)
	if err == nil {
		return 0
	}
	a.warn("sonarview: %s", check.Explain(err))
	if errors.As(err, new(usageError)) {
		return 2
	}
	return 1
}

func (a *app) dispatch(ctx context.Context, args []string) error {
	if len(args) == 0 {
		printOverview(a.stderr)
		return usagef("name a command")
	}
	if name := args[0]; name == "help" || name == "-h" || name == "-help" || name == "--help" {
		if len(args) == 1 {
			printOverview(a.stdout)
			return nil
		}
		args = []string{args[1], "-h"}
	}
	for _, c := range commands {
		if c.name == args[0] {
			return a.run(ctx, c, args[1:])
		}
	}
	return usagef("unknown command %q; see sonarview help", args[0])
}

func (a *app) run(ctx context.Context, c command, args []string) error {
	flags := flag.NewFlagSet(c.name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	run := c.setup(a, flags)

	var positional []string
	for { // Flags may follow arguments.
		switch err := flags.Parse(args); {
		case errors.Is(err, flag.ErrHelp):
			_, _ = fmt.Fprintf(a.stdout, "Usage: sonarview %s [flags] %s\n\n%s\n\nExample:\n  %s\n\nFlags:\n", c.name, c.arguments, c.details, c.example)
			flags.SetOutput(a.stdout)
			flags.PrintDefaults()
			return nil
		case err != nil:
			return usagef("%w; see sonarview help %s", err, c.name)
		case flags.NArg() == 0:
			return run(ctx, positional)
		}
		positional, args = append(positional, flags.Arg(0)), flags.Args()[1:]
	}
}

func printOverview(w io.Writer) {
	var list string
	for _, c := range commands {
		list += fmt.Sprintf("  %-9s %s\n", c.name, c.summary)
	}
	_, _ = fmt.Fprintf(w, overview, list)
}

// Command dnsd keeps Route 53 names pointed at EC2 Auto Scaling groups.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"reflect"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"dnsd/internal/model"
)

// commands is the command line. Each command has a file of its own.
type commands struct {
	Run     runCmd     `cmd:"" help:"Keep DNS right: the daemon."`
	Sync    syncCmd    `cmd:"" help:"Make DNS right once, and exit."`
	Whoami  whoamiCmd  `cmd:"" help:"Print an instance's slot and names."`
	Health  healthCmd  `cmd:"" help:"Ask a running daemon whether its loop is turning."`
	Lint    lintCmd    `cmd:"" help:"Find ordering and update faults in CloudFormation templates."`
	Demo    demoCmd    `cmd:"" help:"Watch the real daemon work on a simulated AWS."`
	Version versionCmd `cmd:"" help:"Print the version."`
}

// console is where a command talks to its user: results go to out, and logs
// and errors to err.
type console struct {
	in       io.Reader
	out, err io.Writer
}

// exitStatus, as an error, ends a command that has already said why.
type exitStatus int

const (
	exitOK      exitStatus = 0
	exitFailed  exitStatus = 1 // or problems remain
	exitUsage   exitStatus = 2
	exitChanges exitStatus = 3
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal, a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(int(execute(ctx, os.Args[1:], console{os.Stdin, os.Stdout, os.Stderr})))
}

func newParser(cli *commands, options ...kong.Option) *kong.Kong {
	return kong.Must(cli, append([]kong.Option{
		kong.Name("dnsd"),
		kong.Description("dnsd keeps Route 53 names pointed at EC2 Auto Scaling groups."),
		kong.DefaultEnvars("DNSD"),
		kong.TypeMapper(reflect.TypeFor[time.Duration](), kong.MapperFunc(decodeDuration)),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
	}, options...)...)
}

func execute(ctx context.Context, args []string, c console) exitStatus {
	parser := newParser(&commands{}, kong.Writers(c.out, c.err), kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(c))
	if len(args) == 0 {
		fmt.Fprintln(c.err, "dnsd: give a command; dnsd --help lists them, and dnsd demo shows what dnsd does")
		return exitUsage
	}
	parsed, err := parser.Parse(args)
	if err != nil {
		fmt.Fprintf(c.err, "dnsd: %s\n", model.Printable(err.Error()))
		return exitUsage
	}
	if err = parsed.Run(); err == nil {
		return exitOK
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return status
	}
	fmt.Fprintf(c.err, "dnsd: %s\n", model.Printable(err.Error()))
	return exitFailed
}

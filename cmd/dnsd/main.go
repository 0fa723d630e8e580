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
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/aws/smithy-go/middleware"
	"go.uber.org/zap"

	"dnsd/internal/model"
	"dnsd/internal/terminal"
)

// commands is the command line. Each command has a file of its own.
type commands struct {
	Run     runCmd     `cmd:"" help:"Keep DNS right: the daemon."`
	Sync    syncCmd    `cmd:"" help:"Make DNS right once, and exit."`
	Plan    planCmd    `cmd:"" help:"Show what sync would change."`
	Status  statusCmd  `cmd:"" help:"Show each name, wanted beside actual."`
	Whoami  whoamiCmd  `cmd:"" help:"Print an instance's slot and names."`
	Doctor  doctorCmd  `cmd:"" help:"Check credentials, permissions, zones, queue, tags and hooks."`
	Purge   purgeCmd   `cmd:"" help:"Remove all of this owner's records."`
	Health  healthCmd  `cmd:"" help:"Ask a running daemon whether its loop is turning."`
	Lint    lintCmd    `cmd:"" help:"Find ordering and update faults in CloudFormation templates."`
	Demo    demoCmd    `cmd:"" help:"Watch the real daemon work on a simulated AWS."`
	Version versionCmd `cmd:"" help:"Print the version."`
}

const description = `dnsd keeps Route 53 names pointed at EC2 Auto Scaling groups. Tag a group with dnsd:name = web.example.com, and then:

	dnsd plan --zone example.com      # see what it would write
	dnsd run --zone example.com       # keep it right
	dnsd status --zone example.com    # see why a name is as it is

To watch it work without an AWS account, run dnsd demo.`

// console is where a command talks to its user: results go to out, and logs
// and errors to err.
type console struct {
	in  *os.File
	out io.Writer
	err *terminal.Progress
	log *logQueue // what err writes to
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

// badUsage is a mistake in the command line.
type badUsage string

func (u badUsage) Error() string { return string(u) }

func main() {
	// By default Go ends a panic or a SIGABRT with status 2, which here means bad
	// usage and keeps systemd from restarting dnsd. This ends them by SIGABRT.
	debug.SetTraceback("crash")
	if startedByLambda() {
		serveLambda()
	}
	// A closed stream is then a failed write, and not the end of the process.
	// Ignoring the signal instead would be inherited by a credential_process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal, a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(int(execute(ctx, os.Args[1:])))
}

func newParser[Commands any](cli *Commands, options ...kong.Option) *kong.Kong {
	parser := kong.Must(cli, append([]kong.Option{
		kong.Name("dnsd"),
		kong.Description(description),
		kong.Resolvers(kong.ResolverFunc(fromEnvironment)),
		kong.ExplicitGroups([]kong.Group{{
			Key: "settings", Title: "Settings of the installation:",
			Description: "Each can also be set in the environment, as in DNSD_AUDIT_INTERVAL=5m.",
		}}),
		kong.TypeMapper(reflect.TypeFor[time.Duration](), kong.MapperFunc(decodeDuration)),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
	}, options...)...)
	nameVariables(parser)
	return parser
}

// result is standard output. Its first failed write stops the command and
// becomes its error, so no command has to check its writes.
type result struct {
	stream
	// awaitLog keeps a result from overtaking what was logged before it.
	awaitLog func()
	stop     context.CancelFunc
	err      error
}

func (r *result) Write(text []byte) (n int, err error) {
	if r.err != nil {
		return 0, r.err
	}
	r.awaitLog()
	if n, r.err = r.stream.Write(text); r.err != nil {
		r.stop()
	}
	return n, r.err
}

// execute runs a command line, and says why if it fails.
func execute(ctx context.Context, args []string) exitStatus {
	log := &logQueue{stream: os.Stderr}
	defer log.finish(ctx)
	commandCtx, stop := context.WithCancel(ctx)
	defer stop()
	out := &result{stream: os.Stdout, awaitLog: func() { log.flush(ctx) }, stop: stop}
	c := console{in: os.Stdin, out: out, err: terminal.NewProgress(log), log: log}

	err := dispatch(commandCtx, args, c)
	said, hasSaidWhy := errors.AsType[exitStatus](err)
	_, misused := errors.AsType[badUsage](err)
	status := exitFailed
	switch {
	case out.err != nil:
		err = fmt.Errorf("the result cannot be written: %w; check where standard output leads", out.err)
	case err == nil:
		return exitOK
	case hasSaidWhy:
		return said
	case misused:
		status = exitUsage
	case ctx.Err() != nil:
		err = errors.New("interrupted")
	}
	fmt.Fprintf(c.err, "dnsd: %s\n", model.Printable(err.Error()))
	return status
}

// dispatch parses a command line and runs its command.
func dispatch(ctx context.Context, args []string, c console) error {
	if len(args) == 0 {
		return badUsage("give a command; dnsd --help lists them, and dnsd demo shows what dnsd does")
	}
	switch first := args[0]; {
	case first == "help":
		args = append(slices.Clone(args[1:]), "--help")
	case first == "--version":
		args = []string{"version"}
	case strings.HasPrefix(first, "-") && !slices.Contains(args, "--help") && !slices.Contains(args, "-h"):
		return badUsage("the command comes before its flags, as in dnsd plan --zone example.com; see dnsd --help")
	}
	parsed, err := newParser(&commands{}, kong.Writers(c.out, c.err), kong.Bind(c)).Parse(args)
	if err != nil {
		return badUsage(usageError(err))
	}
	if command, ok := parsed.Selected().Target.Addr().Interface().(loggingCommand); ok {
		ctx = middleware.SetLogger(ctx, newSDKLog(command.logger(c.err)))
	}
	parsed.BindTo(ctx, (*context.Context)(nil))
	return parsed.Run()
}

// loggingCommand is a command with the log flags, as all are that talk to AWS.
type loggingCommand interface {
	logger(io.Writer) *zap.Logger
}

// usageError words a mistake in the command line, and says where to look next.
func usageError(err error) string {
	text := err.Error()
	parseErr, ok := errors.AsType[*kong.ParseError](err)
	if !ok || parseErr.Context == nil {
		return text
	}
	help := "dnsd --help"
	if command := parseErr.Context.Selected(); command != nil {
		text, help = strings.TrimPrefix(text, command.Name+": "), "dnsd "+command.Name+" --help"
	} else if word, ok := strings.CutPrefix(text, "unexpected argument "); ok {
		text = "unknown command " + word
	}
	if variable := blamedVariable(parseErr.Context, text); variable != "" {
		return text + " (set by " + variable + ")"
	}
	if !strings.Contains(text, "; ") && !strings.HasSuffix(text, "?") {
		text += "; see " + help
	}
	return text
}

// failIf ends a command that has printed its problems.
func failIf(problemsRemain bool) error {
	if problemsRemain {
		return exitFailed
	}
	return nil
}

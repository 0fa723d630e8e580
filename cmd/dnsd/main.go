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
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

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
	os.Exit(int(execute(ctx, os.Args[1:], console{os.Stdin, os.Stdout, terminal.NewProgress(os.Stderr)})))
}

func newParser(cli *commands, options ...kong.Option) *kong.Kong {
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

func execute(ctx context.Context, args []string, c console) exitStatus {
	parser := newParser(&commands{}, kong.Writers(c.out, c.err), kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(c))
	if len(args) == 0 {
		fmt.Fprintln(c.err, "dnsd: give a command; dnsd --help lists them, and dnsd demo shows what dnsd does")
		return exitUsage
	}
	switch first := args[0]; {
	case first == "help":
		args = append(slices.Clone(args[1:]), "--help")
	case first == "--version":
		args = []string{"version"}
	case strings.HasPrefix(first, "-") && !slices.Contains(args, "--help") && !slices.Contains(args, "-h"):
		fmt.Fprintln(c.err, "dnsd: the command comes before its flags, as in dnsd plan --zone example.com; see dnsd --help")
		return exitUsage
	}
	parsed, err := parser.Parse(args)
	if err != nil {
		fmt.Fprintf(c.err, "dnsd: %s\n", model.Printable(usageError(err)))
		return exitUsage
	}
	if err = parsed.Run(); err == nil {
		return exitOK
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return status
	}
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	fmt.Fprintf(c.err, "dnsd: %s\n", model.Printable(err.Error()))
	return exitFailed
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

package main

import (
	"errors"
	"net/http/httptest"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"dnsd/internal/awssim"
)

// TestMain lets the test binary stand in for dnsd, on the PATH of all tests.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"dnsd": main}) }

// simulated is a simulated AWS on loopback, with the private zone example.com.
type simulated struct {
	*awssim.Sim
	zone string
	env  []string
}

func simulate(cleanup func(func())) *simulated {
	sim := awssim.New(awssim.Config{Propagation: 300 * time.Millisecond})
	server := httptest.NewServer(sim)
	cleanup(func() {
		sim.Close()
		server.Close()
	})
	zone := sim.AddZone("example.com", true)
	// The race detector would sleep for a second as each process ends.
	return &simulated{sim, zone, append(sim.Env(server.URL), "DNSD_ZONE="+zone, "GORACE=atexit_sleep_ms=0")}
}

// deny has IAM refuse the actions that match any of the patterns.
func (s *simulated) deny(patterns ...string) {
	s.Intercept(func(call awssim.Call) awssim.Fault {
		if slices.ContainsFunc(patterns, func(pattern string) bool { ok, _ := path.Match(pattern, call.Action); return ok }) {
			return awssim.Fault{Code: "AccessDenied", Message: "not authorized", Status: 403}
		}
		return awssim.Fault{}
	})
}

type simKey struct{}

// TestScripts runs testdata/script, each file on a simulated AWS of its own,
// with $ZONE and $DNSD_ZONE set. Besides testscript's commands there are:
//
//	exits N PROGRAM ARG...   run a program, which must exit with N
//	aws VERB ARG...          act on the simulator, or check it; see awsCommand
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			sim := simulate(env.Defer)
			env.Values[simKey{}] = sim
			env.Vars = append(append(env.Vars, sim.env...), "ZONE="+sim.zone, "ESC=\x1b", "CSI=\u009b", "CR=\r", "NL=\n")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exitsCommand, "aws": awsCommand},
	})
}

func exitsCommand(ts *testscript.TestScript, _ bool, args []string) {
	status, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// awsCommand's records are those of $ZONE.
func awsCommand(ts *testscript.TestScript, _ bool, args []string) {
	sim, zone := ts.Value(simKey{}).(*simulated), ts.Getenv("ZONE")
	must := func(done bool) {
		if !done {
			ts.Fatalf("the simulator refused")
		}
	}
	switch verb, args := args[0], args[1:]; verb {
	case "zone": // VARIABLE NAME private|public
		ts.Setenv(args[0], sim.AddZone(args[1], args[2] == "private"))
	case "group": // NAME KEY=VALUE...; tags the group if it exists
		if _, exists := sim.Group(args[0]); !exists {
			sim.AddGroup(args[0], map[string]string{})
		}
		for _, tag := range args[1:] {
			key, value, _ := strings.Cut(tag, "=")
			sim.SetTag(args[0], key, value)
		}
	case "delete-group": // NAME
		sim.ForceDeleteGroup(args[0])
	case "launch": // GROUP VARIABLE [nopublic]; sets VARIABLE and VARIABLE_IP
		instance := sim.Launch(args[0], awssim.LaunchOptions{NoPublicIP: slices.Contains(args, "nopublic")})
		ts.Setenv(args[1], instance.ID)
		ts.Setenv(args[1]+"_IP", instance.PrivateIP)
	case "terminate": // ID; the desired capacity stays
		must(sim.TerminateForReplacement(args[0]))
	case "standby": // ID
		must(sim.EnterStandby(args[0]))
	case "hook": // GROUP NAME RESULT; a launch hook
		sim.AddHook(args[0], awssim.Hook{Name: args[1], Transition: awssim.Launching, Timeout: time.Minute, DefaultResult: args[2]})
	case "drain-hook": // GROUP METADATA
		sim.AddHook(args[0], awssim.Hook{Name: "dnsd-drain", Transition: awssim.Terminating, Metadata: args[1]})
	case "has-hooks": // GROUP COUNT
		if g, _ := sim.Group(args[0]); strconv.Itoa(len(g.Hooks)) != args[1] {
			ts.Fatalf("%s has the hooks %v, want %s", args[0], g.Hooks, args[1])
		}
	case "put": // NAME TYPE VALUE...
		sim.Put(zone, awssim.RecordSet{Name: args[0], Type: args[1], TTL: 300, Values: args[2:]})
	case "remove": // NAME TYPE
		sim.Remove(zone, args[0], args[1])
	case "has": // NAME TYPE [VALUE...]
		if got, want := sim.Values(zone, args[0], args[1]), slices.Sorted(slices.Values(args[2:])); !slices.Equal(got, want) {
			ts.Fatalf("%s is %v, want %v", args[0], got, want)
		}
	case "in-sync": // NAME TYPE
		if versions := sim.MayAnswer(zone, args[0], args[1]); len(versions) != 1 {
			ts.Fatalf("%s may still be answered with %v", args[0], versions)
		}
	case "never": // ACTION; must not have been called
		if n := sim.Calls(args[0]); n > 0 {
			ts.Fatalf("%s was called %d times", args[0], n)
		}
	case "delete-zone":
		ts.Check(sim.DeleteZone(zone))
	case "queue": // sets DNSD_QUEUE to a queue with a rule and a redrive policy
		queue := sim.AddQueue("dnsd")
		sim.AttachRule(queue)
		sim.SetRedrive(queue, sim.AddQueue("dead"), 5)
		ts.Setenv("DNSD_QUEUE", queue)
	case "queue-attribute": // NAME VALUE
		sim.SetQueueAttribute(ts.Getenv("DNSD_QUEUE"), args[0], args[1])
	case "role": // ARN EXTERNAL-ID; $ZONE then requires it
		sim.AddRole(args[0], args[1])
		sim.RequireRole(zone, args[0])
	case "deny": // [PATTERN...]; replaces the last deny or fail
		sim.deny(args...)
	case "fail": // STATUS CODE; every call
		status, err := strconv.Atoi(args[0])
		ts.Check(err)
		sim.Intercept(func(awssim.Call) awssim.Fault {
			return awssim.Fault{Status: status, Code: args[1], Message: "simulated"}
		})
	case "metadata": // ID; from now on dnsd runs on that instance
		server := httptest.NewServer(sim.Metadata(args[0]))
		ts.Defer(server.Close)
		ts.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", server.URL)
		ts.Setenv("AWS_EC2_METADATA_DISABLED", "false")
	default:
		ts.Fatalf("unknown verb %s", verb)
	}
}

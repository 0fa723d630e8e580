package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"dnsd/internal/awssim"
)

func pipe(t *testing.T) (reader, writer *os.File) {
	t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = reader.Close(), writer.Close() }) // a test may have closed either
	return reader, writer
}

func closeFile(t *testing.T, file *os.File) {
	t.Helper()
	if err := file.Close(); err != nil {
		t.Fatal(err)
	}
}

// startLoggingToPipe returns a process and the unread end of its standard error.
func startLoggingToPipe(t *testing.T, sim *simulated, args ...string) (*process, *os.File) {
	t.Helper()
	reader, writer := pipe(t)
	p := startAdjusted(t, sim.env, func(cmd *exec.Cmd) { cmd.Stderr = writer }, args...)
	closeFile(t, writer)
	return p, reader
}

// crowdSize is so many names that their log lines overfill a pipe, and that
// they take more than one batch.
const crowdSize = 700

func crowd(t *testing.T) *simulated {
	sim := simulate(t.Cleanup)
	sim.AddGroup("web", map[string]string{"dnsd:name": "{id}.example.com"})
	sim.LaunchMany("web", crowdSize, awssim.LaunchOptions{})
	return sim
}

func (s *simulated) awaitCrowd(t *testing.T) {
	t.Helper()
	eventually(t, "every name and its marker", func() bool { return len(s.Records(s.zone)) >= 2+2*crowdSize })
}

func TestRunWritesAndEndsWhileNobodyReadsItsLog(t *testing.T) {
	t.Parallel()
	sim := crowd(t)
	daemon, _ := startLoggingToPipe(t, sim, "run", "--listen", "127.0.0.1:0", "--interval", "1s")
	sim.awaitCrowd(t)
	late := sim.Launch("web", awssim.LaunchOptions{})
	sim.awaitAddresses(t, late.ID+".example.com", late)
	daemon.signal(syscall.SIGTERM)
	daemon.wantExit(exitOK)
}

func TestRunOutlivesTheReaderOfItsLog(t *testing.T) {
	t.Parallel()
	sim := simulate(t.Cleanup)
	sim.AddGroup("web", map[string]string{"dnsd:name": "web.example.com"})
	daemon, log := startLoggingToPipe(t, sim, "run", "--listen", "127.0.0.1:0", "--interval", "1s")
	listening, err := bufio.NewReader(log).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	_, address, _ := strings.Cut(listening, `"address":"`)
	address, _, _ = strings.Cut(address, `"`)
	closeFile(t, log)

	first := sim.Launch("web", awssim.LaunchOptions{})
	sim.awaitAddresses(t, "web.example.com", first)
	sim.awaitAddresses(t, "web.example.com", first, sim.Launch("web", awssim.LaunchOptions{}))
	eventually(t, "a count of dropped lines", func() bool {
		_, metrics := fetch(t, "http://"+address+"/metrics")
		_, count, found := strings.Cut(metrics, "\ndnsd_dropped_log_lines_total ")
		return found && !strings.HasPrefix(count, "0")
	})
	daemon.signal(syscall.SIGTERM)
	daemon.wantExit(exitOK)
}

func TestSyncWritesAheadOfASlowReaderAndLosesNoLine(t *testing.T) {
	t.Parallel()
	sim := crowd(t)
	sync, log := startLoggingToPipe(t, sim, "sync")
	sim.awaitCrowd(t)
	text, err := io.ReadAll(log)
	if got := strings.Count(string(text), `"msg":"wrote"`); err != nil || got != crowdSize {
		t.Errorf("the log has %d of %d writes (%v)", got, crowdSize, err)
	}
	sync.wantExit(exitOK)
}

func TestSyncEndsOnASignalWhileNobodyReadsItsLog(t *testing.T) {
	t.Parallel()
	sim := crowd(t)
	// A member that waits in a hook keeps sync from finishing.
	sim.AddGroup("db", map[string]string{"dnsd:name": "db.example.com"})
	sim.AddHook("db", awssim.Hook{Name: "other", Transition: awssim.Launching})
	sim.Launch("db", awssim.LaunchOptions{})
	sync, _ := startLoggingToPipe(t, sim, "sync", "--wait", "1h")
	sim.awaitCrowd(t)
	sync.signal(syscall.SIGTERM)
	sync.wantExit(exitFailed)
}

func TestEveryCommandFailsIfItCannotWriteItsResult(t *testing.T) {
	t.Parallel()
	sim := simulate(t.Cleanup)
	sim.AddGroup("web", map[string]string{"dnsd:name": "{id}.example.com"})
	member := sim.Launch("web", awssim.LaunchOptions{})
	_, address := startDaemon(t, sim.env)
	sim.awaitAddresses(t, member.ID+".example.com", member)
	reader, closed := pipe(t)
	closeFile(t, reader)

	for _, line := range []string{
		"sync", "plan", "plan --json", "status", "whoami --instance " + member.ID, "doctor", "purge --yes", "health --listen " + address,
		"lint ../../deploy/cloudformation/fleet.yaml", "demo --keep", "version", "--help",
	} {
		t.Run(line, func(t *testing.T) {
			p := startAdjusted(t, sim.env, func(cmd *exec.Cmd) { cmd.Stdout = closed }, strings.Fields(line)...)
			said := p.wantExit(exitFailed)
			wantText(t, said, "dnsd: the result cannot be written")
			if strings.Count(said, "broken pipe") != 1 {
				t.Error("the cause is not given exactly once")
			}
		})
	}
	if sim.Values(sim.zone, member.ID+".example.com", "A") == nil {
		t.Error("purge removed records that it could not show")
	}
}

// The unit does not restart dnsd after status 2. SIGABRT is how systemd's
// watchdog kills, and the runtime ends a panic by the same path.
func TestACrashDoesNotLookLikeBadUsage(t *testing.T) {
	t.Parallel()
	sim := simulate(t.Cleanup)
	daemon := startAdjusted(t, sim.env, func(cmd *exec.Cmd) { cmd.Dir = t.TempDir() }, "run", "--listen", "127.0.0.1:0")
	daemon.await(`"msg":"listening"`)
	daemon.signal(syscall.SIGABRT)
	const bySignal = -1
	wantText(t, daemon.wantExit(bySignal), "goroutine ")
}

package main

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"dnsd/internal/awssim"
	"dnsd/internal/reconcile"
)

// startDaemon returns a running daemon and the address that it listens on.
func startDaemon(t *testing.T, env []string, args ...string) (*process, string) {
	t.Helper()
	p := startProcess(t, env, append([]string{"run", "--listen", "127.0.0.1:0"}, args...)...)
	return p, p.await(`"msg":"listening","address":"([^"]+)"`)
}

func (s *simulated) awaitAddresses(t *testing.T, name string, members ...awssim.Instance) {
	t.Helper()
	var want []string
	for _, m := range members {
		want = append(want, m.PrivateIP)
	}
	eventually(t, name, func() bool { return slices.Equal(s.Values(s.zone, name, "A"), want) })
}

func awaitStatus(t *testing.T, url string, want int) {
	t.Helper()
	eventually(t, url, func() bool { status, _ := fetch(t, url); return status == want })
}

func TestRunHealsALostLaunchAndFollowsEvents(t *testing.T) {
	t.Parallel()
	sim := simulate(t.Cleanup)
	queue := sim.AddQueue("dnsd")
	sim.AddGroup("web", map[string]string{"dnsd:name": "web.example.com"})
	first := sim.Launch("web", awssim.LaunchOptions{})
	sim.AttachRule(queue)

	// With these intervals, only an event can bring the second member in.
	daemon, address := startDaemon(t, sim.env, "--queue", queue, "--interval", "1h", "--audit-interval", "1h")
	sim.awaitAddresses(t, "web.example.com", first)
	second := sim.Launch("web", awssim.LaunchOptions{})
	sim.awaitAddresses(t, "web.example.com", first, second)
	eventually(t, "an empty queue", func() bool { return sim.QueueDepth(queue) == 0 })
	daemon.await(`"new":"A 60s ` + first.PrivateIP + "," + second.PrivateIP)

	awaitStatus(t, "http://"+address+"/readyz", http.StatusOK)
	_, metrics := fetch(t, "http://"+address+"/metrics")
	wantText(t, metrics, `dnsd_info{queue="true",version="devel"} 1`, "dnsd_changes_total{trigger=\"start\"} 1\n")
	_, page := fetch(t, "http://"+address+"/")
	wantText(t, page, "web.example.com", second.PrivateIP)
	wantText(t, startProcess(t, nil, "health", "--listen", address).wantExit(exitOK), "ok\n")
	wantText(t, startProcess(t, sim.env, "run", "--listen", address).wantExit(exitFailed), "; choose another address with --listen\n")

	daemon.signal(syscall.SIGTERM)
	for line := range strings.Lines(daemon.wantExit(exitOK)) {
		if !json.Valid([]byte(line)) || !strings.Contains(line, `"level":"info"`) {
			t.Errorf("the log holds %q", line)
		}
	}
}

func TestRunWaitsOutAnOutageAtItsStart(t *testing.T) {
	t.Parallel()
	sim := simulate(t.Cleanup)
	sim.AddGroup("web", map[string]string{"dnsd:name": "web.example.com"})
	member := sim.Launch("web", awssim.LaunchOptions{})
	sim.Intercept(func(awssim.Call) awssim.Fault { return awssim.Fault{Status: 503, Code: "ServiceUnavailable"} })

	daemon, address := startDaemon(t, sim.env)
	daemon.await(`"msg":"problem","kind":"aws"`)
	for path, want := range map[string]int{"/healthz": http.StatusOK, "/readyz": http.StatusServiceUnavailable} {
		if status, _ := fetch(t, "http://"+address+path); status != want {
			t.Errorf("%s answers %d in an outage, want %d", path, status, want)
		}
	}
	_, page := fetch(t, "http://"+address+"/")
	wantText(t, page, "No pass has succeeded yet", "ServiceUnavailable")

	sim.Intercept(nil)
	sim.awaitAddresses(t, "web.example.com", member)
	awaitStatus(t, "http://"+address+"/readyz", http.StatusOK)
}

func TestRunTellsSystemdAndEndsCleanlyWhileAWSHangs(t *testing.T) {
	t.Parallel()
	sim := simulate(t.Cleanup)
	sim.Intercept(func(awssim.Call) awssim.Fault { return awssim.Fault{Hang: true} })
	// t.TempDir can be too long for a socket's path.
	dir, err := os.MkdirTemp("", "dnsd")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) }) // it only holds the socket
	systemd, err := net.ListenPacket("unixgram", filepath.Join(dir, "notify"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = systemd.Close() }) // only read
	if err := systemd.SetReadDeadline(time.Now().Add(patience)); err != nil {
		t.Fatal(err)
	}

	sim.env = append(sim.env, "NOTIFY_SOCKET="+systemd.LocalAddr().String(), "WATCHDOG_USEC=150000")
	daemon, _ := startDaemon(t, sim.env, "--queue", sim.AddQueue("dnsd"))
	for _, want := range []string{"READY=1", "WATCHDOG=1"} {
		message := make([]byte, 64)
		if n, _, err := systemd.ReadFrom(message); string(message[:n]) != want {
			t.Fatalf("systemd heard %q (%v), want %s", message[:n], err, want)
		}
	}
	eventually(t, "calls that hang", func() bool { return sim.Calls("sqs") > 0 && sim.Calls("autoscaling") > 0 })
	daemon.signal(syscall.SIGTERM)
	if log := daemon.wantExit(exitOK); strings.Count(log, "\n") != 1 {
		t.Errorf("the end added to the log:\n%s", log)
	}
}

func TestSyncSaysThatItWasInterrupted(t *testing.T) {
	t.Parallel()
	sim := simulate(t.Cleanup)
	sim.AddGroup("web", map[string]string{"dnsd:name": "{id}.example.com"})
	sim.AddHook("web", awssim.Hook{Name: "other", Transition: awssim.Launching})
	sim.Launch("web", awssim.LaunchOptions{})
	sync := startProcess(t, sim.env, "sync", "--wait", "1h")
	sync.await(`"msg":"wrote"`)
	sync.signal(os.Interrupt)
	wantText(t, sync.wantExit(exitFailed), "dnsd: interrupted with 1 name written; run it again to finish\n")
}

func TestHealthFailsUnlessTheDaemonAnswersOK(t *testing.T) {
	t.Parallel()
	for want, handler := range map[string]http.HandlerFunc{
		"answers 503 Service Unavailable; restart it": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"no daemon answers at":                        func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		server := httptest.NewServer(handler)
		wantText(t, startProcess(t, []string{"DNSD_LISTEN=" + server.Listener.Addr().String()}, "health").wantExit(exitFailed), want)
		server.Close()
	}
}

func TestLogIsQuietAndSaysEachProblemOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim := awssim.New(awssim.Config{Order: 1})
		defer sim.Close()
		sim.AddGroup("web", map[string]string{"dnsd:name": "web.example.com"})
		sim.Launch("web", awssim.LaunchOptions{})
		var cli commands
		if _, err := newParser(&cli).Parse([]string{"run", "--zone", sim.AddZone("example.com", true), "--queue", sim.AddQueue("dnsd")}); err != nil {
			t.Fatal(err)
		}
		opts, err := cli.Run.options()
		if err != nil {
			t.Fatal(err)
		}
		var log output
		opts.Log = cli.Run.logger(&log)
		ctx, stop := context.WithCancel(t.Context())
		ended := make(chan error)
		go func() { ended <- reconcile.New(sim.AWSConfig("dnsd"), opts).Run(ctx) }()

		read := 0
		expect := func(within time.Duration, want ...string) {
			t.Helper()
			time.Sleep(within)
			synctest.Wait()
			var got []string
			for line := range strings.Lines(log.String()[read:]) {
				var entry struct{ Msg string }
				if err := json.Unmarshal([]byte(line), &entry); err != nil {
					t.Fatal(err)
				}
				got, read = append(got, entry.Msg), read+len(line)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("the log (-want +got):\n%s\n%s", diff, &log)
			}
		}
		expect(time.Minute, "started", "wrote")
		expect(20 * time.Minute)
		sim.SetTag("web", "dnsd:ttl", "soon")
		expect(4*time.Minute, "problem")
		expect(2*time.Minute, "problems remain")
		sim.DeleteTag("web", "dnsd:ttl")
		expect(10*time.Minute, "problem cleared")

		// SIGTERM ends this context. Calls that hang must not hold the daemon up.
		sim.Intercept(func(awssim.Call) awssim.Fault { return awssim.Fault{Hang: true} })
		time.Sleep(time.Minute)
		stop()
		stopped := time.Now()
		if err := <-ended; err != nil || time.Since(stopped) > 5*time.Second {
			t.Errorf("the daemon ended after %s with %v", time.Since(stopped), err)
		}
	})
}

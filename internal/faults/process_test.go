//go:build unix

package faults

import (
	"bytes"
	"fmt"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"dnsd/internal/awssim"
)

const processAudit = 2 * time.Second

// process is a real dnsd that talks to the simulator over loopback.
type process struct {
	*exec.Cmd
	t *testing.T
}

func (w *world) spawn(binary, endpoint, name string) process {
	cmd := exec.Command(binary, "run", "--zone", privateZone, "--queue", w.queue, "--listen", "127.0.0.1:0",
		"--interval", "1s", "--audit-interval", processAudit.String())
	cmd.Env = append(w.sim.Env(endpoint), "AWS_ACCESS_KEY_ID="+name)
	log := &bytes.Buffer{}
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(func() {
		// Both fail if the test has ended the process itself.
		_, _ = cmd.Process.Kill(), cmd.Wait()
		if w.t.Failed() {
			w.t.Logf("%s logged:\n%s", name, log)
		}
	})
	return process{cmd, w.t}
}

func (p process) signal(s syscall.Signal) {
	if err := p.Process.Signal(s); err != nil {
		p.t.Fatalf("%v: %v", s, err)
	}
}

// await polls for a state. Its limit is only there to end a test that has failed.
func (w *world) await(what string, reached func() bool) {
	for began := time.Now(); !reached(); time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			w.t.Fatalf("still waiting for %s; wrong: %q", what, w.wrongNow())
		}
	}
}

func TestProcessesKilledAndStopped(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds dnsd, and the race detector would not see into it")
	}
	binary := filepath.Join(t.TempDir(), "dnsd")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", binary, "dnsd/cmd/dnsd").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	w := newWorld(t, awssim.Config{Latency: 5 * time.Millisecond, PendingTime: 50 * time.Millisecond}, []string{privateZone})
	server := httptest.NewServer(w.sim)
	defer server.Close()
	defer w.close()
	// A killed process leaves messages in flight.
	w.sim.SetQueueAttribute(w.queue, "VisibilityTimeout", "2")
	w.putForeign(privateZone, awssim.RecordSet{Name: "www.corp.test", Type: "A", TTL: 300, Values: []string{strangersAddress}})
	members := w.addWeb(4, "name=web.corp.test web-{n}.corp.test {id}.corp.test")
	var processes [3]process
	for i := range processes {
		processes[i] = w.spawn(binary, server.URL, fmt.Sprint("process", i))
	}
	right := func() bool { return len(w.wrongNow()) == 0 }
	w.await("the first sync", right)

	for round := range 3 {
		killed, stopped := &processes[round], processes[(round+1)%3]
		for step := range 4 {
			w.sim.TerminateForReplacement(members[0].ID)
			members = append(members[1:], w.sim.Launch("web", awssim.LaunchOptions{Replacement: true}))
			// The signals come as the processes are reading and writing.
			time.Sleep(time.Duration(10+15*round) * time.Millisecond)
			switch step {
			case 0:
				stopped.signal(syscall.SIGSTOP)
			case 1:
				killed.signal(syscall.SIGKILL)
			case 2:
				*killed = w.spawn(binary, server.URL, fmt.Sprint("process", 3+round))
			default:
				stopped.signal(syscall.SIGCONT)
			}
			time.Sleep(200 * time.Millisecond)
		}
	}

	w.await("the zone to be right", right)
	writes, since := -1, time.Time{}
	w.await("silence through an audit, and an empty queue", func() bool {
		if n := w.sim.Calls(writeAction); n != writes {
			writes, since = n, time.Now()
		}
		return time.Since(since) > processAudit+time.Second && w.sim.QueueDepth(w.queue) == 0
	})
	if !right() {
		t.Errorf("the zone did not stay right: %q", w.wrongNow())
	}
	for _, p := range processes {
		p.signal(syscall.SIGTERM)
		if err := p.Wait(); err != nil {
			t.Errorf("after SIGTERM: %v", err)
		}
	}
}

package main

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
)

// patience is far more than anything here needs, even on a busy machine.
const patience = time.Minute

// output collects what a process writes, and can be read meanwhile.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// process is a dnsd that sees only the environment that its test gives it.
type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	output output // standard output and standard error
	exited chan struct{}
}

func startProcess(t *testing.T, env []string, args ...string) *process {
	t.Helper()
	return startAdjusted(t, env, func(*exec.Cmd) {}, args...)
}

// startAdjusted lets a test give the process other streams or another directory.
func startAdjusted(t *testing.T, env []string, adjust func(*exec.Cmd), args ...string) *process {
	t.Helper()
	p := &process{t: t, cmd: exec.CommandContext(t.Context(), "dnsd", args...), exited: make(chan struct{})}
	p.cmd.Env = append([]string{"AWS_EC2_METADATA_DISABLED=true", "GOCOVERDIR=" + os.Getenv("GOCOVERDIR")}, env...)
	p.cmd.Stdout, p.cmd.Stderr = &p.output, &p.output
	adjust(p.cmd)
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // wantExit reads the status
	}()
	t.Cleanup(func() {
		if <-p.exited; t.Failed() {
			t.Logf("dnsd %v wrote:\n%s", args, &p.output)
		}
	})
	return p
}

// await waits for output that matches, and returns the pattern's last group.
func (p *process) await(pattern string) string {
	p.t.Helper()
	var match []string
	compiled := regexp.MustCompile(pattern)
	eventually(p.t, "output like "+pattern, func() bool {
		match = compiled.FindStringSubmatch(p.output.String())
		return match != nil
	})
	return match[len(match)-1]
}

func (p *process) signal(signal os.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatal(err)
	}
}

// wantExit waits for the end of the process, and returns its output.
func (p *process) wantExit(status exitStatus) string {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatal("dnsd did not end")
	}
	if got := p.cmd.ProcessState.ExitCode(); got != int(status) {
		p.t.Fatalf("dnsd exited with %d, want %d", got, status)
	}
	return p.output.String()
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func fetch(t *testing.T, url string) (status int, body string) {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }() // only read
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(text)
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

//go:build external

package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"dnsd/internal/awssim"
)

// earlierCommit is a dnsd that knows only format 1.
const earlierCommit = "4ea7e3f"

func buildEarlier(t *testing.T) (binary string) {
	t.Helper()
	dir := t.TempDir()
	archive, binary := filepath.Join(dir, "source.tar"), filepath.Join(dir, "dnsd-earlier")
	for _, args := range [][]string{
		{"git", "-C", "../..", "archive", "--output", archive, earlierCommit},
		{"tar", "-C", dir, "-xf", archive},
		{"go", "-C", dir, "build", "-buildvcs=false", "-o", binary, "./cmd/dnsd"},
	} {
		if out, err := exec.CommandContext(t.Context(), args[0], args[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", args, err, out)
		}
	}
	return binary
}

// rollout is a fleet that two versions of dnsd look after.
type rollout struct {
	*simulated
	t       *testing.T
	earlier string
	writes  atomic.Int64
	polls   map[string]*atomic.Int64 // listings of groups, by caller
	members []awssim.Instance        // by slot

	mu      sync.Mutex
	settled map[int]string // by slot, the address that no write may take from its names
}

func numberedName(slot int) string { return fmt.Sprintf("kafka-%d.example.com", slot) }

func (r *rollout) published(slot int, address string) bool {
	return slices.Equal(r.Values(r.zone, numberedName(slot), "A"), []string{address}) &&
		slices.Contains(r.Values(r.zone, "kafka.example.com", "A"), address)
}

func (r *rollout) checkWrite(write awssim.Write) {
	r.writes.Add(1)
	r.mu.Lock()
	defer r.mu.Unlock()
	for slot, address := range r.settled {
		if !r.published(slot, address) {
			r.t.Errorf("%s took a name from %s in slot %d: %+v", write.Caller, address, slot, write.Changes)
		}
		for _, c := range write.Changes {
			if strings.HasPrefix(c.Set.Name, "kafka-") && c.Set.Name != numberedName(slot)+"." && slices.Contains(c.Set.Values, address) {
				r.t.Errorf("%s gave %s in slot %d the name %s", write.Caller, address, slot, c.Set.Name)
			}
		}
	}
}

// command runs the version "old" or "new", under that name as its access key.
func (r *rollout) command(version string, args ...string) *process {
	return startAdjusted(r.t, append(slices.Clone(r.env), "AWS_ACCESS_KEY_ID="+version), func(cmd *exec.Cmd) {
		if version == "old" {
			cmd.Path = r.earlier
		}
	}, args...)
}

func (r *rollout) daemon(version string) (stop func()) {
	p := r.command(version, "run", "--listen", "127.0.0.1:0", "--interval", "1s", "--audit-interval", "1s")
	return func() {
		p.signal(syscall.SIGTERM)
		p.wantExit(0)
	}
}

// fill launches a member for a slot, in place of its holder if it has one.
func (r *rollout) fill(slot int, group string) {
	r.t.Helper()
	replacement := slot < len(r.members)
	if replacement {
		r.mu.Lock()
		delete(r.settled, slot)
		r.mu.Unlock()
		r.TerminateForReplacement(r.members[slot].ID)
	} else {
		r.members = append(r.members, awssim.Instance{})
	}
	in := r.Launch(group, awssim.LaunchOptions{Replacement: replacement})
	r.members[slot] = in
	eventually(r.t, "the names of "+numberedName(slot), func() bool {
		return r.published(slot, in.PrivateIP) && len(r.Values(r.zone, "kafka.example.com", "A")) == len(r.members)
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.settled[slot] = in.PrivateIP
}

// writesDuring counts the writes until each version has listed the groups so many more times.
func (r *rollout) writesDuring(polls int64, versions ...string) int64 {
	r.t.Helper()
	before := r.writes.Load()
	for _, version := range versions {
		until := r.polls[version].Load() + polls
		eventually(r.t, "polls by the "+version+" dnsd", func() bool { return r.polls[version].Load() >= until })
	}
	return r.writes.Load() - before
}

func (r *rollout) wantSilence(versions ...string) {
	r.t.Helper()
	r.writesDuring(3, versions...) // bookkeeping may follow the last change
	if n := r.writesDuring(4, versions...); n > 0 {
		r.t.Errorf("%v made %d writes with nothing to do", versions, n)
	}
}

func (r *rollout) wantWhoami(version string) {
	r.t.Helper()
	for slot, in := range r.members {
		wantText(r.t, r.command(version, "whoami", "--instance", in.ID).wantExit(0), fmt.Sprintf("slot=%d\n", slot), numberedName(slot))
	}
}

func TestRollingUpgradeKeepsEveryNumberAndName(t *testing.T) {
	r := &rollout{
		simulated: simulate(t.Cleanup), t: t, earlier: buildEarlier(t),
		polls: map[string]*atomic.Int64{"old": {}, "new": {}}, settled: map[int]string{},
	}
	r.OnWrite(r.checkWrite)
	r.Intercept(func(call awssim.Call) awssim.Fault {
		if call.Action == "autoscaling:DescribeAutoScalingGroups" {
			r.polls[call.Caller].Add(1)
		}
		return awssim.Fault{}
	})
	for _, group := range []string{"a", "b"} {
		r.AddGroup(group, map[string]string{"dnsd:name": "kafka-{n}.example.com kafka.example.com"})
	}

	stopOld := r.daemon("old")
	r.fill(0, "a")
	r.fill(1, "b")
	r.fill(2, "a")
	r.fill(0, "a") // now the numbers are not in order of launch
	r.writesDuring(3, "old")

	before := r.writes.Load()
	stopNew := r.daemon("new")
	if r.writesDuring(6, "new"); r.writes.Load() != before {
		t.Errorf("starting the new dnsd caused %d writes", r.writes.Load()-before)
	}

	r.fill(3, "b")
	r.fill(1, "b")
	r.fill(2, "a")
	r.wantSilence("old", "new")

	// Either may have won every race so far, so each now writes alone for the other to read.
	stopOld()
	r.fill(0, "a")
	r.fill(4, "a")
	r.wantWhoami("old")
	stopOld = r.daemon("old")
	stopNew()
	r.fill(3, "b")
	stopNew = r.daemon("new")
	r.wantSilence("old", "new")
	r.wantWhoami("old")
	r.wantWhoami("new")
	stopOld()
	stopNew()
}

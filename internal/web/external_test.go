//go:build external

package web

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"dnsd/internal/awssim"
)

func mustRun(t *testing.T, input, program string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if t.Logf("%s", out); err != nil {
		t.Fatalf("%s: %v", program, err)
	}
}

func (s *site) await(text string) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(s.get("/", http.StatusOK), text); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("the page never showed %q", text)
		}
	}
}

// browse runs one scene of testdata/browse.js against the site.
func (s *site) browse(scene, argument string) {
	server := httptest.NewServer(s.handler)
	defer server.Close()
	mustRun(s.t, "", "node", "testdata/browse.js", server.URL, scene, argument)
}

func TestPromtoolAcceptsTheMetrics(t *testing.T) {
	s := newSite(t)
	s.engine.Metrics().DescribeProcess("test", true)
	s.group("web", "web.example.com", 1)
	s.start()
	s.await("1 ok")
	mustRun(t, s.get("/metrics", http.StatusOK), "promtool", "check", "metrics")
}

func TestChromiumShowsASmallFleet(t *testing.T) {
	s := newSite(t)
	s.Put(s.zone, awssim.RecordSet{Name: "db.example.com", Type: "A", TTL: 60, Values: []string{"10.9.9.9"}})
	web := s.group("web", "web.example.com", 2)
	brokers := s.group("kafka", "kafka-{n}.example.com", 2)
	s.group("db", "db.example.com", 1)
	s.start()
	s.await("3 ok")
	s.EnterStandby(web[0].ID)
	s.Launch("web", awssim.LaunchOptions{})
	s.TerminateForReplacement(brokers[1].ID)
	s.await("+ 192.0.2.1 (parked)")
	s.await("left out (in standby)")
	s.browse("small", cmp.Or(os.Getenv("DNSD_SCREENSHOTS"), t.TempDir()))
}

func TestChromiumKeepsMarkupAsText(t *testing.T) {
	s := newSite(t)
	s.group(markup, "web.example.com", 1)
	s.SetTag(markup, "dnsd:ttl", markup)
	s.start()
	s.await("1 ok")
	s.browse("markup", markup)
}

func TestChromiumFindsOneOf4000Names(t *testing.T) {
	s := newSite(t)
	s.DetachRule(s.queue)
	members := s.group("big", "{id}.big.example.com", 4000)
	s.start()
	s.await("4000 names")
	s.browse("large", members[2345].ID)
}

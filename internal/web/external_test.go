//go:build external

package web

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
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

// browse runs one scene of testdata/browse.js against the site. The scene can
// have each of the acts played, by asking the second server for its name.
func (s *site) browse(scene, argument string, acts map[string]func()) {
	var silent atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if silent.Load() {
			<-r.Context().Done()
			return
		}
		s.handler.ServeHTTP(w, r)
	}))
	defer server.Close()
	stage := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if name := r.URL.Path[1:]; name == "silence" {
			silent.Store(true)
		} else {
			acts[name]()
		}
	}))
	defer stage.Close()
	mustRun(s.t, "", "node", "testdata/browse.js", server.URL, stage.URL, scene, argument)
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
	s.browse("small", cmp.Or(os.Getenv("DNSD_SCREENSHOTS"), t.TempDir()), nil)
}

func TestChromiumFollowsTheFleet(t *testing.T) {
	s := newSite(t)
	for _, name := range strings.Fields("b c d e f g h i j k") {
		s.group(name, name+".example.com {id}."+name+".example.com", 3)
	}
	s.start()
	s.await("DNS is right")
	s.browse("live", "", map[string]func(){
		"change": func() {
			s.group("a", "a.example.com", 4)
			s.Put(s.zone, awssim.RecordSet{Name: "taken.example.com", Type: "A", TTL: 60, Values: []string{"10.9.9.9"}})
			s.SetTag("j", "dnsd:admin:name", "taken.example.com")
			s.Launch("j", awssim.LaunchOptions{})
		},
		"hang": func() {
			s.Intercept(func(c awssim.Call) awssim.Fault { return awssim.Fault{Hang: c.Service != "sqs"} })
			s.Launch("b", awssim.LaunchOptions{})
		},
	})
}

func TestChromiumSearches(t *testing.T) {
	s := newSite(t)
	s.Put(s.zone, awssim.RecordSet{Name: "db.example.com", Type: "A", TTL: 60, Values: []string{"10.9.9.9"}})
	web := s.group("web", "web.example.com", 27)
	s.group("kafka", "kafka-{n}.example.com", 0)
	s.group("db", "db.example.com", 1)
	s.start()
	for _, name := range []string{"kafka-0", "kafka-1", "kafka-2"} {
		s.Launch("kafka", awssim.LaunchOptions{})
		s.await(name + ".example.com")
	}
	s.Terminate(web[1].ID)
	s.await("- 10.0.0.2<")
	s.browse("search", "", nil)
}

func TestChromiumKeepsMarkupAsText(t *testing.T) {
	s := newSite(t)
	s.group(markup, "web.example.com", 1)
	s.SetTag(markup, "dnsd:ttl", markup)
	s.start()
	s.await("1 ok")
	s.browse("markup", markup, nil)
}

func TestChromiumFindsOneOf4000Names(t *testing.T) {
	s := newSite(t)
	s.DetachRule(s.queue)
	members := s.group("big", "{id}.big.example.com", 4000)
	s.start()
	s.await("4000 names")
	s.browse("large", members[2345].ID, nil)
}

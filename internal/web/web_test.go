package web

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"dnsd/internal/awssim"
	"dnsd/internal/core"
	"dnsd/internal/reconcile"
	"dnsd/internal/route53"
)

// site is a daemon on the simulator, with the zone example.com.
type site struct {
	*awssim.Sim
	t           *testing.T
	zone, queue string
	engine      *reconcile.Engine
	handler     http.Handler
}

func bound(address string) net.Addr { return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(address)) }

func newSite(t *testing.T) *site {
	sim := awssim.New(awssim.Config{NoRateLimits: true, Order: 1})
	t.Cleanup(sim.Close)
	s := &site{Sim: sim, t: t, zone: sim.AddZone("example.com", true), queue: sim.AddQueue("dnsd")}
	sim.AttachRule(s.queue)
	s.engine = reconcile.New(sim.AWSConfig("dnsd"), reconcile.Options{Zones: []route53.ZoneRef{{ID: s.zone}}, Queue: s.queue})
	s.handler = Handler(s.engine, bound("127.0.0.1:9953"))
	return s
}

// start runs the daemon until the test ends.
func (s *site) start() {
	ended := make(chan error)
	go func() { ended <- s.engine.Run(s.t.Context()) }()
	s.t.Cleanup(func() {
		if err := <-ended; err != nil {
			s.t.Error(err)
		}
	})
}

func (s *site) group(name, templates string, members int) []awssim.Instance {
	s.AddGroup(name, map[string]string{"dnsd:name": templates})
	return s.LaunchMany(name, members, awssim.LaunchOptions{})
}

// request calls a handler in memory.
func request(handler http.Handler, method, host, target string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(method, target, http.NoBody), httptest.NewRecorder()
	r.Host = host
	handler.ServeHTTP(w, r)
	return w
}

func (s *site) get(target string, want int) string {
	s.t.Helper()
	w := request(s.handler, http.MethodGet, "localhost:9953", target)
	if w.Code != want {
		s.t.Errorf("%s answers %d, want %d: %s", target, w.Code, want, w.Body)
	}
	return w.Body.String()
}

func wantInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing, or out of order, in:\n%s", part, text)
		}
	}
}

func TestProbesTellAnOutageFromAStoppedLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		s.get("/readyz", http.StatusServiceUnavailable)
		time.Sleep(time.Minute)
		s.get("/healthz", http.StatusServiceUnavailable)
		wantInOrder(t, s.get("/", http.StatusServiceUnavailable), "the page cannot be made")

		s.start()
		time.Sleep(time.Second)
		s.get("/readyz", http.StatusOK)
		s.Intercept(func(awssim.Call) awssim.Fault { return awssim.Fault{Hang: true} })
		for range 60 {
			time.Sleep(10 * time.Second)
			s.get("/healthz", http.StatusOK)
		}
		s.get("/readyz", http.StatusServiceUnavailable)
		s.Intercept(nil)
		time.Sleep(time.Minute)
		s.get("/readyz", http.StatusOK)
	})
}

func TestPageShowsProblemsThenGroupsThenChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		web := s.group("web", "web.example.com {id}.web.example.com", 3)
		s.group("db", "db.example.com", 1)
		s.Put(s.zone, awssim.RecordSet{Name: "db.example.com", Type: "A", TTL: 60, Values: []string{"10.9.9.9"}})
		s.start()
		time.Sleep(time.Second)
		s.EnterStandby(web[0].ID)
		s.Terminate(web[1].ID)
		time.Sleep(time.Minute)

		page := s.get("/", http.StatusOK)
		wantInOrder(t, page, "<h2>Problems", "dnsd sync --adopt db.example.com", ">Groups</h2>", "conflict", "10.9.9.9",
			"dnsd:name = web.example.com", web[2].PrivateIP, "left out (in standby): "+web[0].ID, "Standby",
			">Recent changes</h2>", "- "+web[1].PrivateIP, web[1].ID+": ")
		if strings.Contains(page, "_dnsd") {
			t.Error("the page shows a marker")
		}
		if _, page, _ = strings.Cut(s.get("/?q=web", http.StatusOK), "<main"); strings.Contains(page, "db.example.com") {
			t.Errorf("the page of one group shows another:\n%s", page)
		}
		wantInOrder(t, s.get("/?q="+web[1].ID+".web.example.com", http.StatusOK), "It was in the changes below", ">Recent changes</h2>", "- "+web[1].PrivateIP)
		wantInOrder(t, s.get("/?q="+strings.Repeat("a", 100_000), http.StatusOK), "Something is wrong", "The query is longer", "db.example.com")
		s.get("/page.html", http.StatusNotFound)
		if w := request(s.handler, http.MethodPost, "localhost", "/"); w.Code != http.StatusMethodNotAllowed {
			t.Errorf("POST answers %d", w.Code)
		}
	})
}

func TestAWriteIsWrongOnlyOnceItIsOverdue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		s.group("web", "web.example.com", 1)
		s.start()
		time.Sleep(5 * time.Second)
		s.Intercept(func(c awssim.Call) awssim.Fault {
			return awssim.Fault{Throttle: c.Action == "route53:ChangeResourceRecordSets"}
		})
		s.Launch("web", awssim.LaunchOptions{})
		time.Sleep(2 * time.Second)
		wantInOrder(t, s.get("/", http.StatusOK), "<title>DNS is right", "A change to 1 name is on its way.")
		time.Sleep(4 * time.Second)
		wantInOrder(t, s.get("/", http.StatusOK), "Not written yet: web.example.com.")
	})
}

func TestTheVerdictIsNotKnownSoonAfterAnyServiceHangs(t *testing.T) {
	for service, within := range map[string]time.Duration{"autoscaling": 15 * time.Second, "ec2": 15 * time.Second, "route53": 7 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			s := newSite(t)
			s.group("web", "web.example.com", 1)
			s.start()
			for range 150 {
				time.Sleep(time.Second)
				wantInOrder(t, s.get("/", http.StatusOK), "<title>DNS is right", `<main id="main" class=""`)
			}
			s.Intercept(func(c awssim.Call) awssim.Fault { return awssim.Fault{Hang: c.Service == service} })
			if service == "route53" {
				s.Launch("web", awssim.LaunchOptions{})
			}
			time.Sleep(within)
			for range 120 {
				wantInOrder(t, s.get("/?q=web", http.StatusOK), "<title>Not known since 00:02:", `<main id="main" class="stale"`)
				time.Sleep(time.Second)
			}
			s.Intercept(nil)
			time.Sleep(30 * time.Second)
			wantInOrder(t, s.get("/", http.StatusOK), "<title>DNS is right")
		})
	}
}

func TestTheVerdictStaysNotKnownWhileOneKindOfCallHangs(t *testing.T) {
	for _, action := range []string{"DescribeApplicationStatus", "DescribeSpotInstanceRequests", "ChangeResourceRecordSets"} {
		t.Run(action, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newSite(t)
				s.AddGroup("web", map[string]string{"dnsd:name": "web.example.com", "dnsd:ready": "checks"})
				launch := func() { s.SetApplicationStatus(s.Launch("web", awssim.LaunchOptions{Spot: true}).ID, "ok") }
				launch()
				s.start()
				time.Sleep(time.Minute)
				s.Intercept(func(c awssim.Call) awssim.Fault { return awssim.Fault{Hang: strings.HasSuffix(c.Action, action)} })
				launch()
				time.Sleep(15 * time.Second)
				title, _, _ := strings.Cut(s.get("/", http.StatusOK), "</title>")
				for range 120 {
					wantInOrder(t, title, "<title>Not known since")
					wantInOrder(t, s.get("/", http.StatusOK), title)
					time.Sleep(time.Second)
				}
				s.Intercept(nil)
				time.Sleep(time.Minute)
				wantInOrder(t, s.get("/", http.StatusOK), "<title>DNS is right")
			})
		})
	}
}

func TestASearchNeverShowsAnotherMachine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		members := s.group("web", "web.example.com {id}.web.example.com", 60)
		s.group("kafka", "kafka-{n}.example.com", 2)
		s.group("db", "store.example.com", 1)
		s.start()
		time.Sleep(time.Second)
		gone := members[1]
		s.Terminate(gone.ID)
		time.Sleep(time.Minute)
		others := regexp.MustCompile(`i-[0-9a-f]{17}`)
		only := func(query string, ids ...string) string {
			t.Helper()
			page := s.get("/?q="+url.QueryEscape(query), http.StatusOK)
			cards, _, _ := strings.Cut(page, `id="changes-title"`)
			for _, id := range others.FindAllString(cards, -1) {
				if !slices.Contains(ids, id) {
					t.Fatalf("%q shows %s", query, id)
				}
			}
			return page
		}
		for _, query := range []string{gone.PrivateIP, gone.ID, strings.ToUpper(gone.ID), gone.ID + " (left)"} {
			wantInOrder(t, only(query, gone.ID), "DNS is right", "It was in the changes below", "- "+gone.PrivateIP+"<")
		}
		wantInOrder(t, only(members[2].PrivateIP, members[2].ID), "What concerns", members[2].ID)
		wantInOrder(t, only("10.0.0.200"), "Nothing matches")
		wantInOrder(t, s.get("/?q=10.0.0.", http.StatusOK), "These only contain it", members[2].ID)

		part := members[5].ID[3:5]
		s.group(part+"-group", "other.example.com", 0)
		s.group("ok", "idle-{n}.example.com", 0)
		time.Sleep(time.Minute)
		wantInOrder(t, only("ok"), "What concerns", "idle-{n}.example.com")
		wantInOrder(t, only(strings.Repeat("é", longestQuery)), "Nothing matches")
		if page := s.get("/?q="+part, http.StatusOK); strings.Contains(page, members[5].ID) || !strings.Contains(page, part+"-group") {
			t.Errorf("%q finds the instance %s, or not the group", part, members[5].ID)
		}
		for _, printed := range []string{"kafka-{n}.example.com", "dnsd:name = kafka-{n}.example.com", "{id}.web.example.com", "kafka-{n}.example.com.", "idle-{n}.example.com", s.zone} {
			wantInOrder(t, s.get("/?q="+url.QueryEscape(printed), http.StatusOK), "What concerns", "<h3>")
		}
	})
}

const markup = `"><script>document.title="owned"</script><img/src=x>`

func TestPageKeepsMarkupAndControlsAsText(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		s.group(markup+"\u202e", "web.example.com", 1)
		s.SetTag(markup+"\u202e", "dnsd:"+markup, "\u009b2J"+markup)
		s.start()
		time.Sleep(time.Second)
		for _, target := range []string{"/", "/?q=" + url.QueryEscape(markup)} {
			page := s.get(target, http.StatusOK)
			wantInOrder(t, page, "&lt;script&gt;", `\u202e`)
			if strings.Count(page, "<script") > 1 || strings.Contains(page, "<img") || strings.ContainsAny(page, "\u009b\u202e") {
				t.Errorf("%s lets it through:\n%s", target, page)
			}
		}
	})
}

func TestLoopbackListenerRefusesOtherHostNames(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		s.start()
		time.Sleep(time.Second)
		for _, c := range []struct {
			bound, host, target string
			want                int
		}{
			{"127.0.0.1:9953", "127.0.0.1:9953", "/", 200},
			{"127.0.0.1:9953", "LocalHost.:8080", "/", 200}, // through a tunnel
			{"127.0.0.1:9953", "dnsd.localhost", "/style.css", 200},
			{"[::1]:9953", "[::1]:9953", "/", 200},
			{"[::1]:9953", "site.example:9953", "/", 403},
			{"127.0.0.1:9953", "site.example:9953", "/", 403},
			{"127.0.0.1:9953", "127.0.0.1.site.example", "/", 403},
			{"127.0.0.1:9953", "localhost.site.example", "/", 403},
			{"127.0.0.1:9953", "", "/", 403},
			{"127.0.0.1:9953", "site.example", "/healthz", 200},
			{"127.0.0.1:9953", "site.example", "/readyz", 200},
			{"127.0.0.1:9953", "site.example", "/metrics", 200},
			{"[::]:9953", "site.example", "/", 200},
		} {
			w := request(Handler(s.engine, bound(c.bound)), http.MethodGet, c.host, c.target)
			if w.Code != c.want {
				t.Errorf("%+v: got %d", c, w.Code)
			}
			if c.target == "/" && !strings.HasPrefix(w.Header().Get("Content-Security-Policy"), "default-src 'none';") {
				t.Errorf("%+v: the headers are %v", c, w.Header())
			}
		}
	})
}

func TestPageLoadsTakeLittleOfTheLoopsTime(t *testing.T) {
	for cost, most := range map[time.Duration]int64{time.Millisecond: 11, 200 * time.Millisecond: 3} {
		synctest.Test(t, func(t *testing.T) {
			var snapshots atomic.Int64
			page := newPage(func(context.Context) (core.Snapshot, error) {
				snapshots.Add(1)
				time.Sleep(cost)
				return core.Snapshot{}, nil
			})
			var loads sync.WaitGroup
			for i := range 500 {
				loads.Go(func() {
					time.Sleep(time.Duration(i) * 20 * time.Millisecond)
					if w := request(page, http.MethodGet, "localhost", "/"); w.Code != http.StatusOK {
						t.Errorf("a load got %d", w.Code)
					}
				})
			}
			loads.Wait()
			if n := snapshots.Load(); n < 2 || n > most {
				t.Errorf("10 s of loads took %d snapshots of %s each, want 2 to %d", n, cost, most)
			}
			if time.Sleep(time.Minute); page.latest.Load() != nil {
				t.Error("an idle page holds a snapshot")
			}
		})
	}
}

func TestMetricsFollowTheDaemon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		expect := func(after time.Duration, series ...string) {
			t.Helper()
			time.Sleep(after)
			metrics := s.get("/metrics", http.StatusOK)
			for _, line := range series {
				wantInOrder(t, metrics, "\n"+line+"\n")
			}
			if strings.Contains(metrics, "example.com") || strings.Contains(metrics, `"i-`) || strings.Contains(metrics, `"web"`) {
				t.Errorf("a label names a name, an instance or a group:\n%s", metrics)
			}
		}
		s.DetachRule(s.queue)
		first := s.group("web", "web.example.com {id}.web.example.com", 1)[0]
		s.AttachRule(s.queue)
		s.start()
		// What was there before the start is no sign of a broken event path.
		expect(3*time.Minute+5*time.Second, "dnsd_names 2", `dnsd_changes_total{trigger="start"} 2`, "dnsd_unannounced_repairs_total 0", "dnsd_pending_names 0",
			`dnsd_aws_calls_total{operation="ChangeResourceRecordSets",result="ok",service="route53"} 1`,
			fmt.Sprintf("dnsd_last_successful_pass_timestamp_seconds %g", float64(time.Now().Add(3*time.Minute).Unix())))

		s.Launch("web", awssim.LaunchOptions{})
		expect(3*time.Minute, "dnsd_names 3", `dnsd_changes_total{trigger="event"} 2`, "dnsd_event_to_write_seconds_count 2", "dnsd_unannounced_repairs_total 0")

		// A poll may be ahead of an event, and AWS never announces a change of health.
		s.SetEventPolicy(func(awssim.Event) []time.Duration { return []time.Duration{30 * time.Second} })
		s.Launch("web", awssim.LaunchOptions{})
		s.SetHealthy(first.ID, false)
		expect(3*time.Minute, "dnsd_names 4", "dnsd_unannounced_repairs_total 0")

		s.DetachRule(s.queue)
		unheard := s.Launch("web", awssim.LaunchOptions{})
		expect(3*time.Minute, "dnsd_names 5", "dnsd_unannounced_repairs_total 1")
		s.Terminate(unheard.ID)
		expect(3*time.Minute, "dnsd_names 4", "dnsd_unannounced_repairs_total 2")

		s.AddHook("web", awssim.Hook{Name: "dnsd-launch", Transition: awssim.Launching})
		s.SetTag("web", "dnsd:unknown", "x")
		s.Send(s.queue, "not JSON")
		var throttled atomic.Bool
		s.Intercept(func(c awssim.Call) awssim.Fault {
			write := c.Action == "route53:ChangeResourceRecordSets"
			return awssim.Fault{Throttle: write && !throttled.Swap(true), Hang: c.Action == "route53:GetChange"}
		})
		s.Launch("web", awssim.LaunchOptions{})
		expect(20*time.Second, "dnsd_open_hooks 1", `dnsd_problems{kind="tag"} 1`, `dnsd_problems{kind="conflict"} 0`,
			`dnsd_messages_total{fate="unreadable"} 1`, `dnsd_aws_throttles_total{service="route53"} 1`)
		s.DeleteTag("web", "dnsd:unknown")
		expect(10*time.Minute, "dnsd_open_hooks 0", `dnsd_problems{kind="tag"} 0`)
	})
}

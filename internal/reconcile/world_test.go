package reconcile_test

import (
	stdcmp "cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"dnsd/internal/awssim"
	"dnsd/internal/core"
	"dnsd/internal/model"
	"dnsd/internal/reconcile"
	"dnsd/internal/route53"
)

const (
	latency     = 30 * time.Millisecond
	propagation = 20 * time.Second
	// promptly is ample for a hint, and too short for a poll.
	promptly = 900 * time.Millisecond
	// interval and audit include the second look that an absence needs.
	interval = reconcile.DefaultInterval + 2*time.Second
	audit    = reconcile.DefaultAuditInterval + 5*time.Second

	parked  = "192.0.2.1"
	parked6 = "100::1"
)

type (
	tags    = map[string]string
	launch  = awssim.LaunchOptions
	options = reconcile.Options
)

// world is a simulated AWS, on the fake clock, with a private zone example.com
// and a queue that gets every event.
type world struct {
	*awssim.Sim
	t      *testing.T
	zone   string
	zones  []string // what the daemons are given
	queue  string
	region string // of the next daemon, if not the simulator's
	writes atomic.Int64
	logs   *observer.ObservedLogs
	log    *zap.Logger

	daemons []*daemon
}

type daemon struct {
	*reconcile.Engine
	t    *testing.T
	stop func()
}

func scenario(t *testing.T, play func(*world)) {
	t.Helper()
	scenarioWith(t, awssim.Config{}, play)
}

// scenarioWith ends every scenario by checking that the daemons have nothing more to write.
func scenarioWith(t *testing.T, cfg awssim.Config, play func(*world)) {
	t.Helper()
	t.Parallel()
	order, err := strconv.ParseUint(stdcmp.Or(os.Getenv("DNSD_ORDER"), "1"), 10, 64)
	if err != nil {
		t.Fatalf("DNSD_ORDER: %v", err)
	}
	cfg.Latency, cfg.Propagation, cfg.Order = latency, propagation, order
	synctest.Test(t, func(t *testing.T) {
		core, logs := observer.New(zap.InfoLevel)
		w := &world{Sim: awssim.New(cfg), t: t, logs: logs, log: zap.New(core)}
		defer w.Close()
		defer func() {
			for _, d := range w.daemons {
				d.stop()
			}
			if t.Failed() {
				w.printLog()
			}
		}()
		w.zone, w.queue = w.addZone("example.com", true), w.AddQueue("dnsd")
		w.AttachRule(w.queue)
		w.OnWrite(func(awssim.Write) { w.writes.Add(1) })
		play(w)
		time.Sleep(interval)
		w.silent(audit)
	})
}

func (w *world) printLog() {
	all := w.logs.All()
	for _, entry := range all[max(0, len(all)-40):] {
		w.t.Log(entry.Time.Format("04:05.000"), entry.Message, model.Shorten(fmt.Sprint(entry.ContextMap()), 300))
	}
}

func (w *world) addZone(name string, private bool) string {
	id := w.AddZone(name, private)
	w.zones = append(w.zones, id)
	return id
}

func (w *world) loseEvents() { w.DetachRule(w.queue) }

func (w *world) engine(caller string, opts options) *reconcile.Engine {
	for _, id := range w.zones {
		opts.Zones = append(opts.Zones, route53.ZoneRef{ID: id})
	}
	opts.Log = w.log.With(zap.String("replica", caller))
	cfg := w.AWSConfig(caller)
	cfg.Region = stdcmp.Or(w.region, cfg.Region)
	return reconcile.New(cfg, opts)
}

// start starts a daemon and gives it the two seconds that its first pass may take.
func (w *world) start(opts ...options) *daemon {
	d := w.startAs(fmt.Sprint("dnsd", len(w.daemons)), append(opts, options{})[0])
	time.Sleep(2 * time.Second)
	return d
}

func (w *world) startAs(caller string, opts options) *daemon {
	opts.Queue = w.queue
	ctx, cancel := context.WithCancel(w.t.Context())
	done := make(chan struct{})
	d := &daemon{Engine: w.engine(caller, opts), t: w.t, stop: func() { cancel(); <-done }}
	go func() {
		defer close(done)
		if err := d.Run(ctx); err != nil {
			w.t.Errorf("%s ended: %v", caller, err)
		}
	}()
	w.daemons = append(w.daemons, d)
	return d
}

func (w *world) sync(opts options, wait time.Duration) core.Snapshot {
	w.t.Helper()
	snapshot, err := w.engine("sync", opts).Sync(w.t.Context(), wait)
	if err != nil {
		w.t.Fatalf("sync: %v", err)
	}
	return snapshot
}

func (d *daemon) problems() []model.Problem {
	snapshot, err := d.Snapshot(d.t.Context())
	if err != nil {
		d.t.Fatal(err)
	}
	return snapshot.Problems
}

// wantProblems checks that there is one problem for each text, and no other.
func (w *world) wantProblems(problems []model.Problem, texts ...string) {
	w.t.Helper()
	for _, text := range texts {
		if !slices.ContainsFunc(problems, func(p model.Problem) bool { return strings.Contains(p.String(), text) }) {
			w.t.Errorf("no problem mentions %q", text)
		}
	}
	if len(problems) != len(texts) || w.t.Failed() {
		w.t.Fatalf("want %d problems, got %v", len(texts), problems)
	}
}

// full completes a short name.
func full(name string) string {
	if strings.HasSuffix(name, ".") {
		return name
	}
	return name + ".example.com"
}

// want checks the A record of a name in example.com.
func (w *world) want(name string, values ...string) {
	w.t.Helper()
	w.wantIn(w.zone, name, "A", values...)
}

func (w *world) wantIn(zone, name, recordType string, values ...string) {
	w.t.Helper()
	if diff := cmp.Diff(slices.Sorted(slices.Values(values)), w.Values(zone, full(name), recordType), cmpopts.EquateEmpty()); diff != "" {
		w.t.Fatalf("%s %s (-want +got):\n%s", name, recordType, diff)
	}
}

// after lets time pass and then checks a name.
func (w *world) after(d time.Duration, name string, values ...string) {
	w.t.Helper()
	time.Sleep(d)
	w.want(name, values...)
}

func (w *world) wantTTL(name string, ttl int64) {
	w.t.Helper()
	if set, _ := w.Record(w.zone, full(name), "A"); set.TTL != ttl {
		w.t.Fatalf("%s has TTL %d, want %d", name, set.TTL, ttl)
	}
}

// wantEmpty checks that a zone holds only its SOA and NS records.
func (w *world) wantEmpty(zone string) {
	w.t.Helper()
	if records := w.Records(zone); len(records) != 2 {
		w.t.Fatalf("the zone still holds %v", records[:min(len(records), 10)])
	}
}

// silent lets time pass and checks that nothing is written.
func (w *world) silent(d time.Duration) {
	w.t.Helper()
	before := w.writes.Load()
	if time.Sleep(d); w.writes.Load() != before {
		w.t.Fatalf("%d writes in %s, want none", w.writes.Load()-before, d)
	}
}

func (w *world) wantRequestsUnder(limit int) {
	w.t.Helper()
	if n := w.Calls("route53"); n >= limit {
		w.t.Fatalf("%d Route 53 requests, want under %d", n, limit)
	}
}

func (w *world) put(name, recordType string, values ...string) {
	w.Put(w.zone, awssim.RecordSet{Name: full(name), Type: recordType, TTL: 300, Values: values})
}

// group adds a group with the given templates, more tags in pairs, and members.
func (w *world) group(name, templates string, members int, more ...string) []awssim.Instance {
	all := tags{"dnsd:name": templates}
	for pair := range slices.Chunk(more, 2) {
		all[pair[0]] = pair[1]
	}
	w.AddGroup(name, all)
	return w.LaunchMany(name, members, launch{})
}

// fail makes the calls that match fail.
func (w *world) fail(matches func(awssim.Call) bool) {
	w.Intercept(func(call awssim.Call) awssim.Fault {
		if matches(call) {
			return awssim.Fault{Code: "InternalFailure", Status: 500}
		}
		return awssim.Fault{}
	})
}

func private(instances ...awssim.Instance) []string {
	return field(instances, func(in awssim.Instance) string { return in.PrivateIP })
}

func ids(instances ...awssim.Instance) []string {
	return field(instances, func(in awssim.Instance) string { return in.ID })
}

func field(instances []awssim.Instance, of func(awssim.Instance) string) []string {
	values := make([]string, len(instances))
	for i, in := range instances {
		values[i] = of(in)
	}
	return values
}

const poolAndOwn = "web.example.com {id}.example.com"

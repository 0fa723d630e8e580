package function_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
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
	"dnsd/internal/function"
	"dnsd/internal/lambdasim"
	"dnsd/internal/model"
	"dnsd/internal/reconcile"
	"dnsd/internal/route53"
)

const (
	latency     = 30 * time.Millisecond
	propagation = 20 * time.Second
	timeout     = 3 * time.Minute
	// promptly is ample for an event, and too short for a second look.
	promptly = 900 * time.Millisecond
	parked   = "192.0.2.1"
)

type launch = awssim.LaunchOptions

// world is a simulated AWS, on the fake clock, with a private zone example.com and the function.
type world struct {
	*awssim.Sim
	t           *testing.T
	ctx         context.Context
	zone, queue string
	opts        reconcile.Options
	lambda      lambdasim.Function
	bucket      lambdasim.Bucket
	logs        *observer.ObservedLogs
	// alwaysCold gives each invocation a process of its own.
	alwaysCold bool
	processes  atomic.Int64
}

func scenario(t *testing.T, play func(*world)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		core, logs := observer.New(zap.InfoLevel)
		ctx, cancel := context.WithCancel(t.Context())
		w := &world{Sim: awssim.New(awssim.Config{Latency: latency, Propagation: propagation, Order: 1}), t: t, ctx: ctx, logs: logs}
		defer func() {
			cancel()
			w.lambda.Close()
			w.Close()
			for _, entry := range logs.All()[max(0, logs.Len()-40):] {
				t.Log(entry.Time.Format("15:04:05.000"), entry.Message, model.Shorten(fmt.Sprint(entry.ContextMap()), 300))
			}
		}()
		w.zone, w.queue, w.bucket.URL = w.AddZone("example.com", true), w.AddQueue("dnsd"), "https://bucket.invalid"
		w.SetQueueAttribute(w.queue, "VisibilityTimeout", "180")
		w.opts = reconcile.Options{Zones: []route53.ZoneRef{{ID: w.zone}}, Log: zap.New(core)}
		w.deploy(timeout)
		play(w)
		if errs := w.lambda.Stats().Errors; slices.Contains(errs, lambdasim.ErrTimeout) {
			t.Errorf("an invocation timed out: %v", errs)
		}
	})
}

// eachWay plays a scenario with events that come directly and through a queue,
// to processes that are kept and to new ones.
func eachWay(t *testing.T, play func(*world)) {
	for _, way := range []string{"direct", "direct and cold", "queued", "queued and cold"} {
		if testing.Short() && way != "queued" {
			continue
		}
		t.Run(way, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.alwaysCold = strings.HasSuffix(way, "cold")
				w.wire(strings.HasPrefix(way, "queued"))
				play(w)
				if errs := w.lambda.Stats().Errors; len(errs) > 0 {
					w.t.Errorf("invocations failed: %v", errs)
				}
			})
		})
	}
}

func (w *world) deploy(timeout time.Duration) {
	opts := w.opts
	start := func() *function.Function {
		name := fmt.Sprint("process", w.processes.Add(1))
		opts := opts
		opts.Log = opts.Log.With(zap.String("process", name))
		f := function.New(w.AWSConfig("dnsd"), opts)
		f.HTTP = &http.Client{Transport: &w.bucket}
		return f
	}
	w.lambda.Deploy(timeout, func() lambdasim.Sandbox {
		if w.alwaysCold {
			return lambdasim.Sandbox{Invoke: func(ctx context.Context, payload []byte) ([]byte, error) { return start().Invoke(ctx, payload) }}
		}
		return lambdasim.Sandbox{Invoke: start().Invoke}
	})
}

// wire has the events and the schedule invoke the function.
func (w *world) wire(queued bool) {
	w.AttachRule(w.queue)
	w.lambda.Schedule(w.ctx, time.Minute)
	if queued {
		w.opts.Queue = w.queue
		w.deploy(timeout)
		w.lambda.Map(w.ctx, w.Sim, w.queue, 10, 2)
	} else {
		w.lambda.Forward(w.ctx, w.Sim, w.queue)
	}
}

func (w *world) invoke(payload string) {
	w.t.Helper()
	if _, err := w.lambda.Invoke(w.ctx, payload); err != nil {
		w.t.Fatalf("%s: %v", payload, err)
	}
}

func launchEvent(group, instance string) string {
	return fmt.Sprintf(`{"source":"aws.autoscaling","detail-type":"EC2 Instance Launch Successful","detail":{"AutoScalingGroupName":%q,"EC2InstanceId":%q}}`, group, instance)
}

// group adds a group with the given templates, more tags in pairs, and members.
func (w *world) group(name, templates string, members int, more ...string) []awssim.Instance {
	tags := map[string]string{"dnsd:name": templates}
	for pair := range slices.Chunk(more, 2) {
		tags[pair[0]] = pair[1]
	}
	w.AddGroup(name, tags)
	return w.LaunchMany(name, members, launch{})
}

func (w *world) want(name string, values ...string) {
	w.t.Helper()
	if diff := cmp.Diff(slices.Sorted(slices.Values(values)), w.Values(w.zone, name+".example.com", "A"), cmpopts.EquateEmpty()); diff != "" {
		w.t.Fatalf("%s (-want +got):\n%s", name, diff)
	}
}

func (w *world) after(d time.Duration, name string, values ...string) {
	w.t.Helper()
	time.Sleep(d)
	w.want(name, values...)
}

func (w *world) wantEmpty(zone string) {
	w.t.Helper()
	if records := w.Records(zone); len(records) != 2 {
		w.t.Fatalf("the zone still holds %v", records)
	}
}

// fill puts somebody else's records into the zone.
func (w *world) fill(records int) {
	for i := range records {
		w.Put(w.zone, awssim.RecordSet{Name: fmt.Sprintf("%x-host.example.com", i), Type: "A", TTL: 60, Values: []string{"203.0.113.1"}})
	}
}

func (w *world) afflict(service string, fault awssim.Fault) {
	w.Intercept(func(call awssim.Call) awssim.Fault {
		if strings.HasPrefix(call.Action, service) {
			return fault
		}
		return awssim.Fault{}
	})
}

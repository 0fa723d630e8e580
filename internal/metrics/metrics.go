// Package metrics defines what dnsd tells Prometheus. No label names an
// instance, a group or a DNS name, so the number of series is fixed.
package metrics

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"dnsd/internal/awsapi"
	"dnsd/internal/model"
)

// Fate is what became of a message.
type Fate string

// The fates of a message.
const (
	Hinted     Fate = "hinted"     // it led to a look at the fleet
	Ignored    Fate = "ignored"    // it concerned nobody
	Unreadable Fate = "unreadable" // it was left for the dead-letter queue
)

// Set is the metrics of one daemon.
type Set struct {
	Registry *prometheus.Registry

	LastPass      prometheus.Gauge
	Names         prometheus.Gauge
	PendingNames  prometheus.Gauge
	UnservedNames prometheus.Gauge
	OpenHooks     prometheus.Gauge
	OverdueHooks  prometheus.Counter
	Unannounced   prometheus.Counter
	EventToWrite  prometheus.Histogram

	problems                            *prometheus.GaugeVec
	changes, messages, calls, throttles *prometheus.CounterVec
}

// New returns a Set with a registry of its own.
func New() *Set {
	registry := prometheus.NewRegistry()
	with := promauto.With(registry)
	gauge := func(name, help string) prometheus.Gauge {
		return with.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	s := &Set{
		Registry:      registry,
		LastPass:      gauge("dnsd_last_successful_pass_timestamp_seconds", "When the fleet was last read whole, with every zone in reach."),
		Names:         gauge("dnsd_names", "Names that carry this owner's marker."),
		PendingNames:  gauge("dnsd_pending_names", "Names that are waiting to be written."),
		UnservedNames: gauge("dnsd_unserved_names", "Names that should have a member and have no healthy one."),
		OpenHooks:     gauge("dnsd_open_hooks", "Lifecycle actions that are waiting for dnsd."),
		OverdueHooks:  counter("dnsd_overdue_hooks_total", "Lifecycle actions completed without their DNS change: at the deadline, or early for lack of heartbeats.").WithLabelValues(),
		Unannounced:   counter("dnsd_unannounced_repairs_total", "Members that joined or left, and were written to DNS, with no event to announce it.").WithLabelValues(),
		EventToWrite: with.NewHistogram(prometheus.HistogramOpts{
			Name: "dnsd_event_to_write_seconds", Help: "Time from an event entering the queue until Route 53 accepted the write.",
			Buckets: []float64{.1, .25, .5, 1, 2.5, 5, 10, 30, 60},
		}),
		problems:  with.NewGaugeVec(prometheus.GaugeOpts{Name: "dnsd_problems", Help: "Problems that dnsd cannot put right by itself."}, []string{"kind"}),
		changes:   counter("dnsd_changes_total", "Writes to a name, by what brought the change to light.", "trigger"),
		messages:  counter("dnsd_messages_total", "Messages received from the queue, by what became of them.", "fate"),
		calls:     counter("dnsd_aws_calls_total", "Requests to AWS, by whether they succeeded.", "service", "operation", "result"),
		throttles: counter("dnsd_aws_throttles_total", "Requests that AWS refused for their rate.", "service"),
	}
	// A series that appears with its first event hides that event from rate().
	for _, t := range []model.Trigger{model.TriggerStart, model.TriggerEvent, model.TriggerPoll, model.TriggerAudit} {
		s.changes.WithLabelValues(string(t))
	}
	for _, f := range []Fate{Hinted, Ignored, Unreadable} {
		s.messages.WithLabelValues(string(f))
	}
	for _, service := range []string{"autoscaling", "ec2", "route53", "sqs", "sts"} {
		s.throttles.WithLabelValues(service)
	}
	s.Problems(nil)
	return s
}

// DescribeProcess adds what is true of a daemon as a whole: its version, whether
// it expects events, and the standard process_ metrics. It is called once.
func (s *Set) DescribeProcess(version string, hasQueue bool) {
	promauto.With(s.Registry).NewGauge(prometheus.GaugeOpts{
		Name: "dnsd_info", Help: "Always 1; the labels give the version and whether there is a queue.",
		ConstLabels: prometheus.Labels{"version": version, "queue": strconv.FormatBool(hasQueue)},
	}).Set(1)
	s.Registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
}

// Message counts a message.
func (s *Set) Message(f Fate) { s.messages.WithLabelValues(string(f)).Inc() }

// Change counts a write to one name.
func (s *Set) Change(t model.Trigger) { s.changes.WithLabelValues(string(t)).Inc() }

// Problems sets the number of problems of each kind.
func (s *Set) Problems(problems []model.Problem) {
	counts := map[model.ProblemKind]int{}
	for _, p := range problems {
		counts[p.Kind]++
	}
	for _, kind := range model.ProblemKinds {
		s.problems.WithLabelValues(string(kind)).Set(float64(counts[kind]))
	}
}

// Call counts one request to AWS.
func (s *Set) Call(service, operation string, err error) {
	result := "ok"
	if err != nil {
		result = "error"
	}
	s.calls.WithLabelValues(service, operation, result).Inc()
	// The SDK takes PriorRequestNotComplete for throttling, but it only means that the zone is busy with another write.
	if awsapi.Throttled(err) && awsapi.Code(err) != "PriorRequestNotComplete" {
		s.throttles.WithLabelValues(service).Inc()
	}
}

// Package demo runs the real daemon on the simulated AWS and tells what happens.
// It reads nothing from the environment, and its daemon's requests never leave
// the process.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/sync/errgroup"

	"dnsd/internal/awssim"
	"dnsd/internal/reconcile"
	"dnsd/internal/route53"
)

const (
	interval = 3 * time.Second
	// stepTimeout is generous, so that a busy machine does not fail the demo.
	stepTimeout = 30 * time.Second
)

// stage is the simulated AWS with the daemon on it.
type stage struct {
	ctx        context.Context
	out        io.Writer
	sim        *awssim.Sim
	zone       string
	queue      string
	nameServer string
	engine     *reconcile.Engine
	parts      *errgroup.Group
}

// Run tells the story. With keep it then goes on until the context ends.
// The version is for the daemon's metrics.
func Run(ctx context.Context, out io.Writer, version string, keep bool) error {
	sim := awssim.New(awssim.Config{Latency: 20 * time.Millisecond, Propagation: 500 * time.Millisecond})
	defer sim.Close()
	s := &stage{out: out, sim: sim, zone: sim.AddZone("example.com", true), queue: sim.AddQueue("dnsd")}
	sim.SetRedrive(s.queue, sim.AddQueue("dnsd-dead"), 5)
	var err error
	if s.nameServer, err = sim.ListenDNS(); err != nil {
		return fmt.Errorf("the demo's name server cannot start: %w", err)
	}
	s.engine = reconcile.New(sim.AWSConfig("dnsd"), reconcile.Options{
		Zones: []route53.ZoneRef{{ID: s.zone}}, Queue: s.queue, Interval: interval,
	})
	s.engine.Metrics().DescribeProcess(version, true)
	s.engine.Metrics().WatchLog(func() int { return 0 }) // this daemon has no log
	ctx, stop := context.WithCancel(ctx)
	s.parts, s.ctx = errgroup.WithContext(ctx)
	if err = s.tell(); err == nil && keep {
		err = s.keep()
	} else if err == nil {
		s.printf("To try the other commands on this fleet: dnsd demo --keep\n")
	}
	stop()
	return errors.Join(s.parts.Wait(), err)
}

func (s *stage) tell() error {
	s.printf("The real daemon, on a simulated AWS. Each check is a DNS query to %s.\n", s.nameServer)
	for i, scene := range s.scenes() {
		s.printf("\n%d. %s\n", i+1, scene.title)
		if err := scene.play(); err != nil {
			return fmt.Errorf("step %d failed: %w", i+1, err)
		}
	}
	s.printf("\nEvery step held.\n")
	return nil
}

func (s *stage) printf(format string, args ...any) { fmt.Fprintf(s.out, format, args...) }

func (s *stage) say(format string, args ...any) { s.printf("   "+format+"\n", args...) }

// lookUp returns a name's IPv4 addresses, sorted.
func (s *stage) lookUp(name string) ([]string, error) {
	reply, err := dns.ExchangeContext(s.ctx, new(dns.Msg).SetQuestion(dns.Fqdn(name), dns.TypeA), s.nameServer)
	if err != nil {
		return nil, err
	}
	var addresses []string
	for _, record := range reply.Answer {
		if a, ok := record.(*dns.A); ok {
			addresses = append(addresses, a.A.String())
		}
	}
	slices.Sort(addresses)
	return addresses, nil
}

// until waits for a condition, and returns how long that took.
func (s *stage) until(holds func() bool) (time.Duration, error) {
	began := time.Now()
	for !holds() {
		if time.Since(began) > stepTimeout {
			return 0, errors.New("it did not happen in time")
		}
		select {
		case <-s.ctx.Done():
			return 0, context.Cause(s.ctx)
		case <-time.After(5 * time.Millisecond):
		}
	}
	return time.Since(began), nil
}

// expect waits until a name resolves to exactly the given addresses.
func (s *stage) expect(name string, want ...string) error {
	slices.Sort(want)
	var got []string
	tries := 0
	took, err := s.until(func() bool {
		var err error
		got, err = s.lookUp(name)
		tries++
		return err == nil && slices.Equal(got, want)
	})
	if err != nil {
		return fmt.Errorf("%s should be %v but is %v: %w", name, want, got, err)
	}
	answer, after := strings.Join(want, " "), ""
	if len(want) == 0 {
		answer = "no such name"
	}
	if tries > 1 {
		after = "  (after " + brief(took) + ")"
	}
	s.say("ok  %s -> %s%s", name, answer, after)
	return nil
}

func brief(d time.Duration) string {
	if d < time.Second {
		return d.Round(time.Millisecond).String()
	}
	return d.Round(100 * time.Millisecond).String()
}

package reconcile

import (
	"context"
	"time"

	"dnsd/internal/core"
	"dnsd/internal/events"
	"dnsd/internal/metrics"
	"dnsd/internal/pace"
)

const (
	// heartbeat is the longest that the loop sleeps.
	heartbeat = time.Second
	// A message is deleted when the core is idle, or after this long: retrying is
	// the core's job, and the queue would dead-letter it.
	longestNotice = 5 * time.Second
)

// newRun returns a core that has made no call yet, with its reporter.
func (e *Engine) newRun(cfg core.Config) *reporter {
	// The seed only spreads retries out. Taken from the clock, it repeats on a fake one.
	c := core.New(cfg, uint64(time.Now().UnixNano()), time.Now())
	return &reporter{Engine: e, core: c, daemon: cfg.Goal == core.Follow}
}

// drive runs a core on this goroutine, and its calls beside it, until the context
// ends or, for any goal but Follow, the core is idle. The calls that are under
// way then are cancelled, of which a core that is kept is told.
func drive(ctx context.Context, report *reporter, notices <-chan []events.Notice) error {
	// Without the context's own deadline, each call gets the usual one.
	callCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	c := report.core
	heard := inbox{core: c, metrics: report.metrics}
	made, underWay := make(chan *core.Call), 0
	defer func() {
		for cancel(); underWay > 0; underWay-- {
			if call := <-made; report.kept {
				c.Finish(time.Now(), call)
			}
		}
	}()
	timer := time.NewTimer(heartbeat)
	defer timer.Stop()
	for {
		out := c.Step(time.Now())
		for _, call := range out.Calls {
			underWay++
			go func() {
				call.Make(callCtx)
				made <- call
			}()
		}
		report.step(out)
		if out.Fatal != nil || out.Idle && !report.daemon {
			return out.Fatal
		}
		wake := pace.Sooner(out.Wake, heard.settle(out.Idle))
		timer.Reset(time.Until(pace.Sooner(wake, time.Now().Add(heartbeat))))
		select {
		case <-ctx.Done():
		case <-timer.C:
		case call := <-made:
			underWay--
			c.Finish(time.Now(), call)
		case batch := <-notices:
			heard.add(batch...)
		case reply := <-report.snapshots:
			reply <- report.snapshot()
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		for range len(notices) {
			heard.add(<-notices...)
		}
	}
}

// inbox holds the messages whose work is under way, oldest first.
type inbox struct {
	core    *core.Core
	metrics *metrics.Set
	notices []heardNotice
}

type heardNotice struct {
	done  func()
	until time.Time
}

func (i *inbox) add(notices ...events.Notice) {
	now := time.Now()
	for _, notice := range notices {
		if i.core.Hint(now, notice.Hint, notice.Sent) {
			i.metrics.Message(metrics.Hinted)
			i.notices = append(i.notices, heardNotice{notice.Done, now.Add(longestNotice)})
		} else {
			i.metrics.Message(metrics.Ignored)
			notice.Done()
		}
	}
}

// settle has the messages deleted that are done with, and returns when the next will be, or zero.
func (i *inbox) settle(idle bool) time.Time {
	for len(i.notices) > 0 {
		if !idle && time.Now().Before(i.notices[0].until) {
			return i.notices[0].until
		}
		i.notices[0].done()
		i.notices = i.notices[1:]
	}
	i.notices = nil
	return time.Time{}
}

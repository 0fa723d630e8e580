package main

import (
	"context"
	"fmt"
	"time"

	"dnsd/internal/core"
	"dnsd/internal/model"
	"dnsd/internal/reconcile"
	"dnsd/internal/terminal"
)

type syncCmd struct {
	settings `group:"settings"`
	Wait     time.Duration `placeholder:"5m" help:"Wait up to this long for members in transition, and for the changes to be in sync."`
}

func (*syncCmd) Help() string {
	return `It completes no lifecycle hooks and reads no messages. If problems remain it exits 1, having done all else.

Examples:

	dnsd sync --zone example.com
	dnsd sync --zone example.com --wait 5m
	dnsd sync --zone example.com --adopt web.example.com`
}

func (s *syncCmd) Run(ctx context.Context, c console) error {
	written := writtenNames{}
	engine, err := s.engine(ctx, c, func(opts *reconcile.Options) { opts.TakeOver, opts.OnWrite = true, written.add })
	if err != nil {
		return err
	}
	return written.sync(ctx, c, engine, s.Wait, "written")
}

// writtenNames holds each zone and name once, however many writes it took.
type writtenNames map[[2]string]bool

func (names writtenNames) add(w core.Written) {
	if !w.Slots {
		names[[2]string{w.Zone, w.Name}] = true
	}
}

// sync runs an engine that reports its writes to names, and prints the result.
func (names writtenNames) sync(ctx context.Context, c console, engine *reconcile.Engine, wait time.Duration, verb string) error {
	stop := c.err.Show(func() string {
		switch h := engine.Health(); {
		case h.Pending > 0:
			return fmt.Sprintf("%d of %d writes done", h.Written, h.Written+h.Pending)
		case h.LastPass.IsZero() && h.Written == 0:
			return "Reading the fleet and the zones"
		default:
			return model.Count(h.Written, "write") + " done; waiting for members and for Route 53"
		}
	})
	snapshot, err := engine.Sync(ctx, wait)
	stop()
	if ctx.Err() != nil {
		fmt.Fprintf(c.err, "dnsd: interrupted with %s %s; run it again to finish\n", model.Count(len(names), "name"), verb)
		return exitFailed
	} else if err != nil {
		return err
	}
	terminal.NewPrinter(c.out).Synced(len(names), verb, snapshot.Problems)
	return failIf(len(snapshot.Problems) > 0)
}

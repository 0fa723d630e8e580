package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"dnsd/internal/reconcile"
	"dnsd/internal/web"
)

type runCmd struct {
	settings `group:"settings"`
}

func (*runCmd) Help() string {
	return `It waits out an AWS outage, and ends on SIGTERM. Any number of copies can run side by side.

Examples:

	dnsd run --zone example.com
	dnsd run --zone Z0123456789 --queue "$QUEUE_URL" --listen :9953`
}

func (r *runCmd) Run(ctx context.Context, c console) error {
	// The daemon's garbage comes in short bursts, from decoding large replies,
	// so collecting sooner saves a quarter of its memory for a little more CPU time.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(20)
	}
	r.limitLog(c.log)
	var log *zap.Logger
	engine, err := r.engine(ctx, c, func(opts *reconcile.Options) { log = opts.Log })
	if ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", r.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	log.Info("listening", zap.Stringer("address", listener.Addr()), zap.String("version", buildVersion()))
	engine.Metrics().DescribeProcess(buildVersion(), strings.TrimSpace(r.Queue) != "")
	engine.Metrics().WatchLog(c.log.droppedLines)
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return engine.Run(ctx) })
	parts.Go(func() error { return web.Serve(ctx, listener, web.Handler(engine, listener.Addr())) })
	parts.Go(func() error { return tellSystemd(ctx, engine) })
	return parts.Wait()
}

// tellSystemd announces the start, and feeds the watchdog while the loop turns.
// Neither depends on AWS: a restart would not cure an outage.
func tellSystemd(ctx context.Context, engine *reconcile.Engine) error {
	if _, err := daemon.SdNotify(false, daemon.SdNotifyReady); err != nil {
		return fmt.Errorf("systemd cannot be notified: %w", err)
	}
	timeout, err := daemon.SdWatchdogEnabled(false)
	if err != nil || timeout == 0 {
		return err
	}
	for ticks := time.Tick(timeout / 3); ; {
		select {
		case <-ctx.Done():
			return nil
		case now := <-ticks:
			if engine.Health().Alive(now) {
				_, _ = daemon.SdNotify(false, daemon.SdNotifyWatchdog) // systemd acts on the silence
			}
		}
	}
}

package main

import (
	"context"

	"dnsd/internal/doctor"
	"dnsd/internal/terminal"
)

type doctorCmd struct {
	settings `group:"settings"`
	jsonFlag
}

func (*doctorCmd) Help() string {
	return `Give it the daemon's settings and credentials. It writes nothing. A failure exits 1; a warning does not.

Examples:

	dnsd doctor --zone example.com
	dnsd doctor --zone example.com --queue "$QUEUE_URL" --json`
}

func (d *doctorCmd) Run(ctx context.Context, c console) error {
	opts, err := d.options()
	if err != nil {
		return err
	}
	var report doctor.Report
	stop := c.err.Show(func() string { return "Checking" })
	if cfg, err := loadAWS(ctx); err != nil {
		report = doctor.Unconfigured(err)
	} else {
		report = doctor.Examine(ctx, cfg, opts)
	}
	if stop(); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if !d.JSON {
		terminal.NewPrinter(c.out).Findings(report)
	} else if err := terminal.JSON(c.out, report); err != nil {
		return err
	}
	return failIf(report.Count(doctor.Failure) > 0)
}

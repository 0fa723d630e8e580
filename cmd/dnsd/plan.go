package main

import (
	"context"

	"dnsd/internal/reconcile"
	"dnsd/internal/terminal"
	"dnsd/internal/view"
)

type planCmd struct {
	settings `group:"settings"`
	Check    bool `help:"Exit 3 if there is anything to change."`
	jsonFlag
}

func (*planCmd) Help() string {
	return `It writes nothing, and read-only credentials are enough.

Examples:

	dnsd plan --zone example.com
	dnsd plan --zone example.com --adopt web.example.com
	dnsd plan --zone example.com --check --json`
}

func (p *planCmd) Run(ctx context.Context, c console) error {
	engine, err := p.engine(ctx, c, func(opts *reconcile.Options) {
		opts.TakeOver = true
		quietly(opts)
	})
	if err != nil {
		return err
	}
	snapshot, err := survey(ctx, c, engine, "")
	if err != nil {
		return err
	}
	plan := view.PlanOf(snapshot)
	if !p.JSON {
		terminal.NewPrinter(c.out).Plan(plan)
	} else if err := terminal.JSON(c.out, plan); err != nil {
		return err
	}
	// A lasting conflict must not hide drift, but a failed read makes the plan partial.
	if p.Check && len(plan.Changes) > 0 && !plan.Partial() {
		return exitChanges
	}
	return failIf(len(plan.Problems) > 0)
}

package main

import (
	"context"

	"dnsd/internal/demo"
)

type demoCmd struct {
	Keep bool `env:"-" help:"Keep running with a changing fleet, for trying the other commands."`
}

func (*demoCmd) Help() string {
	return `It needs no credentials and never reaches AWS, whatever the environment holds.

Examples:

	dnsd demo
	dnsd demo --keep`
}

func (d *demoCmd) Run(ctx context.Context, c console) error {
	return demo.Run(ctx, c.out, buildVersion(), d.Keep)
}

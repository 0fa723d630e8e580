package main

import (
	"context"

	"dnsd/internal/demo"
)

type demoCmd struct {
	Keep bool `env:"-" help:"Keep running with a changing fleet, for trying the other commands."`
}

func (d *demoCmd) Run(ctx context.Context, c console) error { return demo.Run(ctx, c.out, d.Keep) }

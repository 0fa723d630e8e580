package main

import (
	"context"
	"fmt"
	"time"

	"dnsd/internal/model"
	"dnsd/internal/reconcile"
)

type syncCmd struct {
	settings
	Wait time.Duration `placeholder:"5m" help:"Wait up to this long for members in transition, and for the changes to be in sync."`
}

func (s *syncCmd) Run(ctx context.Context, c console) error {
	written := map[[2]string]bool{}
	engine, err := s.engine(ctx, c, func(opts *reconcile.Options) {
		opts.TakeOver = true
		opts.OnWrite = func(w reconcile.Written) {
			if !w.Slots {
				written[[2]string{w.Zone, w.Name}] = true
			}
		}
	})
	if err != nil {
		return err
	}
	snapshot, err := engine.Sync(ctx, s.Wait)
	if err != nil {
		return err
	}
	for _, problem := range snapshot.Problems {
		fmt.Fprintln(c.out, "problem:", problem)
	}
	fmt.Fprintf(c.out, "%s written, %s.\n", model.Count(len(written), "name"), model.Count(len(snapshot.Problems), "problem"))
	if len(snapshot.Problems) > 0 {
		return exitFailed
	}
	return nil
}

package reconcile

import (
	"cmp"
	"context"
	"time"

	"dnsd/internal/core"
)

// Invoke does the work of one invocation of the function, and leaves no call
// under way. The core that it returns can be asked what is left, until the next one.
func (e *Engine) Invoke(ctx context.Context, invocation core.Invocation) (*core.Core, error) {
	run := e.frozen
	if e.frozen = nil; run == nil {
		run = e.newRun(e.towards(core.Invoked, 0))
		run.kept = true
	}
	run.core.Invoke(time.Now(), invocation)
	if err := cmp.Or(drive(ctx, run, nil), run.core.Failure()); err != nil {
		return run.core, err
	}
	// Only a pass knows of all problems.
	if invocation.Pass {
		run.logProblems(run.core.Problems(time.Now()))
		run.remind()
	}
	if !run.core.Troubled() {
		e.frozen = run
	}
	return run.core, nil
}

// Forget has the next invocation start with a new core, and so with no backoff.
func (e *Engine) Forget() { e.frozen = nil }

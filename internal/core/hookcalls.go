package core

import (
	"context"
	"time"

	"dnsd/internal/awsapi"
	"dnsd/internal/hooks"
)

// serve makes as many of the calls as the budget allows.
func (k *hookKeeper) serve() {
	now := k.turn.now
	for ; len(k.due) > 0 && k.admit(k.calling); k.due = k.due[1:] {
		c := k.due[0]
		if g := k.groups[c.wait.Group]; g == nil || g.waits[c.wait.Instance] != c.wait {
			continue
		}
		// A completion costs no more than a heartbeat, and is the last call that the member needs.
		late := c.action.Expires().Sub(now) < c.action.Hook.Timeout/4
		if c.call == hooks.Heartbeat && c.action.Endangers() && k.budget.atLimit(now) && (late || float64(k.demand) > k.budget.rate()*time.Hour.Seconds()/2) {
			c.call = hooks.CompleteEarly
			k.demand -= c.action.BeatsAnHour()
		}
		k.send(c)
	}
	k.budget.favourHooks(len(k.due) > 0 && k.due[0].action.Endangers(), now)
}

// admit ignores the lane's backoff, as each group and each action has its own.
func (k *hookKeeper) admit(l *lane) bool {
	at := l.tokenAt(k.turn.now)
	if l == k.sweeping {
		k.turn.wake(at)
	} else {
		k.book(at)
	}
	return !l.full() && !at.After(k.turn.now)
}

func (k *hookKeeper) send(c hookCall) {
	w, a := c.wait, c.action
	a.Busy, a.Sent = true, k.turn.now
	request, open := k.cfg.Fleet.Complete, false
	if c.call == hooks.Heartbeat {
		request = k.cfg.Fleet.Heartbeat
	}
	k.turn.call(k.calling, func(ctx context.Context) (err error) {
		open, err = request(ctx, w.Group, a.Hook.Name, w.Instance)
		return err
	}, func(err error) {
		a.Busy = false
		// The budget's slower pace is the backoff, and the next judgement gives the call its place again.
		if awsapi.Throttled(err) {
			return
		}
		anew := w.Record(a, c.call, open, err, k.turn.now)
		if g := k.groups[w.Group]; anew && g != nil && g.waits[w.Instance] == w {
			g.waits[w.Instance] = k.newWait(g, w.Instance, w.State)
		}
		if !open || c.call == hooks.Heartbeat {
			return
		}
		outcome := completions[c.call]
		if outcome == HookOverdue && k.cfg.Goal == Invoked && w.FoundOut() {
			// Later writes to a busy name hide when the member left it, so such a drain runs to its deadline.
			outcome = HookCompleted
		}
		if outcome != HookCompleted {
			k.unfinished[unfinishedHook{w.Group, outcome}] = k.turn.now
		}
		k.turn.out.Hooks = append(k.turn.out.Hooks, HookEvent{w.Group, a.Hook.Name, w.Instance, outcome})
		k.reader.lookAgain(w.Group)
	})
}

var completions = map[hooks.Call]HookOutcome{hooks.Complete: HookCompleted, hooks.CompleteOverdue: HookOverdue, hooks.CompleteEarly: HookRushed}

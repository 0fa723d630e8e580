package faults

import (
	"slices"
	"time"

	"dnsd/internal/awssim"
	"dnsd/internal/core"
	"dnsd/internal/events"
	"dnsd/internal/model"
)

// These are the times of the daemon's queue consumer.
const (
	receiveRetry    = 2 * time.Second
	receiveDeadline = 30 * time.Second
	longestNotice   = 5 * time.Second
)

// listeners returns the replicas that take messages, or will once they have waited.
func (w *world) listeners() []*replica {
	return slices.DeleteFunc(w.live(), func(r *replica) bool { return !r.hasQueue })
}

func (r *replica) listensAt() time.Time { return latest(r.deafUntil, r.pausedUntil()) }

// nextDelivery returns when a replica can next take a message, or zero.
func (w *world) nextDelivery() (next time.Time) {
	visible, waiting := w.sim.NextMessage(w.queue)
	if !waiting {
		return next
	}
	for _, r := range w.listeners() {
		if at := latest(visible, r.listensAt()); next.IsZero() || at.Before(next) {
			next = at
		}
	}
	return next
}

// deliverMessages gives the visible messages to replicas drawn at random.
func (w *world) deliverMessages() {
	for at := w.nextDelivery(); !at.IsZero() && !at.After(time.Now()); at = w.nextDelivery() {
		ready := slices.DeleteFunc(w.listeners(), func(r *replica) bool { return r.listensAt().After(time.Now()) })
		ready[w.order.IntN(len(ready))].receive()
	}
}

func (r *replica) receive() {
	w, now := r.w, time.Now()
	fault := w.intercept(awssim.Call{Caller: r.name, Service: "sqs", Action: "sqs:ReceiveMessage"})
	switch {
	case fault.Hang:
		r.deafUntil = now.Add(receiveDeadline)
		return
	case fault.Disconnect || fault.Throttle || fault.Code != "":
		r.deafUntil = now.Add(receiveRetry)
		return
	}
	messages := w.sim.Receive(w.queue, 10)
	if fault.LoseReply {
		return
	}
	r.after(fault.DelayBefore+fault.DelayAfter, func() {
		var heard []core.Event
		for _, m := range messages {
			r.trace("message", m.Body)
			if hint, err := events.Parse(m.Body); err == nil && hint.Group+hint.Instance != "" {
				heard = append(heard, core.Event{Hint: hint, Sent: m.Sent})
			}
		}
		r.hear(heard)
		r.after(longestNotice, func() { w.sim.Acknowledge(w.queue, messages...) })
	})
}

func (r *replica) hear(heard []core.Event) {
	if r.function != nil {
		r.function.batches = append(r.function.batches, heard)
		r.serveBatches()
		return
	}
	for _, e := range heard {
		r.core.Hint(time.Now(), e.Hint, e.Sent)
	}
	r.step()
}

// hintAt tells one replica of some groups, past the queue.
func (r *replica) hintAt(groups ...string) {
	var heard []core.Event
	for _, name := range groups {
		heard = append(heard, core.Event{Hint: model.Hint{Group: name}, Sent: time.Now()})
	}
	r.after(0, func() { r.hear(heard) })
}

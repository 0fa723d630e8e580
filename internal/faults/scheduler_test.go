package faults

import (
	"cmp"
	"iter"
	"math/rand/v2"
	"slices"
	"testing/synctest"
	"time"
)

// scheduler runs all replicas and their calls one at a time, in an order that
// only its seed decides.
type scheduler struct {
	order *rand.Rand
	tasks []task // the last is the next
	// running is the coroutine that has the turn, and spare those without a call.
	running    *coroutine
	spare, all []*coroutine
}

type task struct {
	at  time.Time
	lot uint64
	run func()
}

// coroutine makes one call after another. It is kept because its stack has grown.
type coroutine struct {
	job    func()
	resume func() (struct{}, bool)
	yield  func(struct{}) bool
	stop   func()
}

// at has something done at a time. Those due together go in a random order.
func (s *scheduler) at(at time.Time, run func()) {
	t := task{at, s.order.Uint64(), run}
	i, _ := slices.BinarySearchFunc(s.tasks, t, func(a, b task) int { return cmp.Or(b.at.Compare(a.at), cmp.Compare(a.lot, b.lot)) })
	s.tasks = slices.Insert(s.tasks, i, t)
}

// launchJob starts a job that may sleep, and returns when it first does.
func (s *scheduler) launchJob(job func()) {
	if len(s.spare) == 0 {
		c := &coroutine{}
		c.resume, c.stop = iter.Pull(func(yield func(struct{}) bool) {
			c.yield = yield
			for more := true; more; more = yield(struct{}{}) {
				c.job()
				s.spare = append(s.spare, c)
			}
		})
		s.spare, s.all = append(s.spare, c), append(s.all, c)
	}
	c := s.spare[len(s.spare)-1]
	s.spare = s.spare[:len(s.spare)-1]
	c.job = job
	s.switchTo(c)
}

func (s *scheduler) switchTo(c *coroutine) {
	s.running = c
	c.resume()
	s.running = nil
}

// sleepUntil is for a job. It reports false if the world has ended meanwhile.
func (s *scheduler) sleepUntil(at time.Time) bool {
	c := s.running
	if c == nil {
		return false
	}
	s.at(at, func() { s.switchTo(c) })
	return c.yield(struct{}{})
}

func (s *scheduler) close() {
	for _, c := range s.all {
		c.stop()
	}
}

// pass lets time go by, and returns when every replica is waiting for more.
func (w *world) pass(d time.Duration) {
	for end := time.Now().Add(d); ; {
		w.deliverMessages()
		next := end
		for _, at := range []time.Time{w.nextTask(), w.nextDelivery()} {
			if !at.IsZero() && at.Before(next) {
				next = at
			}
		}
		if timer, ok := w.sim.NextTimer(); ok && timer.Before(next) {
			next = timer
		}
		time.Sleep(time.Until(next))
		// The simulator's own timers go first.
		synctest.Wait()
		if at := w.nextTask(); !at.IsZero() && !at.After(next) {
			t := w.tasks[len(w.tasks)-1]
			w.tasks = w.tasks[:len(w.tasks)-1]
			t.run()
		} else if next.Equal(end) {
			return
		}
	}
}

func (s *scheduler) nextTask() time.Time {
	if len(s.tasks) == 0 {
		return time.Time{}
	}
	return s.tasks[len(s.tasks)-1].at
}

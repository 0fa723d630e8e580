package awssim

import (
	"slices"
	"sort"
	"time"
)

// timer is something that the simulator does by itself at a later time.
type timer struct {
	due time.Time
	run func()
}

// schedule holds the timers. One real timer serves them all, because the runtime
// fires timers that are due together in no fixed order.
type schedule struct {
	pending []*timer // by due time, and then in order of creation
	alarm   *time.Timer
}

// NextTimer returns when the simulator next changes by itself: an instance moves
// on or a hook times out. For queues, see [Sim.NextMessage].
func (s *Sim) NextTimer() (due time.Time, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.timers.pending) == 0 {
		return time.Time{}, false
	}
	return s.timers.pending[0].due, true
}

// after runs f in a turn of its own once d has passed.
func (s *Sim) after(d time.Duration, f func()) *timer {
	if s.closed {
		return nil
	}
	t := &timer{due: s.now.Add(d), run: f}
	pending := s.timers.pending
	place := sort.Search(len(pending), func(i int) bool { return pending[i].due.After(t.due) })
	s.timers.pending = slices.Insert(pending, place, t)
	if place == 0 {
		s.setAlarm()
	}
	return t
}

// cancel keeps a timer's function from running, even if it is already due.
func (s *Sim) cancel(t *timer) {
	if t == nil {
		return
	}
	place := slices.Index(s.timers.pending, t)
	if place < 0 {
		return
	}
	s.timers.pending = slices.Delete(s.timers.pending, place, place+1)
	if place == 0 {
		s.setAlarm()
	}
}

// setAlarm sets the real timer for the first pending one, or stops it.
func (s *Sim) setAlarm() {
	if s.timers.alarm != nil && s.timers.alarm.Stop() {
		s.running.Done()
	}
	s.timers.alarm = nil
	if len(s.timers.pending) > 0 {
		s.running.Add(1)
		s.timers.alarm = time.AfterFunc(time.Until(s.timers.pending[0].due), s.runFirstTimer)
	}
}

// runFirstTimer runs the first timer if it is due. The alarm for the next one
// can go off at once, but has to wait for this turn to end.
func (s *Sim) runFirstTimer() {
	defer s.running.Done()
	s.lock()
	defer s.unlock()
	if len(s.timers.pending) == 0 || s.timers.pending[0].due.After(s.now) {
		return
	}
	first := s.timers.pending[0]
	s.cancel(first)
	first.run()
}

package facts

import (
	"time"

	"dnsd/internal/model"
	"dnsd/internal/pace"
)

// PutCheck takes in an instance's application status. One that cannot be read is
// put as unknown, so that no write waits for it.
func (s *Store) PutCheck(id string, found model.Check, began time.Time) (changed bool) {
	in := s.instances[id]
	if in == nil || began.Before(in.checked) {
		return false
	}
	changed = in.check != found
	if in.check, in.checked = found, began; changed {
		s.unsettle(in)
	}
	return changed
}

// Checked returns when the last read of an instance's application status began.
func (s *Store) Checked(id string) time.Time {
	if in := s.instances[id]; in != nil {
		return in.checked
	}
	return time.Time{}
}

func (c *check) status(m *member, barrier time.Time) {
	if !m.Checkable() {
		return
	}
	c.Fresh = c.Fresh && m.Check == m.instance.check
	// The status from before a stop or a stay out of service says nothing of now.
	if barrier = pace.Latest(barrier, m.describeSince, m.instance.changed); older(m.instance.checked, barrier) {
		c.need(Dep{Kind: OnCheck, Instance: m.ID}, barrier)
	}
}

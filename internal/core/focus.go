package core

import (
	"slices"
	"time"

	"dnsd/internal/facts"
)

// focus returns the reads that a survey of one name needs. If the name turns out
// to be none of the owner's, or to rest on records that no tag names, it has the
// zones read whole after all.
func (c *Core) focus() []facts.Need {
	if c.cfg.Focus == "" || c.planner == nil || c.zones.scans {
		return nil
	}
	keys, enough := c.planner.Around(c.cfg.Focus)
	deps := make([]facts.Dep, len(keys))
	for i, key := range keys {
		deps[i] = facts.Dep{Kind: facts.OnName, Key: key}
	}
	needs := c.store.Check(deps, time.Time{}).Needs
	undescribed := slices.ContainsFunc(c.store.Groups(), func(g *facts.Group) bool { return !g.Described })
	if len(needs) == 0 && !enough && !undescribed {
		c.zones.scans = true
		c.zones.audit()
	}
	return needs
}

package reconcile_test

import (
	"testing"
	"time"
)

func (w *world) wantHookCount(group string, n int) {
	w.t.Helper()
	if g, _ := w.Group(group); len(g.Hooks) != n {
		w.t.Fatalf("%s has the hooks %+v, want %d", group, g.Hooks, n)
	}
}

func TestTheDrainHookGoesWithItsTag(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*world)
		left int
	}{
		"removed":      {func(w *world) { w.DeleteTag("web", "dnsd:drain") }, 0},
		"set to false": {func(w *world) { w.SetTag("web", "dnsd:drain", "false") }, 0},
		"all removed":  {func(w *world) { w.DeleteTag("web", "dnsd:drain"); w.DeleteTag("web", "dnsd:name") }, 0},
		"removed while no daemon ran": {func(w *world) {
			w.daemons[0].stop()
			w.DeleteTag("web", "dnsd:drain")
			w.start()
		}, 0},
		"all removed while no daemon ran": {func(w *world) {
			w.daemons[0].stop()
			w.DeleteTag("web", "dnsd:drain")
			w.DeleteTag("web", "dnsd:name")
			w.start()
		}, 0},
		"mistyped": {func(w *world) { w.SetTag("web", "dnsd:drain", "ture") }, 1},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.group("web", poolAndOwn, 1, "dnsd:drain", "true")
				w.start()
				w.wantHookCount("web", 1)
				c.edit(w)
				time.Sleep(2 * audit)
				w.wantHookCount("web", c.left)
			})
		})
	}
}

func TestADrainHookFromATemplateStays(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("web", poolAndOwn, 1, "dnsd:drain", "true")
		w.AddHook("web", drainHook)
		w.start()
		time.Sleep(audit)
		w.DeleteTag("web", "dnsd:drain")
		time.Sleep(2 * audit)
		w.restart()
		time.Sleep(audit)
		w.wantHookCount("web", 1)
	})
}

package reconcile_test

import (
	"testing"
	"time"
)

func TestAWrongClockStopsNeitherTheStartNorTheWrites(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.group("web", "web.example.com", 1)
		w.SetClockSkew(20 * time.Minute)
		d := w.start()
		w.after(interval, "web", private(m...)...)
		w.SetClockSkew(0)
		m = append(m, w.Launch("web", launch{}))
		w.after(interval, "web", private(m...)...)
		w.wantProblems(d.problems())
	})
}

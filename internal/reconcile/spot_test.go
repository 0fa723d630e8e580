package reconcile_test

import (
	"testing"
	"time"

	"dnsd/internal/awssim"
)

func TestEveryKindOfSpotReclaimLeavesThePoolWhileItRuns(t *testing.T) {
	for name, quirks := range map[string]awssim.Quirks{
		"no capacity":        {},
		"price":              {SpotByPrice: true},
		"experiment":         {SpotByExperiment: true},
		"marked first":       {SpotMarkedFirst: true},
		"stop":               {SpotStops: true},
		"stop by experiment": {SpotStops: true, SpotByExperiment: true},
	} {
		t.Run(name, func(t *testing.T) {
			scenarioWith(t, awssim.Config{Quirks: quirks}, func(w *world) {
				w.group("web", poolAndOwn, 0)
				m := w.LaunchMany("web", 3, launch{Spot: true})
				w.start()
				w.MarkSpot(m[0].ID)
				w.after(promptly, "web", private(m[1:]...)...)
				w.want(m[0].ID, m[0].PrivateIP)
				w.loseEvents()
				w.MarkSpot(m[1].ID)
				w.after(interval, "web", m[2].PrivateIP)
			})
		})
	}
}

func TestAClosedSpotRequestKeepsNoDeadMemberAsALastResort(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("web", "web.example.com", 0)
		reclaimed := w.Launch("web", launch{Spot: true})
		w.start()
		w.MarkSpot(reclaimed.ID)
		w.after(2*time.Minute, "web", reclaimed.PrivateIP)
		w.Kill(reclaimed.ID)
		w.after(interval, "web", parked)
		successor := w.Launch("web", launch{Spot: true})
		w.after(interval, "web", successor.PrivateIP)
	})
}

func TestARestartedSpotInstanceReturnsToThePool(t *testing.T) {
	scenarioWith(t, awssim.Config{Quirks: awssim.Quirks{SpotStops: true}}, func(w *world) {
		w.group("web", "web.example.com", 0)
		m := w.LaunchMany("web", 2, launch{Spot: true})
		w.start()
		w.MarkSpot(m[0].ID)
		w.after(promptly, "web", m[1].PrivateIP)
		w.Stop(m[0].ID)
		w.after(interval, "web", m[1].PrivateIP)
		w.Start(m[0].ID)
		w.after(interval, "web", private(m...)...)
	})
}

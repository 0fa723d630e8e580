package awssim_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"dnsd/internal/awssim"
)

// spotRequests returns the state and status code of each listed request.
func spotRequests(t *testing.T, w *world) (statuses []string) {
	t.Helper()
	out, err := w.ec2.DescribeSpotInstanceRequests(t.Context(), &ec2.DescribeSpotInstanceRequestsInput{})
	succeeds(t, err)
	for _, request := range out.SpotInstanceRequests {
		statuses = append(statuses, string(request.State)+" "+*request.Status.Code)
	}
	return statuses
}

func TestSpotStatusWhileTheInstanceRuns(t *testing.T) {
	for want, quirks := range map[string]awssim.Quirks{
		"closed instance-terminated-no-capacity":   {},
		"closed instance-terminated-by-price":      {SpotByPrice: true},
		"closed instance-terminated-by-experiment": {SpotByExperiment: true},
		"active marked-for-termination":            {SpotMarkedFirst: true},
		"active marked-for-stop":                   {SpotStops: true},
		"active marked-for-stop-by-experiment":     {SpotStops: true, SpotByExperiment: true},
	} {
		w := newWorld(t, awssim.Config{Quirks: quirks})
		id := w.Launch("web", awssim.LaunchOptions{Spot: true}).ID
		equal(t, []bool{w.MarkSpot(id), w.MarkSpot(w.launch())}, []bool{true, false})
		equal(t, spotRequests(t, w), []string{want})
		described := w.describe(where("instance-id", id))[0]
		equal(t, described.InstanceLifecycle, "spot")
		equal(t, described.State.Name, "running")
	}
}

func TestSpotRequestFollowsARestartAndOutlastsItsInstance(t *testing.T) {
	simulate(t, awssim.Config{Quirks: awssim.Quirks{SpotStops: true}}, func(t *testing.T, w *world) {
		id := w.Launch("web", awssim.LaunchOptions{Spot: true}).ID
		w.MarkSpot(id)
		w.Stop(id)
		equal(t, spotRequests(t, w), []string{"disabled instance-stopped-no-capacity"})
		w.Start(id)
		equal(t, spotRequests(t, w), []string{"active fulfilled"})
		w.Terminate(id)
		time.Sleep(3 * time.Hour)
		w.launch()
		equal(t, len(w.describe(where("instance-id", id))), 0)
		equal(t, spotRequests(t, w), []string{"closed instance-terminated-by-user"})
		time.Sleep(2 * time.Hour)
		equal(t, len(spotRequests(t, w)), 0)
	})
}

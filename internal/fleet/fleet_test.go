package fleet_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"dnsd/internal/awsapi"
	"dnsd/internal/awssim"
	"dnsd/internal/fleet"
	"dnsd/internal/model"
)

func simulate(t *testing.T, cfg awssim.Config, test func(*testing.T, *awssim.Sim, *fleet.Client)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		sim := awssim.New(cfg)
		defer sim.Close()
		sim.AddGroup("web", nil)
		once := sim.AWSConfig("dnsd")
		once.Retryer = awsapi.OneAttempt
		test(t, sim, fleet.New(once))
	})
}

func TestActivitiesAreThoseUnderWayAndSkipTheHistory(t *testing.T) {
	simulate(t, awssim.Config{}, func(t *testing.T, sim *awssim.Sim, client *fleet.Client) {
		m := sim.LaunchMany("web", 3, awssim.LaunchOptions{})
		sim.AddHook("web", awssim.Hook{Name: "hold", Transition: awssim.Terminating})
		var want []model.Activity
		for i, move := range []func(string) bool{sim.ReturnToWarmPool, sim.ReplaceRootVolume, func(id string) bool { return sim.Terminate(id) }} {
			time.Sleep(time.Second)
			move(m[i].ID)
			want = slices.Insert(want, 0, model.Activity{Instance: m[i].ID, Started: time.Now()})
		}
		sim.LaunchMany("web", 500, awssim.LaunchOptions{})
		got, err := client.Activities("web").All(t.Context())
		if diff := cmp.Diff(want, got); err != nil || diff != "" || sim.Calls("") != 2 {
			t.Errorf("%v after %d calls (-want +got):\n%s", err, sim.Calls(""), diff)
		}
	})
}

func TestInstancesByIDInAnOutage(t *testing.T) {
	simulate(t, awssim.Config{}, func(t *testing.T, sim *awssim.Sim, client *fleet.Client) {
		down, up := sim.Launch("web", awssim.LaunchOptions{Zone: "a"}), sim.Launch("web", awssim.LaunchOptions{Zone: "b", PrivateIP: "10.7.7.7"})
		sim.SetZoneOutage("a", true)
		if _, err := client.Instances([]string{up.ID}).All(t.Context()); err == nil {
			t.Error("a filter was answered")
		}
		if _, _, err := client.InstancesByID(t.Context(), []string{up.ID, down.ID}); err == nil {
			t.Error("an id in the zone was answered")
		}
		if found, _, err := client.InstancesByID(t.Context(), []string{up.ID}); len(found) != 1 || found[0].Private.String() != "10.7.7.7" {
			t.Errorf("found %v, %v", found, err)
		}
		if found, unknown, err := client.InstancesByID(t.Context(), []string{"i-0a", up.ID, "i-0b"}); err != nil || found != nil || !slices.Equal(unknown, []string{"i-0a", "i-0b"}) {
			t.Errorf("found %v, unknown %v, %v", found, unknown, err)
		}
		sim.Intercept(func(awssim.Call) awssim.Fault { return awssim.Fault{Code: "InvalidInstanceID.NotFound"} })
		if _, _, err := client.InstancesByID(t.Context(), []string{up.ID}); err == nil {
			t.Error("a refusal that names no id was no error")
		}
	})
}

func TestAHookIsMarkedAndCanBeDeletedTwice(t *testing.T) {
	simulate(t, awssim.Config{}, func(t *testing.T, _ *awssim.Sim, client *fleet.Client) {
		err := client.PutTerminateHook(t.Context(), "web", "drain", time.Minute)
		if hooks, _ := client.Hooks(t.Context(), "web"); len(hooks) != 1 || hooks[0].Metadata != fleet.MadeByDnsd {
			t.Fatalf("hooks %v, %v", hooks, err)
		}
		for _, group := range []string{"web", "web", "gone"} {
			if err := client.DeleteHook(t.Context(), group, "drain"); err != nil {
				t.Error(err)
			}
		}
		if hooks, err := client.Hooks(t.Context(), "web"); err != nil || len(hooks) > 0 {
			t.Errorf("hooks %v, %v", hooks, err)
		}
	})
}

func TestPagesAndHookCallsShareOneBucket(t *testing.T) {
	simulate(t, awssim.Config{ScalingCalls: awssim.Bucket{Burst: 2, PerSecond: 1}}, func(t *testing.T, sim *awssim.Sim, client *fleet.Client) {
		sim.AddGroup("db", nil)
		if groups, err := client.GroupPages(1).All(t.Context()); len(groups) != 2 {
			t.Fatalf("groups %v, %v", groups, err)
		}
		if _, err := client.Hooks(t.Context(), "web"); !awsapi.Throttled(err) {
			t.Errorf("the third call: %v", err)
		}
		time.Sleep(time.Second)
		if _, err := client.Hooks(t.Context(), "web"); err != nil {
			t.Error(err)
		}
	})
}

func TestInstancesByIDReadsEveryPage(t *testing.T) {
	simulate(t, awssim.Config{Quirks: awssim.Quirks{ShortPages: true}}, func(t *testing.T, sim *awssim.Sim, client *fleet.Client) {
		var ids []string
		for _, in := range sim.LaunchMany("web", 20, awssim.LaunchOptions{}) {
			ids = append(ids, in.ID)
		}
		for range 10 {
			if found, unknown, err := client.InstancesByID(t.Context(), ids); len(found) != len(ids) || len(unknown) > 0 || err != nil {
				t.Fatalf("%d of %d instances, %v unknown, error %v", len(found), len(ids), unknown, err)
			}
		}
	})
}

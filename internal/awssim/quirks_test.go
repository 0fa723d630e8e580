package awssim_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asg "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"

	"dnsd/internal/awssim"
)

// A switch that changed nothing would let the daemon pass "both ways" untested.
func TestEachQuirkShowsOnlyWhenSet(t *testing.T) {
	announced := func(w *world, text string) bool {
		return slices.ContainsFunc(w.gists("-none-"), func(g string) bool { return strings.Contains(g, text) })
	}
	listedLast := func(w *world) string {
		sets := slices.Concat(w.list(route53.ListResourceRecordSetsInput{MaxItems: aws.Int32(1)})...)
		return sets[len(sets)-1]
	}
	for name, c := range map[string]struct {
		quirks awssim.Quirks
		shows  func(*world) bool
	}{
		"ReordersValues": {awssim.Quirks{ReordersValues: true}, func(w *world) bool {
			succeeds(w.t, w.write(create(www, "A", manyAddresses(20)...)))
			set, _ := w.Record(w.zone, www, "A")
			return !slices.Equal(set.Values, manyAddresses(20))
		}},
		"SortsEscapedNames": {awssim.Quirks{SortsEscapedNames: true}, func(w *world) bool {
			w.put("*.example.com", "A", "10.0.0.1")
			w.put("0.example.com", "A", "10.0.0.1")
			return listedLast(w) == `\052.example.com. A`
		}},
		"ReversesSetIdentifiers": {awssim.Quirks{ReversesSetIdentifiers: true}, func(w *world) bool {
			succeeds(w.t, w.write(weighted(create(www, "A", "10.0.0.1"), "a", 60), weighted(create(www, "A", "10.0.0.1"), "b", 60)))
			return listedLast(w) == "www.example.com. A a"
		}},
		"DeniesWithException": {awssim.Quirks{DeniesWithException: true}, func(w *world) bool {
			w.DenyWrites(w.zone, true)
			return strings.Contains(w.write(create(www, "A", "10.0.0.1")).Error(), "AccessDeniedException")
		}},
		"FewFilterValues": {awssim.Quirks{FewFilterValues: true}, func(w *world) bool {
			_, err := w.groups.DescribeAutoScalingGroups(w.t.Context(), &autoscaling.DescribeAutoScalingGroupsInput{
				Filters: []asg.Filter{{Name: aws.String("tag-key"), Values: manyAddresses(6)}},
			})
			return err != nil
		}},
		"UnlistedWarmInstances": {awssim.Quirks{UnlistedWarmInstances: true}, func(w *world) bool {
			return w.state(w.Launch("web", awssim.LaunchOptions{Warm: true}).ID) == "/stopped"
		}},
		"NoHooksLeavingWarmPool": {awssim.Quirks{NoHooksLeavingWarmPool: true}, func(w *world) bool {
			id := w.Launch("web", awssim.LaunchOptions{Warm: true, WarmRunning: true}).ID
			w.addHooks()
			w.Terminate(id)
			return w.state(id) == "/terminated"
		}},
		"LaunchEventBeforeHooks": {awssim.Quirks{LaunchEventBeforeHooks: true}, func(w *world) bool {
			w.addHooks()
			w.launch()
			return announced(w, "Launch Successful")
		}},
		"FailedLaunchHasNoID": {awssim.Quirks{FailedLaunchHasNoID: true}, func(w *world) bool {
			w.addHooks()
			w.CompleteAction(w.launch(), "up", awssim.Abandon)
			return announced(w, "Launch Unsuccessful EC2 AutoScalingGroup Failed")
		}},
		"NoDetachEvent": {awssim.Quirks{NoDetachEvent: true}, func(w *world) bool {
			return w.Detach(w.launch()) && !announced(w, "Detach Successful")
		}},
		"NoOriginInEvents": {awssim.Quirks{NoOriginInEvents: true}, func(w *world) bool {
			w.launch()
			return !announced(w, "EC2 AutoScalingGroup")
		}},
		"PendingHasNoPublicIP": {awssim.Quirks{PendingHasNoPublicIP: true}, func(w *world) bool {
			w.launch()
			return w.describe(nil)[0].PublicIpAddress == nil
		}},
		"IPv6OnlyHasPrivateIPv4": {awssim.Quirks{IPv6OnlyHasPrivateIPv4: true}, func(w *world) bool {
			w.Launch("web", awssim.LaunchOptions{IPv6Only: true})
			return w.describe(nil)[0].PrivateIpAddress != nil
		}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, quirks := range []awssim.Quirks{{}, c.quirks} {
				cfg := awssim.Config{Quirks: quirks}
				if c.quirks.PendingHasNoPublicIP {
					cfg.PendingTime = time.Hour
				}
				w := newWorld(t, cfg)
				w.AttachRule(w.queue)
				equal(t, c.shows(w), quirks == c.quirks)
			}
		})
	}
}

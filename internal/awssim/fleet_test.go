package awssim_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asg "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"dnsd/internal/awssim"
)

const groupFilter = "tag:aws:autoscaling:groupName"

func (w *world) listGroups(in autoscaling.DescribeAutoScalingGroupsInput) (groups []asg.AutoScalingGroup) {
	for p := autoscaling.NewDescribeAutoScalingGroupsPaginator(w.groups, &in); p.HasMorePages(); {
		out, err := p.NextPage(w.t.Context())
		succeeds(w.t, err)
		groups = append(groups, out.AutoScalingGroups...)
	}
	return groups
}

func (w *world) allGroups() []asg.AutoScalingGroup {
	return w.listGroups(autoscaling.DescribeAutoScalingGroupsInput{})
}

func where(name string, values ...string) []ec2types.Filter {
	return []ec2types.Filter{{Name: &name, Values: values}}
}

func (w *world) describe(filters []ec2types.Filter) (instances []ec2types.Instance) {
	for p := ec2.NewDescribeInstancesPaginator(w.ec2, &ec2.DescribeInstancesInput{Filters: filters, MaxResults: aws.Int32(1000)}); p.HasMorePages(); {
		out, err := p.NextPage(w.t.Context())
		succeeds(w.t, err)
		for _, r := range out.Reservations {
			instances = append(instances, r.Instances...)
		}
	}
	return instances
}

// state returns what Auto Scaling and EC2 say of an instance, as "InService/running".
func (w *world) state(id string) string {
	out, err := w.groups.DescribeAutoScalingInstances(w.t.Context(), &autoscaling.DescribeAutoScalingInstancesInput{InstanceIds: []string{id}})
	succeeds(w.t, err)
	state := "/"
	for _, member := range out.AutoScalingInstances {
		state = *member.LifecycleState + state
	}
	for _, in := range w.describe(where("instance-id", id)) {
		state += string(in.State.Name)
	}
	return state
}

func (w *world) launch() string { return w.Launch("web", awssim.LaunchOptions{}).ID }

func TestDescribeGroups(t *testing.T) {
	w := newWorld(t, awssim.Config{})
	id := w.launch()
	w.Launch("web", awssim.LaunchOptions{Warm: true})
	w.SetHealthy(id, false)
	w.SetTag("web", "a", "<b> & é")
	names := []string{"web"}
	for i := range 120 {
		names = append(names, fmt.Sprint("g", i))
		w.AddGroup(names[i+1], map[string]string{"n": fmt.Sprint(i % 2)})
	}

	found := w.listGroups(autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{"web", "unknown"}})
	equal(t, len(found), 1)
	g := found[0]
	equal(t, []int{int(*g.DesiredCapacity), len(g.Instances), int(*g.WarmPoolSize)}, []int{1, 1, 1})
	equal(t, []string{*g.Instances[0].InstanceId, *g.Instances[0].HealthStatus, *g.Tags[0].Value}, []string{id, "Unhealthy", "<b> & é"})
	equal(t, g.WarmPoolConfiguration != nil && g.Status == nil, true)
	equal(t, len(w.listGroups(autoscaling.DescribeAutoScalingGroupsInput{IncludeInstances: aws.Bool(false)})[0].Instances), 0)

	for want, f := range map[int]asg.Filter{
		1:   {Name: aws.String("tag-key"), Values: []string{"dnsd:name", "N"}},
		60:  {Name: aws.String("tag:n"), Values: []string{"1"}},
		120: {Name: aws.String("tag-value"), Values: []string{"0", "1"}},
	} {
		equal(t, len(w.listGroups(autoscaling.DescribeAutoScalingGroupsInput{Filters: []asg.Filter{f}})), want)
	}

	out, err := w.groups.DescribeAutoScalingGroups(t.Context(), nil)
	succeeds(t, err)
	equal(t, len(out.AutoScalingGroups), 50)
	_, err = w.groups.DescribeAutoScalingGroups(t.Context(), &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: names[:51]})
	fails(t, err, "ValidationError", "limited to 50")
	_, err = w.groups.DescribeAutoScalingGroups(t.Context(), &autoscaling.DescribeAutoScalingGroupsInput{NextToken: aws.String("x")})
	fails(t, err, "InvalidNextToken")

	w.OmitGroup("g49", 1) // the first of the second page
	equal(t, []int{len(w.allGroups()), len(w.allGroups())}, []int{120, 121})
}

func TestOddPagesLoseNothing(t *testing.T) {
	w := newWorld(t, awssim.Config{Quirks: awssim.Quirks{ShortPages: true, EmptyPages: true}})
	for i := range 30 {
		w.AddGroup(fmt.Sprint(i), nil)
		w.LaunchMany(fmt.Sprint(i), 50, awssim.LaunchOptions{})
	}
	out, err := w.ec2.DescribeInstances(t.Context(), nil)
	succeeds(t, err)
	equal(t, len(out.Reservations) == 0 && out.NextToken != nil, true)
	addresses := map[string]int{}
	for _, in := range w.describe(nil) {
		addresses[*in.PrivateIpAddress]++
		addresses[*in.PublicIpAddress]++
	}
	equal(t, []int{len(w.allGroups()), len(w.describe(nil)), len(addresses)}, []int{31, 1500, 3000})
}

func TestInstanceFilters(t *testing.T) {
	w := newWorld(t, awssim.Config{})
	id := w.launch()
	for _, name := range []string{"web*", "web/[1]"} {
		w.AddGroup(name, nil)
		w.Stop(w.Launch(name, awssim.LaunchOptions{Tags: map[string]string{"Role": "db"}}).ID)
	}
	for _, c := range []struct {
		filters []ec2types.Filter
		want    int
	}{
		{where(groupFilter, "web"), 1},
		{where(groupFilter, "web*"), 3},
		{where(groupFilter, `web\*`), 1},
		{where(groupFilter, `?eb\*`), 1},
		{where(groupFilter, "*[1]", "WEB"), 1},
		{where("tag-key", "Role"), 2},
		{where("tag-key", "aws:autoscaling:groupName"), 3},
		{where("instance-id", id, "i-unknown"), 1},
		{append(where("tag:Role", "db"), where("instance-state-name", "running")...), 0},
	} {
		if got := len(w.describe(c.filters)); got != c.want {
			t.Errorf("%s=%v: %d instances, want %d", *c.filters[0].Name, c.filters[0].Values, got, c.want)
		}
	}
	for code, in := range map[string]*ec2.DescribeInstancesInput{
		"InvalidInstanceID.NotFound":  {InstanceIds: []string{id, "i-unknown"}},
		"InvalidParameterCombination": {InstanceIds: []string{id}, MaxResults: aws.Int32(5)},
		"InvalidParameterValue":       {MaxResults: aws.Int32(4)},
		"FilterLimitExceeded":         {Filters: append(where("instance-id", manyAddresses(200)...), where("tag-key", "Role")...)},
	} {
		_, err := w.ec2.DescribeInstances(t.Context(), in)
		fails(t, err, code)
	}
}

func TestAddresses(t *testing.T) {
	simulate(t, awssim.Config{}, func(t *testing.T, w *world) {
		in := w.Launch("web", awssim.LaunchOptions{IPv6: true, SecondInterface: true, Zone: "eu-west-1c"})
		read := func() ec2types.Instance { return w.describe(where("instance-id", in.ID))[0] }
		got := read()
		equal(t, []string{*got.PrivateIpAddress, *got.PublicIpAddress, *got.Ipv6Address, *got.Placement.AvailabilityZone},
			[]string{in.PrivateIP, in.PublicIP, in.IPv6, "eu-west-1c"})
		equal(t, *got.LaunchTime, time.Now())
		primaryFirst := map[bool]bool{}
		for range 20 {
			first := read().NetworkInterfaces[0]
			primary := *first.Attachment.DeviceIndex == 0
			equal(t, *first.Ipv6Addresses[0].Ipv6Address == in.IPv6, primary)
			primaryFirst[primary] = true
		}
		equal(t, len(primaryFirst), 2)

		w.Stop(in.ID)
		equal(t, read().PublicIpAddress, nil)
		w.Start(in.ID)
		equal(t, *read().PublicIpAddress != in.PublicIP && *read().PrivateIpAddress == in.PrivateIP, true)
		elastic := w.AttachElasticIP(in.ID)
		w.Stop(in.ID)
		equal(t, *read().PublicIpAddress, elastic)

		w.Terminate(in.ID)
		equal(t, read().PrivateIpAddress == nil && len(read().NetworkInterfaces) == 0, true)
		time.Sleep(61 * time.Minute)
		equal(t, w.state(in.ID), "/")
		only := w.Launch("web", awssim.LaunchOptions{IPv6Only: true})
		equal(t, only.PrivateIP+only.PublicIP, "")
		equal(t, w.Instances(), []awssim.Instance{only})
	})
}

func TestFleetQuirks(t *testing.T) {
	w := newWorld(t, awssim.Config{Quirks: awssim.Quirks{
		NoTopLevelIPv6: true, TerminatedKeepAddresses: true, UpperCaseHealth: true, UnknownGroupIsError: true,
	}})
	in := w.Launch("web", awssim.LaunchOptions{IPv6: true})
	w.Kill(in.ID)
	equal(t, w.state(in.ID), "InService/terminated")
	got := w.describe(nil)[0]
	equal(t, []string{aws.ToString(got.Ipv6Address), *got.NetworkInterfaces[0].Ipv6Addresses[0].Ipv6Address, *got.PrivateIpAddress},
		[]string{"", in.IPv6, in.PrivateIP})
	equal(t, *w.allGroups()[0].Instances[0].HealthStatus, "HEALTHY")
	_, err := w.groups.DescribeAutoScalingGroups(t.Context(), &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{"unknown"}})
	fails(t, err, "ValidationError", "not found")
}

func TestLaggingReads(t *testing.T) {
	simulate(t, awssim.Config{}, func(t *testing.T, w *world) {
		w.SetLag(time.Second, 2*time.Second)
		id := w.launch()
		var seen []string
		for second := range 6 {
			if second == 3 {
				w.Terminate(id)
			}
			seen = append(seen, w.state(id))
			time.Sleep(time.Second)
		}
		equal(t, seen, []string{"/", "InService/", "InService/running", "InService/running", "/running", "/terminated"})
		w.DeleteTag("web", "dnsd:name")
		equal(t, len(w.allGroups()[0].Tags), 1)
		w.HideFromEC2(id, true)
		equal(t, w.state(id), "/")
	})
}

func TestDesiredCapacityFollowsTheStory(t *testing.T) {
	w := newWorld(t, awssim.Config{})
	var desired []int
	note := func(done bool) {
		t.Helper()
		equal(t, done, true)
		desired = append(desired, int(*w.allGroups()[0].DesiredCapacity))
	}
	a, b, c := w.launch(), w.launch(), w.launch()
	note(w.TerminateForReplacement(a))
	note(w.Launch("web", awssim.LaunchOptions{Replacement: true}).LifecycleState == "InService")
	note(w.EnterStandby(b))
	note(w.ExitStandby(b))
	note(w.Detach(b))
	note(w.Terminate(c))
	note(!w.Terminate(c))
	equal(t, desired, []int{3, 3, 2, 3, 2, 1, 1})
	equal(t, w.state(b), "/running")
	equal(t, slices.ContainsFunc(w.describe(where(groupFilter, "web")), func(in ec2types.Instance) bool { return *in.InstanceId == b }), false)
}

func TestSnapshotsAreTrueAndTheCallersOwn(t *testing.T) {
	w := newWorld(t, awssim.Config{})
	w.SetLag(time.Minute, time.Minute)
	in := w.Launch("web", awssim.LaunchOptions{Hidden: true})
	in.Tags = map[string]string{"Role": "db"}
	w.SetInstanceTags(in.ID, in.Tags)
	w.Terminate(w.launch())
	w.SetDesired("web", 5)
	want := awssim.Group{Name: "web", Tags: map[string]string{"dnsd:name": "web.example.com"}, Desired: 5, Instances: []awssim.Instance{in}}
	got, _ := w.Group("web")
	equal(t, got, want)

	clear(got.Tags)
	clear(got.Instances[0].Tags)
	w.MarkGroupDeleting("web")
	want.Deleting, want.Desired = true, 0
	equal(t, w.Groups(), []awssim.Group{want})
	w.Terminate(in.ID)
	equal(t, w.Groups(), nil)
}

package fleet

import (
	"context"
	"strconv"
	"strings"
	"unique"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"dnsd/internal/model"
)

// MaxGroupNames is how many groups one call may name.
const MaxGroupNames = 50

// MaxGroupPage is how many groups one page may hold.
const MaxGroupPage = 100

// deleteInProgress is the only status that means deletion. A group that is being
// deleted loses its names, so a status that AWS adds later must not count.
const deleteInProgress = "Delete in progress"

// Groups lists the named groups, or all of them, with their members in no order
// and without addresses.
func (c *Client) Groups(names ...string) Pages[model.Group] {
	return c.GroupPages(MaxGroupPage, names...)
}

// GroupPages is Groups with at most size groups on a page.
func (c *Client) GroupPages(size int, names ...string) Pages[model.Group] {
	return func(ctx context.Context, token *string) ([]model.Group, *string, error) {
		out, err := c.groups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{
			AutoScalingGroupNames: names, MaxRecords: aws.Int32(int32(min(max(size, 1), MaxGroupPage))), NextToken: token,
		})
		if err != nil {
			return nil, nil, err
		}
		groups := make([]model.Group, len(out.AutoScalingGroups))
		for i := range groups {
			groups[i] = toGroup(&out.AutoScalingGroups[i])
		}
		return groups, out.NextToken, nil
	}
}

// WarmPool lists the members of a group's warm pool, which Groups leaves out.
func (c *Client) WarmPool(group string) Pages[model.Member] {
	return func(ctx context.Context, token *string) ([]model.Member, *string, error) {
		out, err := c.warmPool(ctx, &autoscaling.DescribeWarmPoolInput{AutoScalingGroupName: &group, MaxRecords: aws.Int32(50), NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		return toMembers(out.Instances), out.NextToken, nil
	}
}

func toGroup(g *types.AutoScalingGroup) model.Group {
	group := model.Group{
		Name:        aws.ToString(g.AutoScalingGroupName),
		Desired:     int(aws.ToInt32(g.DesiredCapacity)),
		Deleting:    strings.EqualFold(aws.ToString(g.Status), deleteInProgress),
		HasWarmPool: g.WarmPoolConfiguration != nil,
		Members:     toMembers(g.Instances),
	}
	for _, t := range g.Tags {
		group.Tags = append(group.Tags, model.Tag{Key: aws.ToString(t.Key), Value: aws.ToString(t.Value)})
	}
	sortTags(group.Tags)
	return group
}

func toMembers(instances []types.Instance) []model.Member {
	members := make([]model.Member, len(instances))
	for i, in := range instances {
		weight, _ := strconv.ParseInt(aws.ToString(in.WeightedCapacity), 10, 32) // 0 without one
		members[i] = model.Member{
			Weight:  int32(weight),
			ID:      aws.ToString(in.InstanceId),
			AZ:      intern(aws.ToString(in.AvailabilityZone)),
			AZID:    intern(aws.ToString(in.AvailabilityZoneId)),
			State:   intern(model.Lifecycle(in.LifecycleState)),
			Healthy: strings.EqualFold(aws.ToString(in.HealthStatus), "healthy"),
		}
	}
	return members
}

// intern shares the text that thousands of members have in common.
func intern[S ~string](s S) S { return unique.Make(s).Value() }

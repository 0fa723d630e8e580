package fleet

import (
	"context"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"dnsd/internal/awsapi"
	"dnsd/internal/model"
)

// MaxInstanceIDs is how many values EC2 allows in one call's filters.
const MaxInstanceIDs = 200

// Instances describes up to MaxInstanceIDs instances, and leaves out those that
// EC2 does not show. It asks by filter because, asked by id, EC2 fails the whole
// call over one instance that it does not know yet.
func (c *Client) Instances(ids []string) Pages[*model.Instance] {
	return func(ctx context.Context, token *string) (instances []*model.Instance, next *string, err error) {
		out, err := c.instances(ctx, &ec2.DescribeInstancesInput{
			Filters: []types.Filter{{Name: aws.String("instance-id"), Values: ids}}, MaxResults: aws.Int32(1000), NextToken: token,
		})
		if err != nil {
			return nil, nil, err
		}
		return toInstances(out.Reservations), out.NextToken, nil
	}
}

// InstancesByID describes instances in the only form that EC2
// answers during another availability zone's outage. If EC2 does not know some
// of them, it returns those and describes none.
func (c *Client) InstancesByID(ctx context.Context, ids []string) (found []*model.Instance, unknown []string, err error) {
	if len(ids) == 0 {
		return nil, nil, nil // EC2 would describe the whole account
	}
	for in := (ec2.DescribeInstancesInput{InstanceIds: ids}); err == nil; {
		var out *ec2.DescribeInstancesOutput
		if out, err = c.instances(ctx, new(in)); err == nil {
			found = append(found, toInstances(out.Reservations)...)
			if in.NextToken = out.NextToken; aws.ToString(out.NextToken) == "" {
				return found, nil, nil
			}
		}
	}
	if unknown = Unknown(err, ids); len(unknown) > 0 {
		return nil, unknown, nil
	}
	return nil, nil, err
}

// Unknown returns those of the ids for which EC2 has failed a call, as it does not know them.
func Unknown(err error, ids []string) []string {
	if awsapi.Code(err) != "InvalidInstanceID.NotFound" {
		return nil
	}
	named := instanceID.FindAllString(err.Error(), -1)
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !slices.Contains(named, id) })
}

// instanceID finds the ids in AWS's prose.
var instanceID = regexp.MustCompile(`\bi-[0-9a-z]+\b`)

func toInstances(reservations []types.Reservation) (instances []*model.Instance) {
	for _, reservation := range reservations {
		for i := range reservation.Instances {
			instances = append(instances, toInstance(&reservation.Instances[i]))
		}
	}
	return instances
}

func toInstance(in *types.Instance) *model.Instance {
	instance := &model.Instance{
		ID:       aws.ToString(in.InstanceId),
		Private:  toAddress(in.PrivateIpAddress),
		Public:   toAddress(in.PublicIpAddress),
		IPv6:     primaryIPv6(in),
		Launched: aws.ToTime(in.LaunchTime),
		Spot:     in.InstanceLifecycle == types.InstanceLifecycleTypeSpot,
		Tags:     make([]model.Tag, len(in.Tags)),
	}
	if in.State != nil {
		instance.Power = intern(model.Power(in.State.Name))
	}
	for i, t := range in.Tags {
		instance.Tags[i] = model.Tag{Key: intern(aws.ToString(t.Key)), Value: intern(aws.ToString(t.Value))}
	}
	sortTags(instance.Tags)
	return instance
}

func sortTags(tags []model.Tag) {
	slices.SortFunc(tags, func(a, b model.Tag) int { return strings.Compare(a.Key, b.Key) })
}

func toAddress(text *string) netip.Addr {
	address, _ := netip.ParseAddr(aws.ToString(text))
	return address
}

// primaryIPv6 returns the primary interface's primary address or, failing that,
// the one that EC2 names for the instance, or the interface's lowest: none of
// EC2's lists has a stable order.
func primaryIPv6(in *types.Instance) netip.Addr {
	var lowest netip.Addr
	for i := range in.NetworkInterfaces {
		nic := &in.NetworkInterfaces[i]
		if a := nic.Attachment; a == nil || aws.ToInt32(a.DeviceIndex) != 0 || aws.ToInt32(a.NetworkCardIndex) != 0 {
			continue
		}
		for _, assigned := range nic.Ipv6Addresses {
			address := toAddress(assigned.Ipv6Address)
			if aws.ToBool(assigned.IsPrimaryIpv6) {
				return address
			}
			if !lowest.IsValid() || address.Less(lowest) {
				lowest = address
			}
		}
	}
	if named := toAddress(in.Ipv6Address); named.IsValid() {
		return named
	}
	return lowest
}

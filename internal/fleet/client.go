// Package fleet holds everything that dnsd says to Auto Scaling, EC2 and STS.
package fleet

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// operation is one method of an SDK client.
type operation[In, Out, Options any] func(context.Context, *In, ...func(*Options)) (*Out, error)

// Client reads the fleet and completes its hooks. It is safe for concurrent use.
//
// It holds the SDK's methods and not its clients: once a client can be reached
// by reflection, the linker keeps all of its hundreds of operations, and the
// binary grows severalfold.
type Client struct {
	identity     operation[sts.GetCallerIdentityInput, sts.GetCallerIdentityOutput, sts.Options]
	groups       operation[autoscaling.DescribeAutoScalingGroupsInput, autoscaling.DescribeAutoScalingGroupsOutput, autoscaling.Options]
	warmPool     operation[autoscaling.DescribeWarmPoolInput, autoscaling.DescribeWarmPoolOutput, autoscaling.Options]
	hooks        operation[autoscaling.DescribeLifecycleHooksInput, autoscaling.DescribeLifecycleHooksOutput, autoscaling.Options]
	putHook      operation[autoscaling.PutLifecycleHookInput, autoscaling.PutLifecycleHookOutput, autoscaling.Options]
	deleteHook   operation[autoscaling.DeleteLifecycleHookInput, autoscaling.DeleteLifecycleHookOutput, autoscaling.Options]
	activities   operation[autoscaling.DescribeScalingActivitiesInput, autoscaling.DescribeScalingActivitiesOutput, autoscaling.Options]
	complete     operation[autoscaling.CompleteLifecycleActionInput, autoscaling.CompleteLifecycleActionOutput, autoscaling.Options]
	heartbeat    operation[autoscaling.RecordLifecycleActionHeartbeatInput, autoscaling.RecordLifecycleActionHeartbeatOutput, autoscaling.Options]
	instances    operation[ec2.DescribeInstancesInput, ec2.DescribeInstancesOutput, ec2.Options]
	checks       operation[ec2.DescribeApplicationStatusInput, ec2.DescribeApplicationStatusOutput, ec2.Options]
	spotRequests operation[ec2.DescribeSpotInstanceRequestsInput, ec2.DescribeSpotInstanceRequestsOutput, ec2.Options]
}

// New returns a Client for the configuration's account and region.
func New(cfg aws.Config) *Client {
	scaling, compute := autoscaling.NewFromConfig(cfg), ec2.NewFromConfig(cfg)
	return &Client{
		identity:     sts.NewFromConfig(cfg).GetCallerIdentity,
		groups:       scaling.DescribeAutoScalingGroups,
		warmPool:     scaling.DescribeWarmPool,
		hooks:        scaling.DescribeLifecycleHooks,
		putHook:      scaling.PutLifecycleHook,
		deleteHook:   scaling.DeleteLifecycleHook,
		activities:   scaling.DescribeScalingActivities,
		complete:     scaling.CompleteLifecycleAction,
		heartbeat:    scaling.RecordLifecycleActionHeartbeat,
		instances:    compute.DescribeInstances,
		checks:       compute.DescribeApplicationStatus,
		spotRequests: compute.DescribeSpotInstanceRequests,
	}
}

// Identity is who the credentials belong to.
type Identity struct {
	Account, ARN string
}

// Identity asks STS whose credentials these are.
func (c *Client) Identity(ctx context.Context) (Identity, error) {
	out, err := c.identity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return Identity{}, err
	}
	return Identity{Account: aws.ToString(out.Account), ARN: aws.ToString(out.Arn)}, nil
}

// Pages reads one page of a listing, in one request. The first has a nil token,
// and the last returns none. A page can be short or empty and still not be the last.
type Pages[T any] func(ctx context.Context, token *string) (items []T, next *string, err error)

// All returns every page's items, or nothing unless every page was read.
func (read Pages[T]) All(ctx context.Context) (all []T, err error) {
	for token, more := (*string)(nil), true; more; more = aws.ToString(token) != "" {
		var items []T
		if items, token, err = read(ctx, token); err != nil {
			return nil, err
		}
		all = append(all, items...)
	}
	return all, nil
}

package fleet

import (
	"context"
	"regexp"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"dnsd/internal/awsapi"
	"dnsd/internal/model"
)

const (
	launching   = "autoscaling:EC2_INSTANCE_LAUNCHING"
	terminating = "autoscaling:EC2_INSTANCE_TERMINATING"
	// proceed is the only result that dnsd gives: DNS trouble never costs an instance.
	proceed = "CONTINUE"
)

// MadeByDnsd is the metadata of a hook that dnsd made, and may therefore delete.
const MadeByDnsd = "made by dnsd for dnsd:drain"

// Hooks returns a group's lifecycle hooks.
func (c *Client) Hooks(ctx context.Context, group string) ([]model.Hook, error) {
	out, err := c.hooks(ctx, &autoscaling.DescribeLifecycleHooksInput{AutoScalingGroupName: &group})
	if err != nil {
		return nil, err
	}
	hooks := make([]model.Hook, len(out.LifecycleHooks))
	for i, h := range out.LifecycleHooks {
		hooks[i] = model.Hook{
			Name:     aws.ToString(h.LifecycleHookName),
			Launch:   aws.ToString(h.LifecycleTransition) == launching,
			Timeout:  time.Duration(aws.ToInt32(h.HeartbeatTimeout)) * time.Second,
			Abandons: aws.ToString(h.DefaultResult) != proceed,
			Metadata: aws.ToString(h.NotificationMetadata),
		}
	}
	return hooks, nil
}

// PutTerminateHook gives a group a terminate hook that continues if nobody answers.
func (c *Client) PutTerminateHook(ctx context.Context, group, name string, timeout time.Duration) error {
	_, err := c.putHook(ctx, &autoscaling.PutLifecycleHookInput{
		AutoScalingGroupName: &group, LifecycleHookName: &name, LifecycleTransition: aws.String(terminating),
		HeartbeatTimeout: aws.Int32(int32(timeout / time.Second)), DefaultResult: aws.String(proceed),
		NotificationMetadata: aws.String(MadeByDnsd),
	})
	return err
}

// DeleteHook deletes a hook, which ends its holds: a terminating instance goes
// on, and a launching one is abandoned. A hook or group that is gone is no error.
func (c *Client) DeleteHook(ctx context.Context, group, name string) error {
	_, err := c.deleteHook(ctx, &autoscaling.DeleteLifecycleHookInput{AutoScalingGroupName: &group, LifecycleHookName: &name})
	// Other refusals have the same code, and leave the hook in place.
	if awsapi.Code(err) == "ValidationError" && saysGone.MatchString(err.Error()) {
		return nil
	}
	return err
}

var saysGone = regexp.MustCompile(`(?i)not found|no lifecycle hook found`)

// Heartbeat restarts the timeout of a hook's hold on an instance, and reports
// whether there is such a hold.
func (c *Client) Heartbeat(ctx context.Context, group, hook, instance string) (open bool, err error) {
	_, err = c.heartbeat(ctx, &autoscaling.RecordLifecycleActionHeartbeatInput{
		AutoScalingGroupName: &group, LifecycleHookName: &hook, InstanceId: &instance,
	})
	return wasOpen(err)
}

// Complete ends a hook's hold on an instance, and reports whether there was one.
// It is never retried: by then the instance may be in its next wait.
func (c *Client) Complete(ctx context.Context, group, hook, instance string) (open bool, err error) {
	_, err = c.complete(ctx, &autoscaling.CompleteLifecycleActionInput{
		AutoScalingGroupName: &group, LifecycleHookName: &hook, InstanceId: &instance, LifecycleActionResult: aws.String(proceed),
	}, func(o *autoscaling.Options) { o.Retryer = awsapi.OneAttempt() })
	return wasOpen(err)
}

// wasOpen reads a validation error as "no active action": that is too early,
// too late, or a group or hook that is gone.
func wasOpen(err error) (bool, error) {
	if awsapi.Code(err) == "ValidationError" {
		return false, nil
	}
	return err == nil, err
}

package fleet

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"dnsd/internal/model"
)

// oldestActivity is the 48 hours that a hook can last, and a day for the steps before it.
const oldestActivity = 72 * time.Hour

// Activities lists a group's activities that are under way and name an instance,
// newest first.
//
// It filters by time and not by status: a termination in a hook has the status
// MidTerminatingLifecycleAction, which is not among the filter's documented values.
func (c *Client) Activities(group string) Pages[model.Activity] {
	since := time.Now().Add(-oldestActivity).UTC().Format(time.RFC3339)
	return func(ctx context.Context, token *string) (activities []model.Activity, next *string, err error) {
		out, err := c.activities(ctx, &autoscaling.DescribeScalingActivitiesInput{
			AutoScalingGroupName: &group, MaxRecords: aws.Int32(100), NextToken: token,
			Filters: []types.Filter{{Name: aws.String("StartTimeLowerBound"), Values: []string{since}}},
		})
		if err != nil {
			return nil, nil, err
		}
		// AWS lists those under way first, so only history follows a page without any.
		more := len(out.Activities) == 0
		for i := range out.Activities {
			a := &out.Activities[i]
			if finished(a.StatusCode) {
				continue
			}
			more = true
			if id := instanceID.FindString(aws.ToString(a.Description)); id != "" && a.StartTime != nil {
				activities = append(activities, model.Activity{Instance: id, Started: *a.StartTime})
			}
		}
		if !more {
			return nil, nil, nil
		}
		return activities, out.NextToken, nil
	}
}

func finished(status types.ScalingActivityStatusCode) bool {
	return status == types.ScalingActivityStatusCodeSuccessful || status == types.ScalingActivityStatusCodeFailed ||
		status == types.ScalingActivityStatusCodeCancelled
}

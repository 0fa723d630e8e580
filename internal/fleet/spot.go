package fleet

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// reclaimCodes are the statuses of a Spot request whose instance EC2 is taking
// back. The usual reclaim reads instance-terminated-no-capacity from the warning
// on, while the instance runs for two more minutes.
//
// The instance-stopped codes are left out: such an instance is already off, and
// must not count as marked when it starts again.
var reclaimCodes = []string{
	"instance-terminated-no-capacity",
	"instance-terminated-by-price",
	"instance-terminated-by-experiment",
	"marked-for-termination",
	"marked-for-stop",
	"marked-for-stop-by-experiment",
}

// Interrupted lists the Spot instances that EC2 has marked for reclaiming.
// Closed requests stay listed for about four hours, so many of them are gone.
func (c *Client) Interrupted() Pages[string] {
	return func(ctx context.Context, token *string) (ids []string, next *string, err error) {
		out, err := c.spotRequests(ctx, &ec2.DescribeSpotInstanceRequestsInput{
			Filters:    []types.Filter{{Name: aws.String("status-code"), Values: reclaimCodes}},
			MaxResults: aws.Int32(1000), NextToken: token,
		})
		if err != nil {
			return nil, nil, err
		}
		for i := range out.SpotInstanceRequests {
			ids = append(ids, aws.ToString(out.SpotInstanceRequests[i].InstanceId))
		}
		return ids, out.NextToken, nil
	}
}

package fleet

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"dnsd/internal/model"
)

// MaxCheckIDs is how many instances one call asks after. AWS documents no limit
// for it, so this is that of DescribeInstanceStatus.
const MaxCheckIDs = 100

// Checked is an instance's application status.
type Checked struct {
	Instance string
	Check    model.Check
}

// Checks reads the application status of up to MaxCheckIDs instances. See
// Unknown for the error if EC2 does not know one of them.
func (c *Client) Checks(ids []string) Pages[Checked] {
	return func(ctx context.Context, token *string) (checked []Checked, next *string, err error) {
		out, err := c.checks(ctx, &ec2.DescribeApplicationStatusInput{InstanceIds: ids, NextToken: token})
		if err != nil || out.ApplicationStatuses == nil {
			return nil, nil, err
		}
		for _, in := range out.ApplicationStatuses.Instances {
			if in.ApplicationStatus != nil {
				checked = append(checked, Checked{aws.ToString(in.InstanceId), toCheck(in.ApplicationStatus.Status)})
			}
		}
		return checked, out.NextToken, nil
	}
}

func toCheck(status types.ApplicationStatusEnum) model.Check {
	switch status {
	case types.ApplicationStatusEnumOk:
		return model.CheckPasses
	case types.ApplicationStatusEnumImpaired:
		return model.CheckFails
	case types.ApplicationStatusEnumNotApplicable:
		return model.CheckAbsent
	default:
		return model.CheckUnknown
	}
}

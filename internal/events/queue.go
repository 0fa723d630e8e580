package events

import (
	"context"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// Queue is how a queue is set up. What it lacks is empty.
type Queue struct {
	// Policy and Redrive are JSON documents.
	Policy, Redrive string
	KMSKey          string
	// Waiting is about how many messages nobody has received.
	Waiting int
}

// Describe reads a queue's settings, and touches none of its messages.
func Describe(ctx context.Context, cfg aws.Config, url string) (Queue, error) {
	out, err := sqs.NewFromConfig(cfg).GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{
		QueueUrl: &url, AttributeNames: []types.QueueAttributeName{types.QueueAttributeNameAll},
	})
	if err != nil {
		return Queue{}, err
	}
	get := func(name types.QueueAttributeName) string { return out.Attributes[string(name)] }
	waiting, _ := strconv.Atoi(get(types.QueueAttributeNameApproximateNumberOfMessages)) // none, if SQS does not say
	return Queue{
		Policy: get(types.QueueAttributeNamePolicy), Redrive: get(types.QueueAttributeNameRedrivePolicy),
		KMSKey: get(types.QueueAttributeNameKmsMasterKeyId), Waiting: waiting,
	}, nil
}

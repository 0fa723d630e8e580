package events

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// Postponed is a received message that is to come again after a pause.
type Postponed struct {
	Receipt string
	Pause   time.Duration
}

// Postponer says when one queue's messages come again.
type Postponer struct {
	url    string
	change func(context.Context, *sqs.ChangeMessageVisibilityBatchInput, ...func(*sqs.Options)) (*sqs.ChangeMessageVisibilityBatchOutput, error)
}

// NewPostponer returns a Postponer for a queue.
func NewPostponer(cfg aws.Config, url string) *Postponer {
	return &Postponer{url, sqs.NewFromConfig(cfg).ChangeMessageVisibilityBatch}
}

// Postpone sets each message's pause, in whole seconds.
func (p *Postponer) Postpone(ctx context.Context, messages []Postponed) error {
	for some := range slices.Chunk(messages, perCall) {
		entries := make([]types.ChangeMessageVisibilityBatchRequestEntry, len(some))
		for i, m := range some {
			entries[i] = types.ChangeMessageVisibilityBatchRequestEntry{
				Id: aws.String(strconv.Itoa(i)), ReceiptHandle: &m.Receipt, VisibilityTimeout: int32(m.Pause / time.Second),
			}
		}
		out, err := p.change(ctx, &sqs.ChangeMessageVisibilityBatchInput{QueueUrl: &p.url, Entries: entries})
		if err != nil {
			return err
		}
		if len(out.Failed) > 0 {
			return errors.New("sqs:ChangeMessageVisibility: " + aws.ToString(out.Failed[0].Code))
		}
	}
	return nil
}

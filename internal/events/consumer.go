package events

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"dnsd/internal/awsapi"
	"dnsd/internal/metrics"
	"dnsd/internal/model"
)

const (
	longPoll = 20 * time.Second
	perCall  = 10 // SQS's limit for receiving and for deleting
	// Two standing receivers leave no gap while one is between calls. More
	// join while the queue has a backlog, and leave when it is gone.
	standingReceivers = 2
	maxReceivers      = 16
	// A backlog of large messages is no reason for more receivers: each would
	// hold up to 10 MiB.
	smallMessages = 64 << 10
	// maxUnsettled bounds the memory for messages that are not deleted yet.
	maxUnsettled = 10000
	retryPause   = 2 * time.Second
)

// Notice is a hint from the queue.
type Notice struct {
	model.Hint
	// Sent is when the message entered the queue.
	Sent time.Time
	// Done has the message deleted. It must be called once, and does not block.
	Done func()
}

// Consumer reads one queue.
type Consumer struct {
	url     string
	receive func(context.Context, *sqs.ReceiveMessageInput, ...func(*sqs.Options)) (*sqs.ReceiveMessageOutput, error)
	remove  func(context.Context, *sqs.DeleteMessageBatchInput, ...func(*sqs.Options)) (*sqs.DeleteMessageBatchOutput, error)
	log     *zap.Logger
	metrics *metrics.Set

	// unsettled holds a token for each message from receipt to deletion, so
	// settled, which is as large, always has room.
	unsettled chan struct{}
	settled   chan string
	complaint *rate.Limiter

	receiveFailure, deleteFailure atomic.Pointer[model.Problem]
}

// NewConsumer returns a Consumer for a queue.
func NewConsumer(cfg aws.Config, url string, log *zap.Logger, m *metrics.Set) *Consumer {
	client := sqs.NewFromConfig(cfg)
	return &Consumer{
		url: url, receive: client.ReceiveMessage, remove: client.DeleteMessageBatch, log: log, metrics: m,
		unsettled: make(chan struct{}, maxUnsettled), settled: make(chan string, maxUnsettled),
		complaint: rate.NewLimiter(1, 10),
	}
}

// Problems returns what is wrong with the queue. It is safe for concurrent use.
func (c *Consumer) Problems() []model.Problem {
	var problems []model.Problem
	for _, p := range []*model.Problem{c.receiveFailure.Load(), c.deleteFailure.Load()} {
		if p != nil {
			problems = append(problems, *p)
		}
	}
	return problems
}

// Run sends the queue's hints to notices, those of one reply together, until the context ends.
func (c *Consumer) Run(ctx context.Context, notices chan<- []Notice) {
	var extra errgroup.Group
	extra.SetLimit(maxReceivers - standingReceivers)
	var grow func()
	grow = func() {
		extra.TryGo(func() error {
			for backlog := true; backlog; {
				if backlog, _ = c.poll(ctx, time.Second, notices); backlog {
					grow()
				}
			}
			return nil
		})
	}
	var standing sync.WaitGroup
	standing.Go(func() { c.deleteSettled(ctx) })
	for range standingReceivers {
		standing.Go(func() {
			for ctx.Err() == nil {
				backlog, err := c.poll(ctx, longPoll, notices)
				note(ctx, &c.receiveFailure, err)
				if backlog {
					grow()
					grow()
				} else if err != nil {
					select {
					case <-ctx.Done():
					case <-time.After(retryPause):
					}
				}
			}
		})
	}
	standing.Wait()
	_ = extra.Wait() // the receivers return no errors
}

func note(ctx context.Context, failure *atomic.Pointer[model.Problem], err error) {
	if err == nil || ctx.Err() != nil {
		failure.Store(nil)
	} else {
		failure.Store(new(awsapi.Problem(err)))
	}
}

// poll receives once, and reports whether more receivers would help.
func (c *Consumer) poll(ctx context.Context, wait time.Duration, notices chan<- []Notice) (backlog bool, err error) {
	callCtx, cancel := context.WithTimeout(ctx, wait+awsapi.Deadline)
	defer cancel()
	out, err := c.receive(callCtx, &sqs.ReceiveMessageInput{
		QueueUrl: &c.url, MaxNumberOfMessages: perCall, WaitTimeSeconds: int32(wait / time.Second),
		MessageSystemAttributeNames: []types.MessageSystemAttributeName{types.MessageSystemAttributeNameSentTimestamp},
	})
	if err != nil {
		return false, err
	}
	bytes := 0
	var heard []Notice
	for i := range out.Messages {
		bytes += len(aws.ToString(out.Messages[i].Body))
		if notice, ok := c.read(ctx, &out.Messages[i]); ok {
			heard = append(heard, notice)
		}
	}
	if len(heard) > 0 {
		select {
		case notices <- heard:
		case <-ctx.Done():
		}
	}
	return len(out.Messages) == perCall && bytes <= smallMessages, nil
}

// read returns the notice that a message holds, if any.
func (c *Consumer) read(ctx context.Context, m *types.Message) (Notice, bool) {
	body, receipt := aws.ToString(m.Body), aws.ToString(m.ReceiptHandle)
	hint, err := Parse(body)
	if err != nil {
		c.metrics.Message(metrics.Unreadable)
		if c.complaint.Allow() {
			c.log.Warn("unreadable message left for the dead-letter queue", zap.String("id", model.Printable(aws.ToString(m.MessageId))),
				zap.Error(err), zap.String("body", model.Printable(model.Shorten(body, 200))))
		}
		return Notice{}, false
	}
	select {
	case c.unsettled <- struct{}{}:
	case <-ctx.Done():
		return Notice{}, false
	}
	notice := Notice{Hint: hint, Sent: time.Now(), Done: func() { c.settled <- receipt }}
	if hint.Group == "" && hint.Instance == "" {
		c.metrics.Message(metrics.Ignored)
		notice.Done()
		return Notice{}, false
	}
	if ms, err := strconv.ParseInt(m.Attributes[string(types.MessageSystemAttributeNameSentTimestamp)], 10, 64); err == nil && ms < notice.Sent.UnixMilli() {
		notice.Sent = time.UnixMilli(ms)
	}
	return notice, true
}

// deleteSettled deletes messages in batches. A failure needs no retry: the
// message comes again, and a repeated hint changes nothing.
func (c *Consumer) deleteSettled(ctx context.Context) {
	var calls errgroup.Group
	calls.SetLimit(maxReceivers)
	defer func() { _ = calls.Wait() }() // the calls return no errors
	for {
		var entries []types.DeleteMessageBatchRequestEntry
		for len(entries) == 0 || len(entries) < perCall && len(c.settled) > 0 {
			select {
			case receipt := <-c.settled:
				<-c.unsettled
				entries = append(entries, types.DeleteMessageBatchRequestEntry{Id: aws.String(strconv.Itoa(len(entries))), ReceiptHandle: &receipt})
			case <-ctx.Done():
				return
			}
		}
		calls.Go(func() error {
			out, err := c.remove(ctx, &sqs.DeleteMessageBatchInput{QueueUrl: &c.url, Entries: entries})
			if err == nil && len(out.Failed) > 0 {
				c.log.Debug("messages not deleted", zap.Int("count", len(out.Failed)), zap.Stringp("code", out.Failed[0].Code))
			}
			// A passing failure would stay on show until the next message came.
			if err == nil || awsapi.Denied(err) {
				note(ctx, &c.deleteFailure, err)
			}
			return nil
		})
	}
}

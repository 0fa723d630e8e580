package function

import (
	"context"
	"strconv"
	"time"

	"go.uber.org/zap"

	"dnsd/internal/awsapi"
	"dnsd/internal/core"
	"dnsd/internal/events"
	"dnsd/internal/model"
)

const (
	// longestBatch is how long a batch may keep the queue's other messages waiting.
	// It is more than a call that hangs takes to fail.
	longestBatch = awsapi.Deadline + 2*time.Second
	// A message comes back after a quarter of its age. The longest pause is a
	// third of the shortest timeout that a hook can have.
	shortestPause, longestPause = time.Second, 10 * time.Second
	// longestRetry is how long a message is kept for work that failed. The passes go on with that.
	longestRetry = 5 * time.Minute
)

// record is one message from SQS or SNS.
type record struct {
	EventSource string

	MessageID, ReceiptHandle, Body string
	Attributes                     struct{ SentTimestamp string }

	SNS struct{ Message string }
}

func (r *record) sent() time.Time {
	ms, err := strconv.ParseInt(r.Attributes.SentTimestamp, 10, 64)
	if err != nil || time.UnixMilli(ms).After(time.Now()) {
		return time.Now()
	}
	// SQS drops the rest of the millisecond.
	return time.UnixMilli(ms + 1)
}

// batchAnswer names the messages that stay in the queue.
type batchAnswer struct {
	Kept []keptMessage `json:"batchItemFailures"`
}

type keptMessage struct {
	ID string `json:"itemIdentifier"`
}

// serveBatch serves messages from SQS. Lambda takes few batches at a time, so
// instead of staying for a group's hooks it has one of that group's messages come back.
func (f *Function) serveBatch(ctx context.Context, records []record) batchAnswer {
	answer := batchAnswer{Kept: []keptMessage{}}
	invocation := within(ctx, 2*time.Second)
	if f.queue != nil {
		invocation.StayUntil, invocation.LeaveBy = time.Time{}, sooner(invocation.LeaveBy, longestBatch)
	}
	heard := make([]*core.Event, len(records))
	for i, r := range records {
		var err error
		if heard[i], err = add(&invocation, r.Body, r.sent()); err != nil {
			f.log.Warn("unreadable message left for the dead-letter queue", zap.String("id", model.Printable(r.MessageID)),
				zap.Error(err), zap.String("body", model.Printable(model.Shorten(r.Body, 200))))
			answer.Kept = append(answer.Kept, keptMessage{r.MessageID})
		}
	}
	if !invocation.Pass && len(invocation.Events) == 0 {
		return answer
	}
	done, err := f.engine.Invoke(ctx, invocation)
	if err != nil {
		f.log.Warn("batch not served", zap.Error(err))
	}
	var later []events.Postponed
	held := map[string]bool{}
	for i, event := range heard {
		if event == nil {
			continue
		}
		age := time.Since(event.Sent)
		keep := (err != nil || done.CutShort()) && age < longestRetry || done.Lags(*event)
		if group := done.HeldIn(event.Hint); group != "" && !held[group] {
			keep, held[group] = true, true
		}
		if keep {
			answer.Kept = append(answer.Kept, keptMessage{records[i].MessageID})
			later = append(later, events.Postponed{Receipt: records[i].ReceiptHandle, Pause: min(max(age/4, shortestPause), longestPause)})
		}
	}
	if f.queue != nil {
		f.postpone(ctx, later)
	}
	return answer
}

func (f *Function) postpone(ctx context.Context, messages []events.Postponed) {
	deadline, _ := ctx.Deadline()
	ctx, cancel := context.WithTimeout(ctx, min(awsapi.Deadline, time.Until(deadline)/2))
	defer cancel()
	if err := f.queue.Postpone(ctx, messages); err != nil {
		f.log.Warn("messages come back only after the queue's visibility timeout", zap.String("detail", awsapi.Explain(err)))
	}
}

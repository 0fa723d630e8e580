package awssim_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"dnsd/internal/awssim"
)

func (w *world) receive(waitSeconds int32) []sqstypes.Message {
	out, err := w.sqs.ReceiveMessage(w.t.Context(), &sqs.ReceiveMessageInput{
		QueueUrl: &w.queue, MaxNumberOfMessages: 10, WaitTimeSeconds: waitSeconds,
		MessageSystemAttributeNames: []sqstypes.MessageSystemAttributeName{"SentTimestamp"},
	})
	succeeds(w.t, err)
	return out.Messages
}

func (w *world) deleteMessages(handles ...string) (*sqs.DeleteMessageBatchOutput, error) {
	in := &sqs.DeleteMessageBatchInput{QueueUrl: &w.queue}
	for i, handle := range handles {
		in.Entries = append(in.Entries, sqstypes.DeleteMessageBatchRequestEntry{Id: aws.String(fmt.Sprint(i)), ReceiptHandle: &handle})
	}
	return w.sqs.DeleteMessageBatch(w.t.Context(), in)
}

func TestLongPollAndVisibility(t *testing.T) {
	simulate(t, awssim.Config{}, func(t *testing.T, w *world) {
		start := time.Now()
		time.AfterFunc(3*time.Second, func() { w.Send(w.queue, "<hello>\xff") })
		first := w.receive(20)[0]
		equal(t, time.Since(start), 3*time.Second)
		equal(t, first.Attributes, map[string]string{"SentTimestamp": fmt.Sprint(time.Now().UnixMilli())})
		equal(t, len(w.receive(20)), 0)
		second := w.receive(20)[0]
		equal(t, time.Since(start), 33*time.Second)

		out, err := w.deleteMessages(*first.ReceiptHandle, "junk")
		succeeds(t, err)
		equal(t, []string{*out.Successful[0].Id, *out.Failed[0].Code}, []string{"0", "ReceiptHandleIsInvalid"})
		equal(t, w.QueueDepth(w.queue), 1)
		_, err = w.deleteMessages(*second.ReceiptHandle)
		succeeds(t, err)
		equal(t, w.QueueDepth(w.queue), 0)
		_, err = w.deleteMessages(manyAddresses(11)...)
		fails(t, err, "TooManyEntriesInBatchRequest")
	})
}

func TestRedriveAndAttributes(t *testing.T) {
	simulate(t, awssim.Config{}, func(t *testing.T, w *world) {
		dead := w.AddQueue("dead")
		w.SetRedrive(w.queue, dead, 2)
		w.SetQueueAttribute(w.queue, "VisibilityTimeout", "1")
		w.Send(w.queue, "poison")
		equal(t, []int{len(w.receive(5)), len(w.receive(5)), len(w.receive(5))}, []int{1, 1, 0})
		equal(t, []int{w.QueueDepth(w.queue), w.DeadLetters(w.queue)}, []int{0, 1})

		in := &sqs.GetQueueAttributesInput{QueueUrl: &dead, AttributeNames: []sqstypes.QueueAttributeName{"QueueArn", "Policy", "ApproximateNumberOfMessages"}}
		out, err := w.sqs.GetQueueAttributes(t.Context(), in)
		succeeds(t, err)
		equal(t, out.Attributes, map[string]string{"QueueArn": "arn:aws:sqs:eu-west-1:111122223333:dead", "ApproximateNumberOfMessages": "1"})

		in.QueueUrl = aws.String(dead + "-not")
		_, err = w.sqs.GetQueueAttributes(t.Context(), in)
		fails(t, err, "AWS.SimpleQueueService.NonExistentQueue")
		if _, ok := errors.AsType[*sqstypes.QueueDoesNotExist](err); !ok {
			t.Fatalf("%v is not a QueueDoesNotExist", err)
		}
	})
}

// gist reduces a message of any shape to its telling fields.
func gist(t testing.TB, body string) string {
	type fields struct {
		EC2InstanceID, Event, LifecycleHookName, Origin, Destination, StatusCode, State string
		ID                                                                              string `json:"instance-id"`
	}
	var m struct {
		fields
		Message    string
		DetailType string `json:"detail-type"`
		Detail     *fields
	}
	succeeds(t, json.Unmarshal([]byte(body), &m))
	if m.Message != "" {
		return "SNS " + gist(t, m.Message)
	}
	f := &m.fields
	if m.Detail != nil {
		f = m.Detail
	}
	return strings.Join(strings.Fields(fmt.Sprint(m.DetailType, " ", strings.Trim(fmt.Sprint(*f), "{}"))), " ")
}

func (w *world) gists(id string) (gists []string) {
	for _, m := range w.receive(0) {
		gists = append(gists, strings.ReplaceAll(gist(w.t, *m.Body), id, "ID"))
	}
	return gists
}

func TestEvents(t *testing.T) {
	w := newWorld(t, awssim.Config{})
	id := w.launch() // before the rule, so its events are lost
	w.AttachRule(w.queue)
	w.AddHook("web", awssim.Hook{Name: "down", Transition: awssim.Terminating, Queue: w.queue})
	w.Notify("web", w.queue)
	w.Terminate(id)
	w.CompleteAction(id, "down", awssim.Continue)
	equal(t, w.gists(id), []string{
		"autoscaling:TEST_NOTIFICATION",
		"SNS autoscaling:TEST_NOTIFICATION",
		"EC2 Instance-terminate Lifecycle Action ID down AutoScalingGroup EC2",
		"ID down AutoScalingGroup EC2",
		"EC2 Instance State-change Notification shutting-down ID",
		"EC2 Instance Terminate Successful ID AutoScalingGroup EC2 InProgress",
		"SNS ID autoscaling:EC2_INSTANCE_TERMINATE AutoScalingGroup EC2 InProgress",
		"EC2 Instance State-change Notification terminated ID",
	})
}

func TestAWSManagedKeyKeepsEventsOut(t *testing.T) {
	w := newWorld(t, awssim.Config{})
	w.AttachRule(w.queue)
	w.SetQueueAttribute(w.queue, "KmsMasterKeyId", "alias/aws/sqs")
	w.launch()
	equal(t, w.QueueDepth(w.queue), 0)
}

func TestEventPolicyDropsRepeatsAndReorders(t *testing.T) {
	simulate(t, awssim.Config{}, func(t *testing.T, w *world) {
		w.AttachRule(w.queue)
		w.SetEventPolicy(func(e awssim.Event) []time.Duration {
			if _, known := w.Instance(e.InstanceID); !known || e.Group != "web" {
				t.Errorf("event about a stranger: %+v", e)
			}
			return map[string][]time.Duration{
				"EC2 Instance Launch Successful":    {time.Second},
				"EC2 Instance Terminate Successful": {0, 0},
			}[e.Type]
		})
		id := w.launch()
		w.Terminate(id)
		const terminated = "EC2 Instance Terminate Successful ID AutoScalingGroup EC2 InProgress"
		equal(t, w.gists(id), []string{terminated, terminated})
		time.Sleep(time.Second)
		equal(t, w.gists(id), []string{"EC2 Instance Launch Successful ID EC2 AutoScalingGroup InProgress"})
	})
}

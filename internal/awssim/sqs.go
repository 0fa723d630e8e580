package awssim

import (
	"context"
	"crypto/md5"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// sqsInput is the union of the simulated operations' parameters.
type sqsInput struct {
	QueueURL                    string
	MaxNumberOfMessages         *int
	WaitTimeSeconds             *int
	VisibilityTimeout           *int
	AttributeNames              []string
	MessageSystemAttributeNames []string
	Entries                     []struct {
		ID, ReceiptHandle string
		VisibilityTimeout int
	}
}

func (r *request) decodeSQS(h *http.Request, body []byte) {
	r.operation = strings.TrimPrefix(h.Header.Get("X-Amz-Target"), "AmazonSQS.")
	if err := json.Unmarshal(body, &r.sqs); err != nil {
		r.malformed = failure(400, "SerializationException", "%v", err)
	}
}

func (s *Sim) serveSQS(ctx context.Context, req *request) ([]byte, error) {
	s.mu.Lock()
	q := s.queues[path.Base(req.sqs.QueueURL)]
	s.mu.Unlock()
	if q == nil {
		return nil, failure(400, "QueueDoesNotExist", "The specified queue does not exist.")
	}
	switch req.operation {
	case "ReceiveMessage":
		return s.receiveMessage(ctx, q, req)
	case "DeleteMessageBatch":
		return s.eachEntry(&req.sqs, func(serial, receives int, _ time.Duration) { q.acknowledge(serial, receives) })
	case "ChangeMessageVisibilityBatch":
		return s.eachEntry(&req.sqs, func(serial, receives int, pause time.Duration) { q.postpone(serial, receives, s.now.Add(pause)) })
	case "GetQueueAttributes":
		return s.getQueueAttributes(q, &req.sqs), nil
	}
	return nil, unknownAction(req)
}

// seconds returns a parameter or, without it, the queue's attribute.
func (q *queue) seconds(given *int, attribute string) time.Duration {
	if given != nil {
		return time.Duration(*given) * time.Second
	}
	n, _ := strconv.Atoi(q.attributes[attribute]) // a removed attribute is 0
	return time.Duration(n) * time.Second
}

func (s *Sim) receiveMessage(ctx context.Context, q *queue, req *request) ([]byte, error) {
	in := &req.sqs
	s.mu.Lock()
	wait, hidden := q.seconds(in.WaitTimeSeconds, "ReceiveMessageWaitTimeSeconds"), q.seconds(in.VisibilityTimeout, "VisibilityTimeout")
	s.mu.Unlock()
	most := 1
	if in.MaxNumberOfMessages != nil {
		most = *in.MaxNumberOfMessages
	}
	if most < 1 || most > 10 || wait < 0 || wait > 20*time.Second || hidden < 0 || hidden > 12*time.Hour {
		return nil, failure(400, "InvalidParameterValue", "MaxNumberOfMessages must be 1 to 10, WaitTimeSeconds 0 to 20 and VisibilityTimeout 0 to 43200.")
	}
	deadline := time.Now().Add(wait)
	for {
		s.lock()
		received, left := s.take(q, most, hidden), deadline.Sub(s.now)
		if len(received) > 0 || left <= 0 {
			s.unlock()
			return encodeMessages(received, slices.Concat(in.AttributeNames, in.MessageSystemAttributeNames)), nil
		}
		if len(q.messages) > 0 {
			left = min(left, q.messages[0].visibleAt.Sub(s.now))
		}
		arrival := q.nextArrival()
		s.unlock()
		if err := s.sleep(ctx, left, arrival); err != nil {
			return nil, err
		}
		s.stagger(req)
	}
}

// A receipt handle is the message's serial and the number of the receive.
const receiptFormat = "receipt-%d-%d"

func encodeMessages(messages []message, wanted []string) []byte {
	type wireMessage struct {
		MessageID                      string `json:"MessageId"`
		ReceiptHandle, Body, MD5OfBody string
		Attributes                     map[string]string `json:",omitempty"`
	}
	var out struct {
		Messages []wireMessage `json:",omitempty"`
	}
	for _, m := range messages {
		sum := md5.Sum([]byte(m.body))
		out.Messages = append(out.Messages, wireMessage{
			MessageID:     fmt.Sprintf("00000000-0000-4000-8000-%012x", m.serial),
			ReceiptHandle: fmt.Sprintf(receiptFormat, m.serial, m.receives),
			Body:          m.body,
			MD5OfBody:     hex.EncodeToString(sum[:]),
			Attributes: only(wanted, map[string]string{
				"SentTimestamp":           strconv.FormatInt(m.sent.UnixMilli(), 10),
				"ApproximateReceiveCount": strconv.Itoa(m.receives),
			}),
		})
	}
	return toJSON(out)
}

// only strips the attributes that are unset or were not asked for.
func only(wanted []string, attributes map[string]string) map[string]string {
	maps.DeleteFunc(attributes, func(name, value string) bool {
		return value == "" || (!slices.Contains(wanted, name) && !slices.Contains(wanted, "All"))
	})
	return attributes
}

// eachEntry carries out a batch of calls about received messages.
func (s *Sim) eachEntry(in *sqsInput, do func(serial, receives int, pause time.Duration)) ([]byte, error) {
	ids := map[string]bool{}
	for _, entry := range in.Entries {
		if entry.ID == "" || len(entry.ID) > 80 {
			return nil, failure(400, "InvalidBatchEntryId", "A batch entry id has 1 to 80 characters.")
		}
		ids[entry.ID] = true
	}
	switch n := len(in.Entries); {
	case n == 0:
		return nil, failure(400, "EmptyBatchRequest", "There should be at least one entry in the request.")
	case n > 10:
		return nil, failure(400, "TooManyEntriesInBatchRequest", "Maximum number of entries per request are 10. You have sent %d.", n)
	case len(ids) < n:
		return nil, failure(400, "BatchEntryIdsNotDistinct", "Two or more batch entries have the same id.")
	}

	type result struct {
		ID          string `json:"Id"`
		Code        string `json:",omitempty"`
		Message     string `json:",omitempty"`
		SenderFault bool   `json:",omitempty"`
	}
	var out struct {
		Successful, Failed []result `json:",omitempty"`
	}
	s.lock()
	defer s.unlock()
	for _, entry := range in.Entries {
		var serial, receive int
		if _, err := fmt.Sscanf(entry.ReceiptHandle, receiptFormat, &serial, &receive); err != nil {
			out.Failed = append(out.Failed, result{entry.ID, "ReceiptHandleIsInvalid", "The receipt handle is not valid.", true})
			continue
		}
		// An outdated handle succeeds and changes nothing.
		do(serial, receive, time.Duration(entry.VisibilityTimeout)*time.Second)
		out.Successful = append(out.Successful, result{ID: entry.ID})
	}
	return toJSON(out), nil
}

func (s *Sim) getQueueAttributes(q *queue, in *sqsInput) []byte {
	s.lock()
	defer s.unlock()
	visible, inFlight := 0, 0
	for _, m := range q.messages {
		if !m.visibleAt.After(s.now) {
			visible++
		} else if m.receives > 0 {
			inFlight++
		}
	}
	attributes := maps.Clone(q.attributes)
	attributes["ApproximateNumberOfMessages"] = strconv.Itoa(visible)
	attributes["ApproximateNumberOfMessagesNotVisible"] = strconv.Itoa(inFlight)
	if attributes["KmsMasterKeyId"] != "" {
		attributes["SqsManagedSseEnabled"] = "false"
	}
	return toJSON(struct{ Attributes map[string]string }{only(in.AttributeNames, attributes)})
}

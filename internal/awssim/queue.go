package awssim

import (
	"container/heap"
	"encoding/json"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"
)

type queue struct {
	name        string
	attributes  map[string]string
	messages    messageHeap
	bySerial    map[int]*message
	arrival     chan struct{} // closed by the next message; nil if nobody waits
	maxReceives int           // 0 without a redrive policy
	deadLetterQ string
	deadLetters int
}

type message struct {
	serial    int
	body      string
	sent      time.Time
	visibleAt time.Time
	receives  int
	index     int // in the heap
}

// messageHeap has on top the message that is, or will be, visible first.
type messageHeap []*message

func (h messageHeap) Len() int { return len(h) }

func (h messageHeap) Less(i, j int) bool {
	if order := h[i].visibleAt.Compare(h[j].visibleAt); order != 0 {
		return order < 0
	}
	return h[i].serial < h[j].serial
}

func (h messageHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *messageHeap) Push(v any) {
	m := v.(*message)
	m.index = len(*h)
	*h = append(*h, m)
}

func (h *messageHeap) Pop() any {
	last := len(*h) - 1
	m := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	return m
}

func (q *queue) add(m *message) {
	heap.Push(&q.messages, m)
	q.bySerial[m.serial] = m
	if q.arrival != nil {
		close(q.arrival)
		q.arrival = nil
	}
}

// nextArrival returns a channel that is closed when a message is next added or moved.
func (q *queue) nextArrival() <-chan struct{} {
	if q.arrival == nil {
		q.arrival = make(chan struct{})
	}
	return q.arrival
}

func (q *queue) remove(m *message) {
	heap.Remove(&q.messages, m.index)
	delete(q.bySerial, m.serial)
}

// acknowledge deletes a message, unless it has been received again since.
func (q *queue) acknowledge(serial, receives int) {
	if m := q.bySerial[serial]; m != nil && m.receives == receives {
		q.remove(m)
	}
}

// postpone sets when a message is visible again, unless it has been received again since.
func (q *queue) postpone(serial, receives int, until time.Time) {
	if m := q.bySerial[serial]; m != nil && m.receives == receives {
		q.remove(m)
		m.visibleAt = until
		q.add(m)
	}
}

func (s *Sim) enqueue(q *queue, body string, delay time.Duration) {
	at := s.now.Add(delay)
	s.messagesSent++
	q.add(&message{serial: s.messagesSent, body: body, sent: at, visibleAt: at})
}

// take receives up to n visible messages and hides them for a while.
func (s *Sim) take(q *queue, n int, hidden time.Duration) []message {
	var taken []*message
	for len(taken) < n && len(q.messages) > 0 && !q.messages[0].visibleAt.After(s.now) {
		m := q.messages[0]
		q.remove(m)
		if q.maxReceives == 0 || m.receives < q.maxReceives {
			taken = append(taken, m)
			continue
		}
		q.deadLetters++
		if target := s.queues[q.deadLetterQ]; target != nil && target != q {
			target.add(m)
		}
	}
	received := make([]message, len(taken))
	for i, m := range taken {
		m.receives++
		m.visibleAt = s.now.Add(hidden)
		q.add(m)
		received[i] = *m
	}
	return received
}

func (s *Sim) queue(url string) *queue { return mustFind(s.queues, "queue", path.Base(url)) }

// AddQueue creates a standard queue with SQS's defaults. The host in its URL is
// never contacted.
func (s *Sim) AddQueue(name string) (url string) {
	s.lock()
	defer s.unlock()
	s.queues[name] = &queue{name: name, bySerial: map[int]*message{}, attributes: map[string]string{
		"QueueArn":                      s.arn(serviceSQS, name),
		"VisibilityTimeout":             "30",
		"MessageRetentionPeriod":        "345600",
		"ReceiveMessageWaitTimeSeconds": "0",
		"SqsManagedSseEnabled":          "true",
	}}
	return "https://sqs." + s.cfg.Region + ".amazonaws.com/" + s.cfg.Account + "/" + name
}

// SetQueueAttribute sets an attribute, or removes it if the value is empty.
// VisibilityTimeout, ReceiveMessageWaitTimeSeconds and RedrivePolicy take
// effect, and a KmsMasterKeyId of alias/aws/sqs keeps EventBridge out. The rest,
// Policy included, are only reported.
func (s *Sim) SetQueueAttribute(queueURL, name, value string) {
	s.lock()
	defer s.unlock()
	q := s.queue(queueURL)
	q.attributes[name] = value
	if name != "RedrivePolicy" {
		return
	}
	var policy struct {
		DeadLetterTargetArn string
		MaxReceiveCount     json.Number // a number or a string
	}
	if q.maxReceives = 0; json.Unmarshal([]byte(value), &policy) != nil {
		return
	}
	q.deadLetterQ = policy.DeadLetterTargetArn[strings.LastIndex(policy.DeadLetterTargetArn, ":")+1:]
	q.maxReceives = 10
	if n, err := strconv.Atoi(policy.MaxReceiveCount.String()); err == nil {
		q.maxReceives = n
	}
}

// SetRedrive moves a message that has been received maxReceives times to
// another queue, in place of its next delivery.
func (s *Sim) SetRedrive(queueURL, deadLetterURL string, maxReceives int) {
	s.SetQueueAttribute(queueURL, "RedrivePolicy",
		fmt.Sprintf(`{"deadLetterTargetArn":%q,"maxReceiveCount":%d}`, s.arn(serviceSQS, path.Base(deadLetterURL)), maxReceives))
}

// Send puts a message on a queue. SQS carries only text, so bytes that are not
// UTF-8 become U+FFFD.
func (s *Sim) Send(queueURL, body string) {
	s.lock()
	defer s.unlock()
	s.enqueue(s.queue(queueURL), strings.ToValidUTF8(body, "\uFFFD"), 0)
}

// QueueDepth counts a queue's messages: visible, in flight and delayed.
func (s *Sim) QueueDepth(queueURL string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.queue(queueURL).messages)
}

// DeadLetters counts the messages that a queue's redrive policy has moved away.
func (s *Sim) DeadLetters(queueURL string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.queue(queueURL).deadLetters
}

package awssim

import (
	"context"
	"fmt"
	"time"
)

// Message is one delivery of a queue's message.
type Message struct {
	Body     string
	Sent     time.Time
	Receives int // this one included
	serial   int
}

// Receipt returns the delivery's receipt handle.
func (m Message) Receipt() string { return fmt.Sprintf(receiptFormat, m.serial, m.Receives) }

// Await is Receive for a caller who waits until there is a message or the context ends.
func (s *Sim) Await(ctx context.Context, queueURL string, most int) []Message {
	for ctx.Err() == nil {
		s.lock()
		q := s.queue(queueURL)
		pause, arrival := Forever, q.nextArrival()
		if len(q.messages) > 0 {
			pause = q.messages[0].visibleAt.Sub(s.now)
		}
		s.unlock()
		if s.sleep(ctx, pause, arrival) != nil {
			return nil
		}
		s.stagger(&request{text: queueURL})
		if received := s.Receive(queueURL, most); len(received) > 0 {
			return received
		}
	}
	return nil
}

// Receive takes up to so many visible messages and hides them for the queue's
// visibility timeout. They come in the order in which they became visible, and
// then in the order sent. It never waits, and is neither counted nor intercepted.
func (s *Sim) Receive(queueURL string, most int) []Message {
	s.lock()
	defer s.unlock()
	q := s.queue(queueURL)
	var received []Message
	for _, m := range s.take(q, most, q.seconds(nil, "VisibilityTimeout")) {
		received = append(received, Message{Body: m.body, Sent: m.sent, Receives: m.receives, serial: m.serial})
	}
	return received
}

// Acknowledge deletes received messages, except those that have been received again since.
func (s *Sim) Acknowledge(queueURL string, messages ...Message) {
	s.lock()
	defer s.unlock()
	for _, m := range messages {
		s.queue(queueURL).acknowledge(m.serial, m.Receives)
	}
}

// NextMessage returns when a queue's first message is visible, which is not after
// now if one already is. It covers delayed messages and those that will reappear,
// and can only get earlier through a call, an operation or a timer.
func (s *Sim) NextMessage(queueURL string) (visible time.Time, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := s.queue(queueURL)
	if len(q.messages) == 0 {
		return time.Time{}, false
	}
	return q.messages[0].visibleAt, true
}

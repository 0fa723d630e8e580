// Package lambdasim is the simulated Lambda behind the tests and benchmarks of
// the function. It runs a function in memory, or the real binary under the runtime API.
package lambdasim

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"dnsd/internal/awssim"
)

// Scheduled is the event of a schedule.
const Scheduled = `{"version":"0","source":"aws.events","detail-type":"Scheduled Event","detail":{}}`

// ErrTimeout is the result of an invocation that has not answered before its deadline.
var ErrTimeout = errors.New("the function timed out")

// Sandbox is one process of a function. It serves one invocation at a time.
type Sandbox struct {
	Invoke func(ctx context.Context, payload []byte) ([]byte, error)
	Stop   func() // may be nil
}

// Function hands each invocation to the sandbox that was idle last, or to a new one.
type Function struct {
	running sync.WaitGroup

	mu      sync.Mutex
	start   func() Sandbox
	timeout time.Duration
	idle    []Sandbox
	version int
	busy    int
	stats   Stats
}

// Stats counts what a function has done.
type Stats struct {
	Invocations, ColdStarts, MostAtOnce int
	Duration                            time.Duration
	Errors                              []error
}

// Deploy sets a function's code and timeout. All later invocations start cold.
func (f *Function) Deploy(timeout time.Duration, start func() Sandbox) {
	f.mu.Lock()
	f.timeout, f.start = timeout, start
	f.mu.Unlock()
	f.Recycle()
}

// Recycle stops every sandbox, the busy ones when they have answered.
func (f *Function) Recycle() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.version++
	for _, s := range f.idle {
		s.stop()
	}
	f.idle = nil
}

func (s Sandbox) stop() {
	if s.Stop != nil {
		s.Stop()
	}
}

// Close waits for the triggers, whose context must have ended, and stops the sandboxes.
func (f *Function) Close() {
	f.running.Wait()
	f.Recycle()
}

// Stats returns the counts so far.
func (f *Function) Stats() Stats {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.stats
}

// Invoke runs one invocation, and returns its answer.
func (f *Function) Invoke(ctx context.Context, payload string) ([]byte, error) {
	f.mu.Lock()
	start, timeout, version, began := f.start, f.timeout, f.version, time.Now()
	var s Sandbox
	if last := len(f.idle) - 1; last >= 0 {
		s, f.idle = f.idle[last], f.idle[:last]
	} else {
		f.stats.ColdStarts++
	}
	f.busy++
	f.stats.Invocations++
	f.stats.MostAtOnce = max(f.stats.MostAtOnce, f.busy)
	f.mu.Unlock()
	if s.Invoke == nil {
		s = start()
	}
	callCtx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	answer, err := s.Invoke(callCtx, []byte(payload))
	if time.Since(began) >= timeout {
		answer, err = nil, ErrTimeout
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	f.busy--
	f.stats.Duration += time.Since(began)
	if err != nil && ctx.Err() == nil {
		f.stats.Errors = append(f.stats.Errors, err)
	}
	if version == f.version && callCtx.Err() == nil {
		f.idle = append(f.idle, s)
	} else {
		s.stop()
	}
	return answer, err
}

// Send runs an invocation beside the caller. It is not tried again if it fails.
func (f *Function) Send(ctx context.Context, payload string) {
	f.running.Go(func() { _, _ = f.Invoke(ctx, payload) }) // Stats has the error
}

// Schedule sends a scheduled event after every pause, until the context ends.
func (f *Function) Schedule(ctx context.Context, pause time.Duration) {
	f.running.Go(func() {
		for ticks := time.Tick(pause); ; {
			select {
			case <-ticks:
				f.Send(ctx, Scheduled)
			case <-ctx.Done():
				return
			}
		}
	})
}

// Forward sends each message of a queue as an event of its own, as EventBridge
// would without the queue, until the context ends.
func (f *Function) Forward(ctx context.Context, sim *awssim.Sim, queue string) {
	f.running.Go(func() {
		for ctx.Err() == nil {
			for _, m := range sim.Await(ctx, queue, 1) {
				sim.Acknowledge(queue, m)
				f.Send(ctx, m.Body)
			}
		}
	})
}

// Map is an event source mapping that honours batchItemFailures, until the context ends.
func (f *Function) Map(ctx context.Context, sim *awssim.Sim, queue string, batchSize, concurrency int) {
	for range concurrency {
		f.running.Go(func() {
			for ctx.Err() == nil {
				if messages := sim.Await(ctx, queue, batchSize); len(messages) > 0 {
					sim.Acknowledge(queue, f.serve(ctx, messages)...)
				}
			}
		})
	}
}

// serve returns the messages that are done with.
func (f *Function) serve(ctx context.Context, messages []awssim.Message) []awssim.Message {
	type attributes struct{ SentTimestamp string }
	type record struct {
		ID         string     `json:"messageId"`
		Receipt    string     `json:"receiptHandle"`
		Body       string     `json:"body"`
		Source     string     `json:"eventSource"`
		Attributes attributes `json:"attributes"`
	}
	var batch struct{ Records []record }
	for _, m := range messages {
		batch.Records = append(batch.Records, record{"id-" + m.Receipt(), m.Receipt(), m.Body, "aws:sqs", attributes{strconv.FormatInt(m.Sent.UnixMilli(), 10)}})
	}
	payload, _ := json.Marshal(batch) // it holds only text
	text, err := f.Invoke(ctx, string(payload))
	var answer struct {
		Failures []struct {
			ID string `json:"itemIdentifier"`
		} `json:"batchItemFailures"`
	}
	if err != nil || json.Unmarshal(text, &answer) != nil {
		return nil
	}
	for _, failure := range answer.Failures {
		messages = slices.DeleteFunc(messages, func(m awssim.Message) bool { return failure.ID == "id-"+m.Receipt() })
	}
	return messages
}

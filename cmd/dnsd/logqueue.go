package main

import (
	"bytes"
	"context"
	"io"
	"sync"
	"time"
)

// lastWait is how long a process that has to end waits for its log's reader.
const lastWait = 2 * time.Second

// stream is standard output or standard error. Fd tells whether it is a terminal.
type stream interface {
	io.Writer
	Fd() uintptr
}

// logQueue stands in front of standard error, so that no write waits for the
// reader. While the reader keeps up, it holds no memory and no goroutine.
type logQueue struct {
	stream

	mu      sync.Mutex
	lines   [][]byte
	size    int           // bytes that are not yet written
	emptied chan struct{} // closed when all is written; nil while nothing waits

	limit             int // on size; 0 for none
	report            func(dropped int)
	dropped, reported int
}

// dropAbove sets a limit, in bytes, on what can wait. Once lines flow again
// after a loss, report is called, and may write to the stream itself.
func (q *logQueue) dropAbove(limit int, report func(dropped int)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.limit = limit
	q.report = report
}

// droppedLines returns how many lines found no room or could not be written.
func (q *logQueue) droppedLines() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.dropped
}

func (q *logQueue) Write(line []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.limit > 0 && q.size+len(line) > q.limit {
		q.dropped++
		return len(line), nil
	}
	q.lines = append(q.lines, bytes.Clone(line))
	q.size += len(line)
	if q.emptied == nil {
		q.emptied = make(chan struct{})
		go q.deliver()
	}
	return len(line), nil
}

// deliver writes until nothing waits. Each line has a write of its own, so that
// another process on the same pipe cannot come between its parts.
func (q *logQueue) deliver() {
	for lines := q.take(); lines != nil; lines = q.take() {
		var err error
		for i, line := range lines {
			_, err = q.stream.Write(line)
			lines[i] = nil
			q.settle(len(line), err)
		}
		if err == nil {
			q.reportLoss()
		}
	}
}

// take returns the lines that wait. If there are none, the delivery is over.
func (q *logQueue) take() [][]byte {
	q.mu.Lock()
	defer q.mu.Unlock()
	lines := q.lines
	q.lines = nil
	if lines == nil {
		close(q.emptied)
		q.emptied = nil
	}
	return lines
}

func (q *logQueue) settle(size int, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.size -= size
	if err != nil {
		q.dropped++
	}
}

func (q *logQueue) reportLoss() {
	q.mu.Lock()
	report, lost := q.report, q.dropped-q.reported
	q.reported = q.dropped
	q.mu.Unlock()
	if report != nil && lost > 0 {
		report(lost)
	}
}

// flush waits until all is written or the context ends.
func (q *logQueue) flush(ctx context.Context) {
	q.mu.Lock()
	emptied := q.emptied
	q.mu.Unlock()
	if emptied == nil {
		return
	}
	select {
	case <-emptied:
	case <-ctx.Done():
	}
}

// finish waits for the reader before the process ends. A queue that may drop
// lines waits only lastWait, and so does any queue once the context has ended.
func (q *logQueue) finish(ctx context.Context) {
	q.mu.Lock()
	lossless := q.limit == 0
	q.mu.Unlock()
	if lossless {
		q.flush(ctx)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWait)
	defer cancel()
	q.flush(ctx)
}

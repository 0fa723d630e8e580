package main

import (
	"context"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
)

// gatedStream ends each write with the next error from its gate, and lets all
// writes through once the gate is closed.
type gatedStream struct {
	output
	gate chan error
}

func (*gatedStream) Fd() uintptr { return ^uintptr(0) }

func (s *gatedStream) Write(line []byte) (int, error) {
	if err := <-s.gate; err != nil {
		return 0, err
	}
	return s.output.Write(line)
}

func daemonsLog() (*gatedStream, *logQueue, *zap.Logger) {
	reader := &gatedStream{gate: make(chan error)}
	queue := &logQueue{stream: reader}
	flags := &logFlags{LogLevel: "info"}
	flags.limitLog(queue)
	return reader, queue, flags.logger(queue)
}

func TestTheDaemonsLogHoldsABurstAndCountsWhatIsBeyondIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const burst, total = 20_000, 40_000
		reader, queue, log := daemonsLog()
		for i := range total {
			if i == burst && queue.droppedLines() > 0 {
				t.Errorf("%d of the first %d lines were dropped", queue.droppedLines(), burst)
			}
			log.Info("wrote", zap.String("cause", strings.Repeat("x", 300)))
		}
		dropped := queue.droppedLines()
		queue.finish(t.Context()) // the reader is still away, and this must return

		close(reader.gate)
		synctest.Wait()
		text := reader.String()
		if kept := strings.Count(text, `"msg":"wrote"`); dropped == 0 || kept+dropped != total {
			t.Errorf("of %d lines, %d were written and %d dropped", total, kept, dropped)
		}
		if notice := fmt.Sprintf(`"msg":"log lines dropped","count":%d}`, dropped); strings.Count(text, notice) != 1 {
			t.Errorf("the log does not say %s once", notice)
		}
		if queue.size != 0 || cap(queue.lines) != 0 {
			t.Errorf("the idle queue holds %d bytes and room for %d lines", queue.size, cap(queue.lines))
		}
	})
}

func TestTheDaemonsLogReportsFailedWritesOnceOneSucceeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, _, log := daemonsLog()
		for range 3 {
			log.Info("lost")
			reader.gate <- syscall.ENOSPC
			synctest.Wait()
		}
		close(reader.gate)
		log.Info("kept")
		synctest.Wait()
		wantText(t, reader.String(), `"msg":"kept"`, `"msg":"log lines dropped","count":3}`)
	})
}

func TestACommandThatRunsOnceWaitsForItsReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := &gatedStream{gate: make(chan error)}
		queue := &logQueue{stream: reader}
		text := strings.Repeat("x", 2*daemonLogLimit)
		fmt.Fprint(queue, text)
		time.AfterFunc(time.Hour, func() { close(reader.gate) })
		queue.finish(context.Background())
		if got := len(reader.String()); got != len(text) {
			t.Errorf("%d of %d bytes were written", got, len(text))
		}
	})
}

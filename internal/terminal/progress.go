package terminal

import (
	"fmt"
	"io"
	"sync"
	"time"

	"golang.org/x/term"
)

const (
	// A command that ends within progressDelay shows no progress at all.
	progressDelay = time.Second
	progressPause = 200 * time.Millisecond
	eraseLine     = "\r\x1b[K"
)

// Progress keeps one line at the foot of a terminal. What is written to it
// goes above that line. On any other stream it only passes writes on.
type Progress struct {
	mu    sync.Mutex
	out   io.Writer
	shown bool
}

// NewProgress returns a Progress that shows nothing yet.
func NewProgress(out io.Writer) *Progress { return &Progress{out: out} }

// Fd lets Is see the stream behind the Progress.
func (p *Progress) Fd() uintptr {
	if f, ok := p.out.(file); ok {
		return f.Fd()
	}
	return ^uintptr(0)
}

func (p *Progress) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shown {
		p.shown = false
		fmt.Fprint(p.out, eraseLine)
	}
	return p.out.Write(text)
}

// Show keeps the line up to date with what describe says, until stop erases it.
func (p *Progress) Show(describe func() string) (stop func()) {
	if !takesEscapes(p.out) {
		return func() {}
	}
	began, done := time.Now(), make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for pause := progressDelay; ; pause = progressPause {
			select {
			case <-done:
				_, _ = p.Write(nil) // erases the line
				return
			case <-time.After(pause):
				p.draw(fmt.Sprintf("%s (%s)", describe(), time.Since(began).Truncate(time.Second)))
			}
		}
	})
	return func() {
		close(done)
		drawing.Wait()
	}
}

func (p *Progress) draw(line string) {
	// A line that wrapped could not be erased.
	if width, _, err := term.GetSize(int(p.Fd())); err == nil && width > 0 {
		line = line[:min(len(line), width-1)]
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.shown = true
	fmt.Fprint(p.out, eraseLine+line)
}

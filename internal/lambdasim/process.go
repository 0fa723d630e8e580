package lambdasim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strconv"
	"syscall"
)

// process is a real binary under Lambda's runtime API on loopback.
type process struct {
	cmd    *exec.Cmd
	server *httptest.Server
	exited chan struct{}

	work chan work
	// asks is told when the process asks for work, and answers gets its answers.
	asks    chan struct{}
	answers chan answer
}

type work struct {
	payload  []byte
	deadline int64
}

type answer struct {
	body   []byte
	failed bool
}

// Start starts a command as Lambda does. It is frozen, by SIGSTOP, between invocations.
func Start(cmd *exec.Cmd) Sandbox {
	p := &process{cmd: cmd, exited: make(chan struct{}), work: make(chan work), asks: make(chan struct{}, 1), answers: make(chan answer, 1)}
	api := http.NewServeMux()
	api.HandleFunc("GET /2018-06-01/runtime/invocation/next", p.next)
	api.HandleFunc("POST /2018-06-01/runtime/invocation/{id}/{outcome}", p.take)
	p.server = httptest.NewServer(api)
	cmd.Env = append(cmd.Env, "AWS_LAMBDA_RUNTIME_API="+p.server.Listener.Addr().String())
	if err := cmd.Start(); err != nil {
		p.server.Close()
		return Sandbox{Invoke: func(context.Context, []byte) ([]byte, error) { return nil, err }}
	}
	go func() {
		_ = cmd.Wait() // it ends only by a signal or a fault
		close(p.exited)
	}()
	return Sandbox{Invoke: p.invoke, Stop: p.stop}
}

func (p *process) next(w http.ResponseWriter, r *http.Request) {
	select {
	case p.asks <- struct{}{}:
	default:
	}
	select {
	case next := <-p.work:
		w.Header().Set("Lambda-Runtime-Aws-Request-Id", "request")
		w.Header().Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(next.deadline, 10))
		_, _ = w.Write(next.payload) // invoke notices if the process has ended
	case <-r.Context().Done():
	}
}

func (p *process) take(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	// The request for this invocation has been served, so the next one is for new work.
	select {
	case <-p.asks:
	default:
	}
	p.answers <- answer{body, err != nil || r.PathValue("outcome") != "response"}
	w.WriteHeader(http.StatusAccepted)
}

func (p *process) invoke(ctx context.Context, payload []byte) ([]byte, error) {
	deadline, _ := ctx.Deadline()
	_ = p.cmd.Process.Signal(syscall.SIGCONT) // an ended process is noticed below
	var got answer
	for send, answers, asks := p.work, p.answers, chan struct{}(nil); ; {
		select {
		case send <- work{payload, deadline.UnixMilli()}:
			send = nil
		case got = <-answers:
			answers, asks = nil, p.asks
		case <-asks:
			_ = p.cmd.Process.Signal(syscall.SIGSTOP)
			return got.result()
		case <-p.exited:
			return nil, fmt.Errorf("the process has ended: %s", p.cmd.ProcessState)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (a answer) result() ([]byte, error) {
	if !a.failed {
		return a.body, nil
	}
	var failure struct{ ErrorMessage string }
	return nil, errors.Join(json.Unmarshal(a.body, &failure), errors.New(failure.ErrorMessage))
}

func (p *process) stop() {
	_ = p.cmd.Process.Kill() // it may have ended already
	<-p.exited
	p.server.Close()
}

// Package function is dnsd as a Lambda function. It tells the engine what each
// payload asks for and how long there is, and words the answer.
package function

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"go.uber.org/zap"

	"dnsd/internal/core"
	"dnsd/internal/events"
	"dnsd/internal/model"
	"dnsd/internal/reconcile"
)

// longestPassWithQueue is how long a pass stays for hooks if there is a queue:
// until the next one has begun, with the schedule at its most frequent.
const longestPassWithQueue = 65 * time.Second

// Function serves the invocations of one process, one at a time.
type Function struct {
	cfg    aws.Config
	opts   reconcile.Options
	engine *reconcile.Engine
	queue  *events.Postponer // nil without a queue
	log    *zap.Logger
	// unusable is what is wrong with the settings.
	unusable error

	// HTTP carries the answers to CloudFormation.
	HTTP *http.Client
}

// New returns a Function that has not called AWS yet.
func New(cfg aws.Config, opts reconcile.Options) *Function {
	f := &Function{cfg: cfg, opts: opts, log: opts.Log, HTTP: http.DefaultClient}
	if opts.Queue != "" {
		f.queue = events.NewPostponer(cfg, opts.Queue)
	}
	// Lambda receives the messages.
	f.opts.Queue = ""
	f.engine = reconcile.New(cfg, f.opts)
	return f
}

// Unusable returns a Function that fails every invocation with an error. To end
// the process instead would leave CloudFormation without an answer.
func Unusable(err error, log *zap.Logger) *Function {
	return &Function{unusable: err, log: log, HTTP: http.DefaultClient}
}

// Invoke serves one invocation, and returns before the context's deadline.
func (f *Function) Invoke(ctx context.Context, payload []byte) ([]byte, error) {
	var p struct {
		resourceRequest
		Records   []record
		Terraform struct{ Action string } `json:"tf"`
	}
	// A payload that fits neither form is read as an event, which says what is wrong with it.
	_ = json.Unmarshal(payload, &p)
	switch {
	case p.RequestType != "" && p.ResponseURL != "":
		return []byte("null"), f.serveResource(ctx, p.resourceRequest)
	case p.Terraform.Action != "":
		_, err := f.carryOut(ctx, cmp.Or(terraformRequests[p.Terraform.Action], p.Terraform.Action), payload)
		return []byte("null"), err
	case f.unusable != nil:
		return nil, f.unusable
	case len(p.Records) > 0 && p.Records[0].EventSource == "aws:sqs":
		return json.Marshal(f.serveBatch(ctx, p.Records))
	}
	bodies := []string{string(payload)}
	if len(p.Records) > 0 && p.Records[0].EventSource == "aws:sns" {
		bodies = nil
		for _, r := range p.Records {
			bodies = append(bodies, r.SNS.Message)
		}
	}
	return []byte("null"), f.serveEvents(ctx, bodies)
}

// serveEvents serves events that cannot be had again, and so stays for their hooks.
func (f *Function) serveEvents(ctx context.Context, bodies []string) error {
	invocation := within(ctx, time.Second)
	var unreadable error
	for _, body := range bodies {
		if _, err := add(&invocation, body, time.Now()); err != nil {
			unreadable = errors.New("the payload is of no use, as " + err.Error() + "; send dnsd's events, a scheduled event or {}")
		}
	}
	if f.queue != nil && invocation.Pass {
		invocation.StayUntil = sooner(invocation.StayUntil, longestPassWithQueue)
	}
	if !invocation.Pass && len(invocation.Events) == 0 {
		return unreadable
	}
	done, err := f.engine.Invoke(ctx, invocation)
	if err == nil && done.CutShort() {
		err = shortfall(awsProblems(done), "the work was not finished in time; the next pass goes on with it")
	}
	return errors.Join(err, unreadable)
}

// add has an invocation see to a message. It returns the event in that, if any.
func add(invocation *core.Invocation, body string, sent time.Time) (*core.Event, error) {
	if events.IsScheduled(body) {
		invocation.Pass = true
		return nil, nil
	}
	hint, err := events.Parse(body)
	if err != nil || hint.Group == "" && hint.Instance == "" {
		return nil, err
	}
	event := core.Event{Hint: hint, Sent: sent}
	invocation.Events = append(invocation.Events, event)
	return &event, nil
}

// within returns an invocation that leaves some time for the answer, or a third of all there is.
func within(ctx context.Context, answer time.Duration) core.Invocation {
	deadline, _ := ctx.Deadline() // Lambda gives every invocation one
	left := time.Until(deadline)
	leaveBy := deadline.Add(-min(answer, left/3))
	// The last calls end by themselves meanwhile.
	return core.Invocation{LeaveBy: leaveBy, StayUntil: leaveBy.Add(-min(time.Second, left/10))}
}

// sooner returns a time, or the end of a pause from now if that comes first.
func sooner(at time.Time, pause time.Duration) time.Time {
	return time.Now().Add(min(pause, time.Until(at)))
}

func awsProblems(done *core.Core) (found []model.Problem) {
	for _, p := range done.Problems(time.Now()) {
		if p.Kind == model.ProblemAWS {
			found = append(found, p)
		}
	}
	return found
}

// shortfall words the first few problems, or says something else if there are none.
func shortfall(problems []model.Problem, otherwise string) error {
	const few = 3
	if len(problems) == 0 {
		return errors.New(otherwise)
	}
	texts := make([]string, len(problems))
	for i, p := range problems {
		texts[i] = p.String()
	}
	return errors.New(model.Abridge(texts, few))
}

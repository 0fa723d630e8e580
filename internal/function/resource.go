package function

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"dnsd/internal/awsapi"
	"dnsd/internal/core"
	"dnsd/internal/model"
	"dnsd/internal/pace"
	"dnsd/internal/reconcile"
	"dnsd/internal/route53"
	"dnsd/internal/rules"
)

const (
	// neverMade is the physical id of a resource whose creation failed. Its
	// deletion always succeeds, or the stack could not roll back.
	neverMade = "dnsd-never-made"
	// longestTrouble is how long trouble that may pass is waited out. A policy that the
	// same stack has just made takes some seconds to count, and an Elastic IP comes late.
	longestTrouble = 30 * time.Second
	troublePause   = 3 * time.Second
	longestAnswer  = 4096 // bytes
	answerTime     = 10 * time.Second
)

var answerBackoff = pace.Backoff{Shortest: 200 * time.Millisecond, Longest: 5 * time.Second}

// resourceRequest is what CloudFormation sends for a Custom::Dnsd.
type resourceRequest struct {
	RequestType, ResponseURL string
	resourceIDs
	ResourceProperties json.RawMessage
}

type resourceIDs struct {
	StackID    string `json:"StackId"`
	RequestID  string `json:"RequestId"`
	LogicalID  string `json:"LogicalResourceId"`
	PhysicalID string `json:"PhysicalResourceId"`
}

type resourceAnswer struct {
	resourceIDs
	Status string
	Reason string `json:",omitempty"`
}

// properties are those that dnsd reads. Any other only makes CloudFormation send an Update.
type properties struct {
	Group string
	// ZoneIDs are cleaned up on deletion, also if the function has been given others since.
	ZoneIDs []string `json:"ZoneIds"`
}

// physicalID changes with the properties, so that CloudFormation deletes the
// resource with the old ones once the update is done.
func (p properties) physicalID() string {
	sum := sha256.Sum256([]byte(p.Group + "\n" + strings.Join(p.ZoneIDs, ",")))
	return fmt.Sprintf("dnsd-%x", sum[:6])
}

// terraformRequests maps the actions of an aws_lambda_invocation to CloudFormation's.
var terraformRequests = map[string]string{"create": "Create", "update": "Update", "delete": "Delete"}

// serveResource returns an error only if CloudFormation could not be answered.
func (f *Function) serveResource(ctx context.Context, request resourceRequest) error {
	answer := resourceAnswer{resourceIDs: request.resourceIDs, Status: "SUCCESS"}
	wanted, err := f.carryOut(ctx, request.RequestType, request.ResourceProperties)
	switch deletes := request.RequestType == "Delete"; {
	case err == nil && !deletes:
		answer.PhysicalID = wanted.physicalID()
	case err != nil && (!deletes || request.PhysicalID != neverMade):
		answer.Status, answer.Reason, answer.PhysicalID = "FAILED", model.Printable(err.Error()), cmp.Or(request.PhysicalID, neverMade)
	}
	f.log.Info("custom resource", zap.String("request", model.Printable(request.RequestType)), zap.String("resource", model.Printable(request.LogicalID)),
		zap.String("status", answer.Status), zap.Error(err))
	return f.send(ctx, request.ResponseURL, answer)
}

func (f *Function) carryOut(ctx context.Context, requestType string, given json.RawMessage) (wanted properties, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			f.log.Error("panic", zap.Stack("stack"))
			err = fmt.Errorf("dnsd has a fault: %v; the function's log has more", cause)
		}
	}()
	if len(given) > 0 && json.Unmarshal(given, &wanted) != nil {
		return wanted, errors.New("the property Group must be one group's name, and ZoneIds a list; write Group: !Ref YourGroup")
	}
	if wanted.Group = strings.TrimSpace(wanted.Group); f.unusable != nil {
		return wanted, f.unusable
	}
	invocation := within(ctx, answerTime)
	invocation.Pass, invocation.Confirm = true, true
	switch requestType {
	case "Create", "Update":
		invocation.Group = wanted.Group
		return wanted, insist(ctx, f.engine, invocation, (*core.Core).Unpublished)
	case "Delete":
		err = insist(ctx, f.engineFor(wanted.ZoneIDs), invocation, (*core.Core).Unremoved)
		if missing, ok := errors.AsType[route53.ZoneError](err); ok && !missing.Ambiguous {
			// A zone that does not exist holds no records.
			return wanted, nil
		}
		return wanted, err
	}
	return wanted, fmt.Errorf("the request type %q is unknown", requestType)
}

// engineFor returns an engine that has some zones besides the function's own.
func (f *Function) engineFor(zoneIDs []string) *reconcile.Engine {
	opts := f.opts
	for _, text := range zoneIDs {
		if id, ok := rules.ZoneID(strings.TrimSpace(text)); ok && !slices.Contains(opts.Zones, route53.ZoneRef{ID: id}) {
			opts.Zones = append(slices.Clip(opts.Zones), route53.ZoneRef{ID: id})
		}
	}
	if len(opts.Zones) == len(f.opts.Zones) {
		return f.engine
	}
	return reconcile.New(f.cfg, opts)
}

// insist makes passes until one leaves nothing to complain of, or waiting would not help.
func insist(ctx context.Context, engine *reconcile.Engine, invocation core.Invocation, complaints func(*core.Core) []model.Problem) error {
	passing := []model.ProblemKind{model.ProblemAWS, model.ProblemRefused, model.ProblemAddress}
	for lastTry := (time.Time{}); ; {
		done, err := engine.Invoke(ctx, invocation)
		_, lasting := errors.AsType[route53.ZoneError](err)
		if err == nil {
			problems := complaints(done)
			if len(problems) == 0 {
				return nil
			}
			err = shortfall(problems, "")
			lasting = slices.ContainsFunc(problems, func(p model.Problem) bool { return !slices.Contains(passing, p.Kind) })
		}
		lastTry = pace.Sooner(lastTry, sooner(invocation.StayUntil.Add(-2*troublePause), longestTrouble))
		if lasting || time.Now().After(lastTry) {
			return err
		}
		engine.Forget()
		time.Sleep(troublePause)
	}
}

// send puts the answer where CloudFormation waits for it, and tries until shortly before the deadline.
func (f *Function) send(ctx context.Context, to string, answer resourceAnswer) error {
	body, err := json.Marshal(answer)
	for err == nil && len(body) > longestAnswer && len(answer.Reason) > 10 {
		answer.Reason = model.Shorten(answer.Reason, len(answer.Reason)*3/4)
		body, err = json.Marshal(answer)
	}
	if err != nil {
		return err
	}
	deadline, _ := ctx.Deadline()
	deadline = deadline.Add(-min(time.Second/2, time.Until(deadline)/10))
	for tries := 1; ; tries++ {
		status, err := f.put(ctx, to, body, min(answerTime, time.Until(deadline)/2))
		if err == nil && status == http.StatusOK {
			return nil
		}
		refused := status >= 400 && status < 500 && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests
		if pause := answerBackoff.After(tries); !refused && time.Until(deadline) > 2*pause {
			time.Sleep(pause)
			continue
		}
		cause := http.StatusText(status)
		if err != nil {
			cause = awsapi.Explain(err)
		}
		return errors.New("CloudFormation cannot be answered: " + cause + "; check that the function can reach S3")
	}
}

func (f *Function) put(ctx context.Context, to string, body []byte, timeout time.Duration) (status int, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// The address is signed without a content type. It is a credential, so no error may quote it.
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, to, bytes.NewReader(body))
	if err != nil {
		return http.StatusBadRequest, errors.New("its ResponseURL is no address")
	}
	response, err := f.HTTP.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return 0, failed.Err
	} else if err != nil {
		return 0, err
	}
	_ = response.Body.Close() // the status says all
	return response.StatusCode, nil
}

// Package awsapi holds what all of dnsd's calls to AWS have in common: a
// deadline, a count, and one reading of errors.
package awsapi

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"dnsd/internal/model"
	"dnsd/internal/pace"
)

// Deadline bounds a call, retries included. The SDK sets none of its own.
const Deadline = 10 * time.Second

// retryBackoff is for the few calls that the core does not pace, which need no jitter.
var retryBackoff = pace.Backoff{Shortest: 500 * time.Millisecond, Longest: 2 * time.Second}

// Prepare returns a configuration whose calls have a deadline, unless their
// context brings one, and whose every attempt is reported to observe.
func Prepare(cfg aws.Config, observe func(service, operation string, err error)) aws.Config {
	cfg = cfg.Copy()
	cfg.Retryer = func() aws.Retryer {
		// The SDK's retry quota does not refill with time, so one outage would
		// leave a daemon without retries.
		return retry.NewStandard(func(o *retry.StandardOptions) {
			o.RateLimiter = ratelimit.None
			o.Backoff = retry.BackoffDelayerFunc(func(tries int, _ error) (time.Duration, error) { return retryBackoff.After(tries), nil })
		})
	}
	deadline := middleware.InitializeMiddlewareFunc("dnsd deadline",
		func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
			if _, ok := ctx.Deadline(); !ok {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, Deadline)
				defer cancel()
			}
			return next.HandleInitialize(ctx, in)
		})
	count := middleware.FinalizeMiddlewareFunc("dnsd count",
		func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
			out, metadata, err := next.HandleFinalize(ctx, in)
			service := strings.ToLower(strings.ReplaceAll(awsmiddleware.GetServiceID(ctx), " ", ""))
			observe(service, awsmiddleware.GetOperationName(ctx), err)
			return out, metadata, err
		})
	cfg.APIOptions = append(slices.Clip(cfg.APIOptions), func(stack *middleware.Stack) error {
		return errors.Join(stack.Initialize.Add(deadline, middleware.Before), stack.Finalize.Add(count, middleware.After))
	})
	return cfg
}

// Code returns the error code that AWS answered with, if it answered.
func Code(err error) string {
	if apiErr, ok := errors.AsType[smithy.APIError](err); ok {
		return apiErr.ErrorCode()
	}
	return ""
}

// Status returns the HTTP status that AWS answered with, or 0.
func Status(err error) int {
	if responseErr, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && responseErr.Response != nil && responseErr.Response.Response != nil {
		return responseErr.HTTPStatusCode()
	}
	return 0
}

// Throttled reports whether AWS asked for fewer calls.
func Throttled(err error) bool {
	_, ok := retry.DefaultThrottleErrorCodes[Code(err)]
	return ok
}

// Denied reports whether IAM refused the call.
func Denied(err error) bool {
	code := Code(err)
	return (strings.HasPrefix(code, "AccessDenied") || code == "UnauthorizedOperation") && !ClockSkewed(err)
}

// ForeignZone reports whether a call was denied because its hosted zone belongs
// to another account. Only the wording tells that from a missing permission.
func ForeignZone(err error) bool {
	return Denied(err) && strings.HasPrefix(Action(err), "route53:") && strings.Contains(err.Error(), "not authorized to access this resource")
}

// BadCredentials reports whether AWS does not know the keys that signed the call.
func BadCredentials(err error) bool {
	return slices.Contains([]string{"InvalidClientTokenId", "SignatureDoesNotMatch", "UnrecognizedClientException", "AuthFailure"}, Code(err)) &&
		!ClockSkewed(err)
}

// Explain says what failed in a line that is the same each time it happens:
// without request ids, ports or the SDK's layers of wrapping.
func Explain(err error) string {
	text := err.Error()
	apiErr, answered := errors.AsType[smithy.APIError](err)
	urlErr, unreachable := errors.AsType[*url.Error](err)
	switch {
	case ClockSkewed(err):
		text = apiErr.ErrorCode() + ": this host's clock is minutes away from AWS's"
	case answered:
		text = strings.TrimSuffix(apiErr.ErrorCode()+": "+apiErr.ErrorMessage(), ": ")
	case errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled):
		text = "no answer in time"
	case unreachable:
		cause := urlErr.Err.Error()
		text = "cannot be reached: " + strings.TrimSpace(cause[strings.LastIndexByte(cause, ':')+1:])
	}
	if action := Action(err); action != "" {
		text = action + ": " + text
	}
	// AWS quotes what it was sent, which can come from a tag.
	return model.Printable(model.Shorten(strings.TrimSuffix(text, "."), 400))
}

// Action returns the IAM name of the call that failed. If that was the call
// for a role's credentials, it is sts:AssumeRole.
func Action(err error) string {
	action := ""
	for op, ok := errors.AsType[*smithy.OperationError](err); ok; op, ok = errors.AsType[*smithy.OperationError](op.Err) {
		action = strings.ToLower(strings.ReplaceAll(op.ServiceID, " ", "")) + ":" + strings.TrimSuffix(op.OperationName, "Batch")
	}
	return action
}

// Problem reports a call that keeps failing.
func Problem(err error) model.Problem {
	remedy := "Check the network and AWS's health; dnsd deletes nothing meanwhile"
	switch {
	case ClockSkewed(err):
		remedy = "Set the clock, and keep it right with NTP"
	case ForeignZone(err):
		remedy = "The zone belongs to another account: give --route53-role a role in that account, or correct --zone"
	case Denied(err) && Action(err) == "sts:AssumeRole":
		remedy = "Allow sts:AssumeRole in dnsd's IAM policy and in the role's trust policy, and check --route53-external-id"
	case Denied(err):
		remedy = "Allow " + Action(err) + " in dnsd's IAM policy"
	case BadCredentials(err) || strings.HasPrefix(Code(err), "Expired"):
		remedy = "Give dnsd valid credentials"
	case Throttled(err):
		remedy = "Find what else uses the account's request rate, or have the limit raised"
	case Status(err) >= 400 && Status(err) < 500:
		remedy = "Check dnsd's flags with dnsd doctor"
	}
	return model.Problem{Kind: model.ProblemAWS, Detail: Explain(err), Remedy: remedy}
}

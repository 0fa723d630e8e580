package awsapi

import (
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// OneAttempt returns a retryer that sends a request once, whatever
// AWS_MAX_ATTEMPTS says. It suits aws.Config.Retryer, a client and a single call.
//
// A client still learns AWS's time from every reply and signs its next call with
// it. So a wrong clock costs each client one call, for which ClockSkewed is true.
func OneAttempt() aws.Retryer { return aws.NopRetryer{} }

// skewCodes are what AWS's services answer to a signature whose time is wrong.
// Most of them have other causes too.
var skewCodes = []string{
	"AccessDeniedException", "AuthFailure", "InvalidSignatureException", "RequestExpired", "RequestTimeTooSkewed", "SignatureDoesNotMatch",
}

// ClockSkewed reports whether AWS refused a call for the time in its signature.
// That time includes the SDK's correction, so wrong keys on a host with a wrong
// clock show as wrong keys from the second call on.
func ClockSkewed(err error) bool {
	// AWS allows five minutes; the SDK draws its line at four too.
	const tolerance = 4 * time.Minute
	refusal, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok || Status(err) == 0 || !slices.Contains(skewCodes, Code(err)) || refusal.Response.Request == nil {
		return false
	}
	signed, signedErr := time.Parse("20060102T150405Z", refusal.Response.Request.Header.Get("X-Amz-Date"))
	answered, answeredErr := http.ParseTime(refusal.Response.Header.Get("Date"))
	return signedErr == nil && answeredErr == nil && answered.Sub(signed).Abs() > tolerance
}

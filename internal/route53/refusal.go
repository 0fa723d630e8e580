package route53

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"dnsd/internal/awsapi"
	"dnsd/internal/model"
	"dnsd/internal/stored"
)

// Verdict says what an error from Write means.
type Verdict int

// The verdicts. With all but Unknown, the batch was not applied.
const (
	Unknown   Verdict = iota // the batch may or may not have been applied
	Throttled                // the account is over its rate
	Busy                     // another write to the zone is being processed
	Full                     // the zone has no room for the new sets
	Denied                   // IAM refuses the zone, or some name in the batch
	Invalid                  // some change in the batch cannot be made
)

// Refusal is a failed Write, as far as it can be understood. Route 53's texts
// are no contract, so they only ever save requests.
type Refusal struct {
	Verdict Verdict
	// Stale is set when the text says that the zone is not as it was read.
	Stale bool
	// Names holds the record names that the text mentions.
	Names  map[string]bool
	Reason string
}

// signingFaults are answered with status 400 but say nothing about the batch.
var signingFaults = []string{"ExpiredToken", "ExpiredTokenException", "IncompleteSignature", "InvalidToken", "RequestExpired", "RequestTimeout"}

// Judge reads an error from Write.
func Judge(err error) Refusal {
	r := Refusal{Reason: awsapi.Explain(err)}
	text := err.Error()
	if batchErr, ok := errors.AsType[*types.InvalidChangeBatch](err); ok {
		text = strings.Join(batchErr.Messages, ", ")
		if text == "" {
			text = batchErr.ErrorMessage()
		}
		r.Reason = model.Shorten(strings.TrimSuffix(strings.Trim(text, "[]"), "."), 400)
	}
	switch code := awsapi.Code(err); {
	case awsapi.Action(err) != "route53:ChangeResourceRecordSets":
	case awsapi.ClockSkewed(err):
	case code == "PriorRequestNotComplete":
		r.Verdict = Busy
	case awsapi.Throttled(err):
		r.Verdict = Throttled
	case awsapi.Denied(err):
		r.Verdict = Denied
	case code == "NoSuchHealthCheck":
		r.Verdict = Invalid
	case code == "" || awsapi.Status(err) != http.StatusBadRequest || slices.Contains(signingFaults, code) || awsapi.BadCredentials(err):
	case strings.Contains(text, "MAX_RRSETS_BY_ZONE"):
		r.Verdict = Full
	default:
		r.Verdict = Invalid
		r.Stale = strings.Contains(text, "Tried to create") || strings.Contains(text, "Tried to delete")
		r.Names = mentionedNames(text)
	}
	return r
}

func mentionedNames(text string) map[string]bool {
	names := map[string]bool{}
	for _, lead := range []string{"name='", "DNS name ", "Name="} {
		for _, rest := range strings.Split(text, lead)[1:] {
			if end := strings.IndexAny(rest, "', "); end > 0 {
				names[stored.ListedWith(fromWire(rest[:end]))] = true
			}
		}
	}
	return names
}

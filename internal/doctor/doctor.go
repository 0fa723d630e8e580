// Package doctor examines an installation: credentials, permissions, zones,
// queue, tags and hooks. It only reads.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"dnsd/internal/awsapi"
	"dnsd/internal/fleet"
	"dnsd/internal/reconcile"
	"dnsd/internal/route53"
	"dnsd/internal/rules"
)

// Level is how much a finding matters.
type Level string

// The levels of a finding.
const (
	OK      Level = "ok"
	Note    Level = "note" // worth knowing
	Warning Level = "warn" // dnsd works, but something is likely to hurt
	Failure Level = "fail" // dnsd cannot do part of its job
)

// Check is what a finding is about.
type Check string

// The checks, in the order of a report.
const (
	Identity    Check = "identity"
	Permissions Check = "permissions"
	Zones       Check = "zone"
	Queue       Check = "queue"
	Tags        Check = "tags"
	Hooks       Check = "hooks"
)

// Finding is one result. Its text may hold anything that a tag can.
type Finding struct {
	Check  Check  `json:"check"`
	Level  Level  `json:"level"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

// Report is the result of an examination.
type Report struct {
	Findings []Finding `json:"findings"`
	// Untried lists the IAM actions that dnsd needs and that cannot be tried without an effect.
	Untried []string `json:"untried"`
}

// Count returns how many findings have a level.
func (r Report) Count(level Level) (n int) {
	for _, f := range r.Findings {
		if f.Level == level {
			n++
		}
	}
	return n
}

// Unconfigured reports an error that left no way to call AWS.
func Unconfigured(err error) Report {
	return Report{Findings: []Finding{failureOf(Identity, err)}, Untried: []string{}}
}

// failureOf splits an error of dnsd's own, which ends in its remedy.
func failureOf(check Check, err error) Finding {
	detail, remedy, _ := strings.Cut(err.Error(), "; ")
	if remedy != "" {
		remedy = strings.ToUpper(remedy[:1]) + remedy[1:]
	}
	return Finding{check, Failure, detail, remedy}
}

type examination struct {
	cfg    aws.Config
	opts   reconcile.Options
	fleet  *fleet.Client
	dns    *route53.Client
	budget *route53.Budget

	findings []Finding
	// allowed and failed hold the IAM actions that were tried.
	allowed, failed []string
}

// Examine runs every check that the ones before it leave possible.
func Examine(ctx context.Context, cfg aws.Config, opts reconcile.Options) Report {
	opts.Owner = rules.NormalizeOwner(opts.Owner)
	prepared := awsapi.Prepare(cfg, func(string, string, error) {})
	e := &examination{
		cfg: prepared, opts: opts, fleet: fleet.New(prepared), dns: route53.New(prepared, opts.Role), budget: route53.NewBudget(opts.Rate),
	}
	identity, err := e.fleet.Identity(ctx)
	if err != nil {
		problem := awsapi.Problem(err)
		e.add(Identity, Failure, problem.Detail, problem.Remedy)
		return Report{Findings: e.findings, Untried: []string{}}
	}
	e.add(Identity, OK, fmt.Sprintf("%s, region %s, owner %s", identity.ARN, cfg.Region, opts.Owner), "")

	zonesReadable := e.checkZones(ctx)
	e.checkQueue(ctx)
	groups, fleetReadable := e.checkFleet(ctx)
	if zonesReadable && fleetReadable {
		e.checkNames(ctx, reconcile.New(cfg, opts), groups)
	} else {
		e.add(Tags, Note, "names were not checked, as the fleet or a zone cannot be read", "")
	}
	e.checkHooks(ctx, groups)
	e.checkActivities(ctx, groups)

	// An action can be allowed for one zone and denied for the next.
	allowed := slices.DeleteFunc(e.allowed, func(action string) bool { return slices.Contains(e.failed, action) })
	for _, action := range slices.Compact(slices.Sorted(slices.Values(allowed))) {
		e.add(Permissions, OK, action, "")
	}
	order := []Check{Identity, Permissions, Zones, Queue, Tags, Hooks}
	slices.SortStableFunc(e.findings, func(a, b Finding) int { return slices.Index(order, a.Check) - slices.Index(order, b.Check) })
	return Report{Findings: e.findings, Untried: e.untried()}
}

func (e *examination) add(check Check, level Level, detail, remedy string) {
	if f := (Finding{check, level, detail, remedy}); !slices.Contains(e.findings, f) {
		e.findings = append(e.findings, f)
	}
}

// tried records the outcome of a call that needs an IAM action on a resource,
// and reports whether it succeeded. Asking about something that does not exist
// proves the permission too, if AWS answers with one of the expected codes.
func (e *examination) tried(action, resource string, err error, expected ...string) bool {
	if err == nil || slices.Contains(expected, awsapi.Code(err)) {
		e.allowed = append(e.allowed, action)
		return true
	}
	e.failed = append(e.failed, action)
	if resource != "" {
		resource = " on " + resource
	}
	switch problem := awsapi.Problem(err); {
	case awsapi.ClockSkewed(err):
		e.add(Identity, Failure, problem.Detail, problem.Remedy)
	case !awsapi.Denied(err):
		e.add(Permissions, Failure, problem.Detail, problem.Remedy)
	case awsapi.Action(err) == assumeRole:
		e.add(Permissions, Failure, assumeRole+" is denied on "+e.opts.Role.ARN, problem.Remedy)
	case strings.HasPrefix(action, "route53:") && e.opts.Role.ARN != "":
		e.add(Permissions, Failure, action+" is denied"+resource, "Allow it in the policy of "+e.opts.Role.ARN)
	default:
		e.add(Permissions, Failure, action+" is denied"+resource, problem.Remedy)
	}
	return false
}

const assumeRole = "sts:AssumeRole"

func (e *examination) untried() []string {
	actions := []string{
		"autoscaling:CompleteLifecycleAction", "autoscaling:DeleteLifecycleHook", "autoscaling:PutLifecycleHook",
		"autoscaling:RecordLifecycleActionHeartbeat", "route53:ChangeResourceRecordSets",
	}
	if e.opts.Queue != "" {
		// Receiving hides a message from the daemon, and counts towards its redrive.
		actions = append(actions, "sqs:DeleteMessage", "sqs:ReceiveMessage")
	}
	return actions
}

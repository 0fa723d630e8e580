package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http/httptest"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"dnsd/internal/awssim"
	"dnsd/internal/lambdasim"
	"dnsd/internal/templatelint/cfn"
)

const (
	groupKind    = "AWS::AutoScaling::AutoScalingGroup"
	customKind   = "Custom::Dnsd"
	functionKind = "AWS::Lambda::Function"
	policyKind   = "AWS::IAM::ManagedPolicy"
	stackKind    = "AWS::CloudFormation::Stack"
	zoneKind     = "AWS::Route53::HostedZone"
)

// account gives the resources of stacks their effect on the simulator. It has room
// for one function, which is the real binary and is held to its role's policies.
type account struct {
	*awssim.Sim
	t      *testing.T
	ctx    context.Context
	env    []string
	bucket lambdasim.Bucket
	lambda lambdasim.Function
	log    output
	// invoking lets one process do all the work. Another would have to assume a minute for its changes.
	invoking sync.Mutex
	// losing is set while events are lost although their rule is there.
	losing atomic.Bool
	// bus holds the events that the rules have yet to see.
	bus string

	mu     sync.Mutex
	live   map[string]*resource // by ref
	made   int
	missed []string // events that found no rule
}

func newAccount(t *testing.T) *account {
	ctx, cancel := context.WithCancel(t.Context())
	a := &account{Sim: awssim.New(awssim.Config{Propagation: 300 * time.Millisecond}), t: t, ctx: ctx, live: map[string]*resource{}}
	aws, s3 := httptest.NewServer(a.Sim), httptest.NewServer(&a.bucket)
	a.env, a.bucket.URL, a.bus = a.Env(aws.URL), s3.URL, a.AddQueue("bus")
	a.AttachRule(a.bus)
	a.Intercept(a.authorize)
	a.OnWrite(a.checkConditions)
	a.SetEventPolicy(a.route)
	var delivery sync.WaitGroup
	delivery.Go(a.deliver)
	t.Cleanup(func() {
		cancel()
		delivery.Wait()
		a.lambda.Close()
		a.Close()
		aws.Close()
		s3.Close()
		if t.Failed() {
			t.Logf("the function wrote:\n%s", &a.log)
		}
	})
	return a
}

func (a *account) register(r *resource) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.live[r.ref] = r
}

func (a *account) ofKind(kind string) []*resource {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(a.live)), func(r *resource) bool { return r.kind != kind })
}

func (a *account) put(s *stack, r, before *resource) (err error) {
	eventually(a.t, "the earlier events to be served", func() bool { return a.QueueDepth(a.bus) == 0 })
	if before == nil || r.kind == policyKind && r.text("Description") != before.text("Description") {
		a.made++
		r.ref = fmt.Sprint(s.name, "-", r.id, "-", a.made)
		r.attributes = map[string]string{"Arn": "arn:" + r.ref}
	}
	switch r.kind {
	case zoneKind:
		r.ref = a.AddZone(r.text("Name"), true)
	case "AWS::SQS::Queue":
		r.ref = a.AddQueue(path.Base(r.ref))
		a.SetQueueAttribute(r.ref, "VisibilityTimeout", r.text("VisibilityTimeout"))
	case "AWS::EC2::LaunchTemplate":
		version, _ := strconv.Atoi(r.attributes["LatestVersionNumber"]) // 0 at first
		r.attributes["LatestVersionNumber"] = strconv.Itoa(version + 1)
	case functionKind:
		a.putFunction(r)
	case "AWS::Lambda::EventSourceMapping":
		a.lambda.Map(a.ctx, a.Sim, a.ofKind("AWS::SQS::Queue")[0].ref, r.number("BatchSize"), r.number("ScalingConfig", "MaximumConcurrency"))
	case stackKind:
		err = a.putNested(r)
	case customKind:
		err = a.putCustom(r, before)
	case groupKind:
		a.putGroup(r, before)
	}
	a.register(r)
	return err
}

func (a *account) remove(r *resource) (err error) {
	switch r.kind {
	case zoneKind:
		err = a.DeleteZone(r.ref)
	case stackKind:
		err = r.nested.delete()
	case customKind:
		_, err = a.ask("Delete", r)
	case groupKind:
		a.resize(r, 0)
		a.DeleteGroup(r.ref)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.live[r.ref] == r {
		delete(a.live, r.ref)
	}
	return err
}

func (a *account) putNested(r *resource) error {
	if r.nested == nil {
		r.nested = &stack{account: a, name: r.ref}
	}
	parameters := map[string]string{}
	for name, value := range r.properties.Get("Parameters").Fields() {
		parameters[name] = value.Text
	}
	// This is where make upload puts it.
	if place := parameters["ArtifactBucket"] + "/" + parameters["ArtifactKey"] + ".yaml"; r.text("TemplateURL") != "https://s3."+a.Region()+".amazonaws.com/"+place {
		return fmt.Errorf("there is no template at %s", r.text("TemplateURL"))
	}
	err := r.nested.update(deployFile(a.t, "deploy/cloudformation/function.yaml"), parameters)
	r.attributes = r.nested.outputs
	return err
}

func (a *account) putFunction(r *resource) {
	env := slices.Clone(a.env)
	for name, value := range r.properties.Get("Environment", "Variables").Fields() {
		env = append(env, name+"="+value.Text)
	}
	a.lambda.Deploy(time.Duration(r.number("Timeout"))*time.Second, func() lambdasim.Sandbox {
		cmd := exec.Command("dnsd")
		cmd.Env, cmd.Stderr = slices.Clone(env), &a.log
		return lambdasim.Start(cmd)
	})
}

func (a *account) putCustom(r, before *resource) error {
	requestType := "Update"
	if before == nil {
		requestType, r.ref = "Create", ""
	}
	answer, err := a.ask(requestType, r)
	r.ref = answer.PhysicalID
	return err
}

func (a *account) ask(requestType string, r *resource) (lambdasim.Answer, error) {
	if functions := a.ofKind(functionKind); len(functions) != 1 || functions[0].attributes["Arn"] != r.text("ServiceToken") {
		return lambdasim.Answer{}, errors.New("its function is not there")
	}
	a.invoking.Lock()
	defer a.invoking.Unlock()
	answer, err := a.bucket.Ask(a.ctx, &a.lambda, lambdasim.Request{
		RequestType: requestType, LogicalID: r.id, PhysicalID: r.ref, ResourceProperties: []byte(asJSON(r.properties)),
	})
	if err == nil && answer.Status != "SUCCESS" {
		err = errors.New(answer.Reason)
	}
	return answer, err
}

func (a *account) putGroup(r, before *resource) {
	if before == nil {
		a.AddGroup(r.ref, nil)
	}
	now, _ := a.Group(r.ref)
	for _, tag := range r.properties.Get("Tags").Elements() {
		a.SetTag(r.ref, tag.Get("Key").Text, tag.Get("Value").Text)
		delete(now.Tags, tag.Get("Key").Text)
	}
	for key := range now.Tags {
		a.DeleteTag(r.ref, key)
	}
	for _, hook := range now.Hooks {
		a.RemoveHook(r.ref, hook.Name)
	}
	for _, hook := range r.properties.Get("LifecycleHookSpecificationList").Elements() {
		seconds, _ := strconv.Atoi(hook.Get("HeartbeatTimeout").String()) // 0 is the default
		a.AddHook(r.ref, awssim.Hook{
			Name: hook.Get("LifecycleHookName").Text, Transition: hook.Get("LifecycleTransition").Text,
			DefaultResult: hook.Get("DefaultResult").Text, Timeout: time.Duration(seconds) * time.Second,
		})
	}
	if before != nil && asJSON(r.properties.Get("LaunchTemplate")) != asJSON(before.properties.Get("LaunchTemplate")) {
		a.resize(r, 0)
	}
	a.resize(r, max(r.number("DesiredCapacity"), r.number("MinSize")))
}

// resize returns when the members that are too many have gone.
func (a *account) resize(r *resource, size int) {
	g, _ := a.Group(r.ref)
	for _, m := range g.Instances[min(size, len(g.Instances)):] {
		a.Terminate(m.ID)
	}
	a.LaunchMany(r.ref, max(0, size-len(g.Instances)), awssim.LaunchOptions{Spot: true})
	a.SetDesired(r.ref, size)
	eventually(a.t, "the group to have its size", func() bool { g, _ := a.Group(r.ref); return len(g.Instances) == size })
}

// route lets an event through if a rule matches it, and may deliver to its target.
func (a *account) route(event awssim.Event) []time.Duration {
	if a.target(event.Body) == "" {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.missed = append(a.missed, event.Type)
		return nil
	} else if a.losing.Load() {
		return nil
	}
	return []time.Duration{0}
}

// target returns the ARN that an event is delivered to, if any.
func (a *account) target(body string) string {
	var event struct {
		Source string
		Type   string `json:"detail-type"`
	}
	_ = json.Unmarshal([]byte(body), &event) // the simulator wrote it
	for _, rule := range a.ofKind("AWS::Events::Rule") {
		scheduled := event.Type == "Scheduled Event" && rule.text("ScheduleExpression") == "rate(1 minute)"
		admits := func(r *resource) bool { return strings.Contains(asJSON(r.properties), quote(rule.attributes["Arn"])) }
		permitted := slices.ContainsFunc(append(a.ofKind("AWS::Lambda::Permission"), a.ofKind("AWS::SQS::QueuePolicy")...), admits)
		if permitted && (scheduled || matches(rule.properties.Get("EventPattern"), event.Source, event.Type)) {
			return rule.properties.Get("Targets").Items[0].Get("Arn").Text
		}
	}
	return ""
}

func matches(pattern *cfn.Node, source, detailType string) bool {
	return slices.Contains(texts(pattern.Get("source")), source) && slices.ContainsFunc(pattern.Get("detail-type").Elements(), func(n *cfn.Node) bool {
		return n.Text == detailType || n.Get("prefix") != nil && strings.HasPrefix(detailType, n.Get("prefix").Text)
	})
}

func texts(n *cfn.Node) (all []string) {
	for _, item := range n.Elements() {
		all = append(all, item.Text)
	}
	return all
}

func (a *account) deliver() {
	for a.ctx.Err() == nil {
		for _, m := range a.Await(a.ctx, a.bus, 1) {
			a.send(m.Body)
			a.Acknowledge(a.bus, m)
		}
	}
}

func (a *account) send(event string) {
	a.invoking.Lock()
	defer a.invoking.Unlock()
	target := a.target(event)
	if queues := a.ofKind("AWS::SQS::Queue"); len(queues) > 0 && queues[0].attributes["Arn"] == target {
		a.Send(queues[0].ref, event)
	} else if target != "" {
		_, _ = a.lambda.Invoke(a.ctx, event) // the tests look at the zone
	}
}

// statements returns those of the policies that the function's role has now.
func (a *account) statements() (all []*cfn.Node) {
	for _, function := range a.ofKind(functionKind) {
		for _, role := range a.ofKind("AWS::IAM::Role") {
			if role.attributes["Arn"] != function.text("Role") {
				continue
			}
			for _, policy := range role.properties.Get("Policies").Elements() {
				all = append(all, policy.Get("PolicyDocument", "Statement").Elements()...)
			}
			for _, policy := range a.ofKind(policyKind) {
				if slices.Contains(texts(policy.properties.Get("Roles")), role.ref) {
					all = append(all, policy.properties.Get("PolicyDocument", "Statement").Elements()...)
				}
			}
		}
	}
	return all
}

func (a *account) authorize(call awssim.Call) awssim.Fault {
	allows := func(statement *cfn.Node) bool {
		inZone := slices.Contains(texts(statement.Get("Resource")), "arn:aws:route53:::hostedzone/"+call.ZoneID)
		return slices.Contains(texts(statement.Get("Action")), call.Action) && (call.ZoneID == "" || inZone)
	}
	if call.Action != "sts:GetCallerIdentity" && !slices.ContainsFunc(a.statements(), allows) {
		return awssim.Fault{Code: "AccessDenied", Status: 403}
	}
	return awssim.Fault{}
}

func (a *account) checkConditions(write awssim.Write) {
	for _, statement := range a.statements() {
		condition := statement.Get("Condition", "ForAllValues:StringEquals")
		for _, c := range write.Changes {
			allowed := slices.Contains(texts(condition.Get("route53:ChangeResourceRecordSetsActions")), c.Action) &&
				slices.Contains(texts(condition.Get("route53:ChangeResourceRecordSetsRecordTypes")), c.Set.Type)
			if condition != nil && !allowed {
				a.t.Errorf("the policy does not allow %+v", c)
			}
		}
	}
}

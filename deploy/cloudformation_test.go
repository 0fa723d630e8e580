// Package deploy holds the tests of the deployment files beside it. Those that
// need the daemon itself are in cmd/dnsd.
package deploy

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"dnsd/internal/model"
	"dnsd/internal/rules"
	"dnsd/internal/templatelint"
	"dnsd/internal/templatelint/cfn"
)

const (
	service  = "cloudformation/service.yaml"
	function = "cloudformation/function.yaml"
	zoneRole = "cloudformation/zone-role.yaml"
	server   = "cloudformation/server.yaml"
	fleet    = "cloudformation/fleet.yaml"
)

var templates = []string{service, function, zoneRole, server, fleet}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func load(t *testing.T, path string) *cfn.Template {
	t.Helper()
	template, err := cfn.Read(bytes.NewReader(readFile(t, path)))
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	t.Cleanup(func() {
		if err := template.Err(); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	})
	return template
}

func lint(t *testing.T, path string) []templatelint.Finding {
	t.Helper()
	findings, err := templatelint.Lint(bytes.NewReader(readFile(t, path)))
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return findings
}

// written spells a value as the template has it, whatever its key order.
func written(n *cfn.Node) string {
	if n == nil {
		return "absent"
	}
	if n.Kind == cfn.Scalar {
		return strconv.Quote(n.Text)
	}
	var parts []string
	for _, item := range n.Items {
		parts = append(parts, written(item))
	}
	if n.Kind == cfn.List {
		return "[" + strings.Join(parts, ", ") + "]"
	}
	for i, key := range n.Keys {
		parts[i] = key + ": " + parts[i]
	}
	slices.Sort(parts)
	return "{" + strings.Join(parts, ", ") + "}"
}

func TestTemplatesPassLint(t *testing.T) {
	for _, path := range templates {
		if findings := lint(t, path); len(findings) > 0 {
			t.Errorf("%s: %+v", path, findings)
		}
	}
}

func TestNoCycleOrDanglingDependencyUnderAnyConditions(t *testing.T) {
	for _, path := range templates {
		template := load(t, path)
		for s := range template.Scenarios() {
			for name := range template.Root.Get("Conditions").Fields() {
				s.Holds(name) // so that every combination is explored
			}
			for id := range template.Root.Get("Resources").Fields() {
				r := template.Resource(id)
				if !s.Creates(r) {
					continue
				}
				if s.WaitsFor(r, r) {
					t.Errorf("%s %v: %s waits for itself", path, s.Settings(), id)
				}
				for _, other := range s.Strings(r.Node, "DependsOn") {
					if !s.Creates(template.Resource(other)) {
						t.Errorf("%s %v: %s depends on %s, which is not created", path, s.Settings(), id, other)
					}
				}
			}
		}
	}
}

func TestServerWaitsForItsFunctionItsNetworkAndItsVolume(t *testing.T) {
	template := load(t, server)
	modes := map[[2]bool]bool{}
	for s := range template.Scenarios() {
		modes[[2]bool{s.Holds("HasFunction"), s.Holds("HasVolume")}] = true
		for _, id := range []string{"Route", "GatewayAttachment", "SubnetARoutes", "SubnetBRoutes", "Role", "Dnsd", "MountTargetA", "MountTargetB"} {
			if r := template.Resource(id); s.Creates(r) && !s.WaitsFor(template.Resource("Group"), r) {
				t.Errorf("%v: the group does not wait for %s", s.Settings(), id)
			}
		}
	}
	if len(modes) != 4 {
		t.Errorf("explored only %v", modes)
	}
}

func TestServerOpensWhatIsAskedForAndKeepsItsVolume(t *testing.T) {
	template := load(t, server)
	for protocol, want := range map[string]string{"tcp": "tcp", "udp": "udp", "both": "tcp udp"} {
		var got []string
		for _, rule := range template.With(map[string]string{"Protocol": protocol}).Elements(template.Resource("SecurityGroup").Property("SecurityGroupIngress")) {
			got = append(got, rule.Get("IpProtocol").Text)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s opens %v", protocol, got)
		}
	}
	if volume := template.Resource("FileSystem"); !strings.HasPrefix(volume.Get("DeletionPolicy").String(), "Retain") || volume.Get("UpdateReplacePolicy").String() != "Retain" {
		t.Error("the volume can be deleted with the stack")
	}
}

func TestAHostHasNoAccessToRoute53(t *testing.T) {
	for _, path := range []string{server, fleet} {
		if text := string(readFile(t, path)); strings.Contains(text, "route53:") {
			t.Errorf("%s grants it", path)
		}
	}
}

func groupConfig(template *cfn.Template, s *cfn.Scenario) rules.Config {
	var tags []model.Tag
	for _, tag := range s.Elements(template.Resource("Group").Property("Tags")) {
		tags = append(tags, model.Tag{Key: s.Get(tag, "Key").String(), Value: s.Get(tag, "Value").String()})
	}
	return rules.Parse("group", tags, rules.Options{})
}

func TestTagsSayWhatTheParametersAskFor(t *testing.T) {
	for name, c := range map[string]struct {
		path   string
		values map[string]string
		want   string
	}{
		"no DNS": {server, map[string]string{"AWS::StackName": "Game"}, "game:"},
		"its own function": {server, map[string]string{"Dnsd.Outputs.Owner": "Game", "HostedZoneId": "Z1", "RecordName": "play.example.com"},
			"game: [play.example.com] park=true"},
		"central": {server, map[string]string{"CentralOwner": "ops", "HostedZoneId": "Z1", "RecordName": "play.example.com"},
			"ops: [play.example.com] park=true"},
		"fleet": {fleet, map[string]string{"HostedZoneId": "Z1", "PoolName": "Web.example.com."},
			"default: [web.example.com {id}.web.example.com] park=false"},
	} {
		template := load(t, c.path)
		config := groupConfig(template, template.With(c.values))
		got := config.Owner + ":"
		for _, rule := range config.Rules {
			got += fmt.Sprintf(" %v park=%t", rule.Templates, rule.Empty.Park)
		}
		if got != c.want || len(config.Problems) > 0 {
			t.Errorf("%s: got %q with problems %v, want %q", name, got, config.Problems, c.want)
		}
	}
}

func TestHooksAreInlineAndNeverAbandon(t *testing.T) {
	for path, want := range map[string][]string{
		server: {"dnsd-drain autoscaling:EC2_INSTANCE_TERMINATING CONTINUE"},
		fleet:  {"dnsd-launch autoscaling:EC2_INSTANCE_LAUNCHING CONTINUE", "dnsd-drain autoscaling:EC2_INSTANCE_TERMINATING CONTINUE"},
	} {
		template := load(t, path)
		s := template.With(map[string]string{"HostedZoneId": "Z1", "RecordName": "play.example.com"})
		var got []string
		for _, hook := range s.Elements(template.Resource("Group").Property("LifecycleHookSpecificationList")) {
			got = append(got, fmt.Sprint(hook.Get("LifecycleHookName"), hook.Get("LifecycleTransition"), hook.Get("DefaultResult")))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", path, diff)
		}
	}
}

func TestAFleetsUpdateKeepsThePoolServingAtEverySize(t *testing.T) {
	template := load(t, fleet)
	for _, market := range []string{"OnDemand", "Spot"} {
		for maxSize := 1; maxSize <= 4; maxSize++ {
			for minSize := 0; minSize <= maxSize; minSize++ {
				s := template.With(map[string]string{"Market": market, "MinSize": strconv.Itoa(minSize), "MaxSize": strconv.Itoa(maxSize)})
				policy := s.Get(template.Resource("Group").Node, "UpdatePolicy", "AutoScalingRollingUpdate")
				kept, _ := strconv.Atoi(s.Get(policy, "MinInstancesInService").String())
				tooFew := kept < min(1, maxSize-1) || minSize < maxSize && kept < minSize
				if market == "Spot" && kept > 0 || market != "Spot" && (kept >= maxSize || tooFew) {
					t.Errorf("%s %d..%d keeps %d in service", market, minSize, maxSize, kept)
				}
				if s.Get(policy, "WaitOnResourceSignals").String() != "true" || s.Get(policy, "MaxBatchSize").String() != "1" {
					t.Errorf("%s %d..%d does not wait for each instance", market, minSize, maxSize)
				}
			}
		}
	}
}

// A change to these has CloudFormation roll the group.
func replacesInstances(template *cfn.Template, parameter string) bool {
	causes := []*cfn.Node{template.Resource("Group").Property("VPCZoneIdentifier"), template.Resource("LaunchTemplate").Node}
	// A security group that moves to another VPC gets a new id.
	causes = append(causes, template.Resource("SecurityGroup").Property("VpcId"))
	return slices.Contains(template.Inputs(causes...), parameter)
}

func TestEachParameterSaysWhetherItReplacesInstances(t *testing.T) {
	for _, path := range []string{server, fleet} {
		template := load(t, path)
		for name, parameter := range template.Root.Get("Parameters").Fields() {
			want := "change keeps the|and keeps the|terminates the"
			if replacesInstances(template, name) {
				want = "change replaces the"
			}
			if text := parameter.Get("Description").String(); !regexp.MustCompile(want).MatchString(text) {
				t.Errorf("%s: %s says %q, want %q", path, name, text, want)
			}
			// CloudFormation looks such a value up again at every update.
			if strings.HasPrefix(parameter.Get("Type").String(), "AWS::SSM::") {
				t.Errorf("%s: %s can change although nobody changed it", path, name)
			}
		}
	}
}

func TestTheNameMovesToASecondBalancerWhileBothHaveTargets(t *testing.T) {
	template := load(t, fleet)
	values := map[string]string{"LoadBalancer.DNSName": "first", "SecondLoadBalancer.DNSName": "second", "TargetGroup": "first", "SecondTargetGroup": "second"}
	led := "first"
	for _, step := range [][2]string{{"Balancer", "internal"}, {"SecondBalancer", "internet-facing"}, {"NameLeadsTo", "SecondBalancer"}, {"Balancer", "none"}} {
		values[step[0]] = step[1]
		s := template.With(values)
		attached, leads := s.Strings(template.Resource("Group").Property("TargetGroupARNs")), s.Get(template.Resource("BalancerRecord").Property("AliasTarget"), "DNSName").String()
		if !slices.Contains(attached, led) || !slices.Contains(attached, leads) {
			t.Errorf("%v moves the name from %s to %s while only %v have targets", step, led, leads, attached)
		}
		led = leads
	}
	if led != "second" {
		t.Errorf("the name leads to %s", led)
	}
}

func TestTheZoneRoleTrustsTheFunctionTheServiceAndTheOperators(t *testing.T) {
	const operator = "arn:aws:iam::111122223333:role/aws-reserved/sso.amazonaws.com/*Admin_*"
	role := load(t, zoneRole)
	s := role.With(map[string]string{"AWS::Partition": "aws", "ServiceAccountId": "111122223333", "OperatorArns": operator})
	trusted := s.Strings(role.Resource("Role").Property("AssumeRolePolicyDocument").Get("Statement").Items[0], "Condition", "ArnLike", "aws:PrincipalArn")
	for path, id := range map[string]string{service: "TaskRole", function: "Role"} {
		template := load(t, path)
		rolePath := template.With(map[string]string{"AWS::StackName": "dnsd"}).Get(template.Resource(id).Property("Path")).String()
		if diff := cmp.Diff([]string{"arn:aws:iam::111122223333:role" + rolePath + "*", operator}, trusted); diff != "" {
			t.Errorf("%s:\n%s", path, diff)
		}
	}
}

func TestTargetGroupAndAliasFollowTheBalancer(t *testing.T) {
	template := load(t, fleet)
	for _, id := range []string{"0123456789abcdef", "fedcba9876543210"} {
		s := template.With(map[string]string{
			"Balancer": "internal", "Port": "65535", "LoadBalancer.DNSName": id + ".example.com",
			"LoadBalancer": "arn:aws:elasticloadbalancing:eu-west-1:111122223333:loadbalancer/net/web/" + id,
		})
		if name := s.Get(template.Resource("TargetGroup").Property("Name")).String(); !strings.Contains(name, id) || len(name) > 32 {
			t.Errorf("the target group's name %q must hold %s within 32 characters", name, id)
		}
		if alias := s.Get(template.Resource("BalancerRecord").Property("AliasTarget"), "DNSName").String(); alias != id+".example.com" {
			t.Errorf("the alias points at %q", alias)
		}
	}
}

func TestZonePoliciesAgreeAndNameOnlyTheGivenZones(t *testing.T) {
	for _, partition := range []string{"aws", "aws-cn", "aws-us-gov", "aws-eusc"} {
		values := map[string]string{"AWS::Partition": partition, "ZoneIds": "Z1, Z2"}
		template, lambda, role := load(t, service), load(t, function), load(t, zoneRole)
		s := template.With(values)
		here := s.Get(s.Elements(template.Resource("TaskRole").Property("Policies"))[1], "PolicyDocument", "Statement")
		for path, other := range map[string]*cfn.Node{
			zoneRole: role.Resource("Role").Property("Policies").Items[0].Get("PolicyDocument", "Statement"),
			function: lambda.With(values).Get(lambda.Resource("ZonePolicy").Property("PolicyDocument"), "Statement"),
		} {
			if diff := cmp.Diff(written(here), written(other)); diff != "" {
				t.Errorf("service.yaml and %s differ:\n%s", path, diff)
			}
		}
		want := []string{"arn:" + partition + ":route53:::hostedzone/Z1", "arn:" + partition + ":route53:::hostedzone/Z2"}
		if diff := cmp.Diff(want, s.Strings(here.Items[0], "Resource")); diff != "" {
			t.Error(diff)
		}
	}
}

// The daemon's tests hold service.yaml to what dnsd does.
func TestTheFunctionMayDoLittleMoreThanTheService(t *testing.T) {
	action := regexp.MustCompile(`"(autoscaling|ec2|logs|route53|sqs|sts):\w+"`)
	actions := func(path string, ids ...string) (all []string) {
		for _, id := range ids {
			all = append(all, action.FindAllString(written(load(t, path).Resource(id).Node), -1)...)
		}
		return all
	}
	want := append(actions(service, "TaskRole"), `"logs:CreateLogStream"`, `"logs:PutLogEvents"`, `"sqs:ChangeMessageVisibility"`)
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(actions(function, "Role", "ZonePolicy")))); diff != "" {
		t.Error(diff)
	}
}

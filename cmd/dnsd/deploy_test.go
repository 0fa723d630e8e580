package main

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"dnsd/internal/awssim"
	"dnsd/internal/events"
	"dnsd/internal/reconcile"
	"dnsd/internal/templatelint/cfn"
)

// deployedStack is a template of deploy/cloudformation with values filled in.
type deployedStack struct {
	*cfn.Scenario
	template *cfn.Template
}

func deployStack(t *testing.T, name string, values map[string]string) deployedStack {
	t.Helper()
	template, err := cfn.Read(strings.NewReader(deployFile(t, "deploy/cloudformation/"+name)))
	if err != nil {
		t.Fatal(err)
	}
	return deployedStack{template.With(values), template}
}

func deployFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile("../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func (s deployedStack) property(id, name string) *cfn.Node {
	return s.Get(s.template.Resource(id).Property(name))
}

// statements returns those of a role's named inline policies.
func (s deployedStack) statements(role string, policies ...string) []*cfn.Node {
	var statements []*cfn.Node
	for _, policy := range s.Elements(s.property(role, "Policies")) {
		if slices.Contains(policies, policy.Get("PolicyName").String()) {
			statements = append(statements, s.Elements(policy, "PolicyDocument", "Statement")...)
		}
	}
	return statements
}

// parseDeployed parses a command line with only these DNSD_ variables set, each
// of which must belong to a flag: dnsd would silently ignore any other.
func parseDeployed(t *testing.T, env map[string]string, args ...string) *commands {
	t.Helper()
	for _, inherited := range os.Environ() {
		if name, _, _ := strings.Cut(inherited, "="); strings.HasPrefix(name, "DNSD_") {
			t.Setenv(name, "") // restores it afterwards
			if err := os.Unsetenv(name); err != nil {
				t.Fatal(err)
			}
		}
	}
	for name, value := range env {
		t.Setenv(name, value)
	}
	var cli commands
	parsed, err := newParser(&cli).Parse(args)
	if err != nil {
		t.Fatalf("dnsd %v: %v", args, err)
	}
	known := []string{"AWS_REGION"}
	for _, flag := range parsed.Flags() {
		known = append(known, flag.Envs...)
	}
	for name := range env {
		if !slices.Contains(known, name) {
			t.Errorf("dnsd %v does not read %s, only %v", args, name, known)
		}
	}
	return &cli
}

// assignments returns the lines of an environment file, commented out or not.
func assignments(text string) map[string]string {
	env := map[string]string{}
	for _, match := range regexp.MustCompile(`(?m)^#?([A-Z][A-Z0-9_]+)=(.*)$`).FindAllStringSubmatch(text, -1) {
		env[match[1]] = match[2]
	}
	return env
}

func (s deployedStack) container(t *testing.T) *commands {
	t.Helper()
	container := s.Elements(s.property("TaskDefinition", "ContainerDefinitions"))[0]
	env := map[string]string{}
	for _, variable := range s.Elements(container, "Environment") {
		env[s.Get(variable, "Name").String()] = s.Get(variable, "Value").String()
	}
	return parseDeployed(t, env, s.Strings(container, "Command")...)
}

func unitCommand(t *testing.T) []string {
	_, rest, _ := strings.Cut(deployFile(t, "deploy/systemd/dnsd.service"), "\nExecStart=/usr/bin/dnsd ")
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Fields(line)
}

// iamAudit compares what a daemon does on the simulator with what a policy grants.
type iamAudit struct {
	mu      sync.Mutex
	granted map[string]bool
	used    map[string]bool
}

// auditIAM watches every call. Grants and uses are spelled as actions, and as
// "Key=value" for the conditions on writes.
func auditIAM(sim *awssim.Sim, stack deployedStack, statements []*cfn.Node) *iamAudit {
	a := &iamAudit{granted: map[string]bool{}, used: map[string]bool{}}
	for _, statement := range statements {
		for _, action := range stack.Strings(statement, "Action") {
			a.granted[action] = true
		}
		for key, values := range statement.Get("Condition", "ForAllValues:StringEquals").Fields() {
			for _, value := range stack.Strings(values) {
				a.granted[strings.TrimPrefix(key, "route53:ChangeResourceRecordSets")+"="+value] = true
			}
		}
	}
	limitsNames := slices.ContainsFunc(slices.Collect(maps.Keys(a.granted)), func(grant string) bool {
		return strings.HasPrefix(grant, "NormalizedRecordNames=")
	})
	sim.Intercept(func(call awssim.Call) awssim.Fault {
		if call.Action != "sts:GetCallerIdentity" { // needs no permission
			a.use(call.Action)
		}
		return awssim.Fault{}
	})
	sim.OnWrite(func(write awssim.Write) {
		for _, change := range write.Changes {
			a.use("Actions=" + change.Action)
			a.use("RecordTypes=" + change.Set.Type)
			if limitsNames {
				a.use("NormalizedRecordNames=" + strings.TrimSuffix(change.Set.Name, "."))
			}
		}
	})
	return a
}

func (a *iamAudit) use(what string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.used[what] = true
}

func (a *iamAudit) check(t *testing.T) {
	t.Helper()
	for _, action := range []string{"autoscaling:DescribeScalingActivities", "route53:GetHostedZoneLimit", "sqs:GetQueueAttributes"} {
		a.use(action) // by dnsd doctor
	}
	if diff := cmp.Diff(slices.Sorted(maps.Keys(a.granted)), slices.Sorted(maps.Keys(a.used))); diff != "" {
		t.Errorf("the policy differs from what dnsd does (-granted +used):\n%s", diff)
	}
}

// runDeployed runs the daemon on the simulator until stop, which returns its log.
func runDeployed(t *testing.T, sim *awssim.Sim, cli *commands) (stop func() string) {
	t.Helper()
	opts, err := cli.Run.options()
	if err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	opts.Log = cli.Run.logger(&log)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- reconcile.New(sim.AWSConfig("dnsd"), opts).Run(ctx) }()
	return func() string {
		cancel()
		if err := <-done; err != nil {
			t.Errorf("dnsd run: %v", err)
		}
		return log.String()
	}
}

func TestDeployServiceGrantsExactlyWhatTheDaemonDoes(t *testing.T) {
	for name, role := range map[string]string{"zones here": "", "zones elsewhere": "arn:aws:iam::444455556666:role/zones"} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { testDeployedService(t, role) })
		})
	}
}

func testDeployedService(t *testing.T, role string) {
	sim := awssim.New(awssim.Config{Propagation: 30 * time.Second, Order: 1})
	defer sim.Close()
	zone, reverse, queue := sim.AddZone("example.com", true), sim.AddZone("10.in-addr.arpa", true), sim.AddQueue("dnsd")
	sim.AttachRule(queue)
	values := map[string]string{
		"AWS::Region": sim.Region(), "ZoneIds": zone + "," + reverse, "Queue": queue,
		"Adopt": "old.example.com,older.example.com", "Hooks": "lifecycle-*",
	}
	if role != "" {
		values["Route53RoleArn"], values["Route53ExternalId"] = role, "word"
		sim.AddRole(role, "word")
		sim.RequireRole(zone, role)
		sim.RequireRole(reverse, role)
	}
	stack := deployStack(t, "service.yaml", values)
	statements := stack.statements("TaskRole", "fleet", "zones")
	if role != "" {
		statements = append(statements, deployStack(t, "zone-role.yaml", values).statements("Role", "zones")...)
	}
	audit := auditIAM(sim, stack, statements)

	sim.AddGroup("db", map[string]string{
		"dnsd:name": "db.example.com db-{n}.example.com", "dnsd:address": "private ipv6",
		"dnsd:srv": "_db._tcp.example.com:5432", "dnsd:ptr": "true", "dnsd:drain": "true",
	})
	members := sim.LaunchMany("db", 2, awssim.LaunchOptions{IPv6: true, Spot: true})
	sim.Launch("db", awssim.LaunchOptions{Warm: true})
	stop := runDeployed(t, sim, stack.container(t))
	time.Sleep(2 * time.Minute)
	sim.MarkSpot(members[0].ID)
	sim.Terminate(members[0].ID)
	time.Sleep(5 * time.Minute)
	sim.DeleteTag("db", "dnsd:drain")
	time.Sleep(2 * time.Minute)
	stop()

	if got := sim.Values(zone, "db.example.com", "A"); !slices.Equal(got, []string{members[1].PrivateIP}) {
		t.Errorf("db.example.com is %v, want %s", got, members[1].PrivateIP)
	}
	audit.check(t)
}

// The story of server.yaml: the first launch event is lost, as dnsd starts on
// the instance itself, and Stopped parks the name before the host goes.
func TestDeployServerPublishesParksAndGrantsExactlyWhatThatTakes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const name = "play.example.com"
		sim := awssim.New(awssim.Config{Propagation: 30 * time.Second, Order: 1})
		defer sim.Close()
		zone, queue := sim.AddZone("example.com", false), sim.AddQueue("game")
		sim.Put(zone, awssim.RecordSet{Name: name, Type: "A", TTL: 60, Values: []string{"198.51.100.7"}})
		stack := deployStack(t, "server.yaml", map[string]string{
			"AWS::Region": sim.Region(), "AWS::StackName": "My-Game", "HostedZoneId": zone, "RecordName": name, "Queue": queue,
		})
		audit := auditIAM(sim, stack, stack.statements("Role", "dnsd"))

		group, tags := stack.property("Group", "AutoScalingGroupName").String(), map[string]string{}
		for _, tag := range stack.Elements(stack.property("Group", "Tags")) {
			tags[stack.Get(tag, "Key").String()] = stack.Get(tag, "Value").String()
		}
		sim.AddGroup(group, tags)
		hook := stack.Elements(stack.property("Group", "LifecycleHookSpecificationList"))[0]
		timeout, err := time.ParseDuration(hook.Get("HeartbeatTimeout").String() + "s")
		if err != nil {
			t.Fatal(err)
		}
		sim.AddHook(group, awssim.Hook{
			Name: hook.Get("LifecycleHookName").String(), Transition: hook.Get("LifecycleTransition").String(),
			DefaultResult: hook.Get("DefaultResult").String(), Timeout: timeout,
		})
		server := sim.Launch(group, awssim.LaunchOptions{Spot: true})
		sim.AttachRule(queue)

		userData := stack.Get(stack.property("LaunchTemplate", "LaunchTemplateData").Get("UserData", "Fn::Base64"))
		stop := runDeployed(t, sim, parseDeployed(t, assignments(userData.String()), unitCommand(t)...))
		time.Sleep(time.Minute)
		if got := sim.Values(zone, name, "A"); !slices.Equal(got, []string{server.PublicIP}) {
			t.Errorf("%s is %v, want %s", name, got, server.PublicIP)
		}

		var atRelease []string
		sim.OnActionEnd(func(action awssim.Action) {
			atRelease = append(sim.Values(zone, name, "A"), "released by "+action.EndedBy)
		})
		sim.Terminate(server.ID)
		time.Sleep(5 * time.Minute)
		stop()
		if want := []string{"192.0.2.1", "released by dnsd"}; !slices.Equal(atRelease, want) {
			t.Errorf("as the host went: %q, want %q", atRelease, want)
		}
		audit.check(t)
	})
}

func TestDeployAlarmSeesLastingProblemsInEachOfItsPeriods(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim := awssim.New(awssim.Config{Order: 1})
		defer sim.Close()
		sim.AddGroup("web", map[string]string{"dnsd:name": "{typo}.example.com"})
		stack := deployStack(t, "service.yaml", map[string]string{"ZoneIds": sim.AddZone("example.com", true), "Queue": sim.AddQueue("dnsd")})
		period, err := time.ParseDuration(stack.property("LastingProblemsAlarm", "Period").String() + "s")
		if err != nil {
			t.Fatal(err)
		}
		const periods = 3
		start := time.Now()
		stop := runDeployed(t, sim, stack.container(t))
		time.Sleep(periods*period - time.Second)

		counted := map[time.Duration]bool{}
		for line := range strings.Lines(stop()) {
			var entry struct {
				Time  string `json:"time"`
				Msg   string `json:"msg"`
				Count int    `json:"count"`
			}
			if err := json.Unmarshal([]byte(line), &entry); err != nil {
				t.Fatalf("%v in the log line %s", err, line)
			}
			at, err := time.Parse("2006-01-02T15:04:05Z0700", entry.Time)
			if err != nil {
				t.Fatal(err)
			}
			if stack.property("ProblemsMetric", "FilterPattern").String() == `{ $.msg = "`+entry.Msg+`" }` && entry.Count > 0 {
				counted[at.Sub(start).Truncate(period)] = true
			}
		}
		if len(counted) != periods {
			t.Errorf("the metric filter matches in the periods %v, want all %d", counted, periods)
		}
	})
}

func TestDeployCommandLinesParse(t *testing.T) {
	parseDeployed(t, assignments(deployFile(t, "deploy/systemd/dnsd.env")), unitCommand(t)...)

	service := deployStack(t, "service.yaml", nil)
	check := service.Strings(service.Elements(service.property("TaskDefinition", "ContainerDefinitions"))[0], "HealthCheck", "Command")
	if check[0] != "CMD" || !strings.Contains(deployFile(t, "Dockerfile"), `ENTRYPOINT ["`+check[1]+`"]`) {
		t.Errorf("the health check %q needs a shell, or a program that the image lacks", check)
	}
	parseDeployed(t, nil, check[2:]...)

	server := deployStack(t, "server.yaml", map[string]string{"AWS::StackName": "game", "HostedZoneId": "Z1"})
	_, purge, _ := strings.Cut(server.Get(server.template.Root, "Outputs", "PurgeCommand", "Value").String(), " dnsd ")
	parseDeployed(t, nil, strings.Fields(purge)...)
}

func TestDeployRulesMatchEveryEventThatDnsdReads(t *testing.T) {
	for file, sources := range map[string][]string{
		"service.yaml": slices.Collect(maps.Keys(events.DetailTypes)),
		// EC2's events name no group, and tell a lone server nothing it can act on.
		"server.yaml": {"aws.autoscaling"},
	} {
		stack := deployStack(t, file, nil)
		for _, source := range sources {
			for _, detailType := range events.DetailTypes[source] {
				if !slices.ContainsFunc(stack.template.OfType("AWS::Events::Rule"), func(rule *cfn.Resource) bool {
					return stack.matches(rule.Property("EventPattern"), source, detailType)
				}) {
					t.Errorf("%s: no rule matches %q from %s", file, detailType, source)
				}
			}
		}
	}
}

func (s deployedStack) matches(pattern *cfn.Node, source, detailType string) bool {
	return slices.Contains(s.Strings(pattern, "source"), source) &&
		slices.ContainsFunc(s.Elements(pattern, "detail-type"), func(n *cfn.Node) bool {
			return n.Text == detailType || n.Get("prefix") != nil && strings.HasPrefix(detailType, n.Get("prefix").Text)
		})
}

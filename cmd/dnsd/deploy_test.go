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

	function, env := deployStack(t, "function.yaml", map[string]string{"ZoneIds": "Z1,Z2", "Queue": "https://sqs.invalid/1/dnsd"}), map[string]string{}
	for name, value := range function.property("Function", "Environment").Get("Variables").Fields() {
		env[name] = function.Get(value).String()
	}
	parseDeployed(t, env, "run")
}

func TestDeployRulesMatchEveryEventThatDnsdReads(t *testing.T) {
	for _, file := range []string{"service.yaml", "function.yaml"} {
		stack := deployStack(t, file, nil)
		for source, detailTypes := range events.DetailTypes {
			for _, detailType := range detailTypes {
				if !slices.ContainsFunc(stack.template.OfType("AWS::Events::Rule"), func(rule *cfn.Resource) bool {
					return matches(rule.Property("EventPattern"), source, detailType)
				}) {
					t.Errorf("%s: no rule matches %q from %s", file, detailType, source)
				}
			}
		}
	}
}

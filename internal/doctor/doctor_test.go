package doctor

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"dnsd/internal/awssim"
	"dnsd/internal/fleet"
	"dnsd/internal/reconcile"
	"dnsd/internal/route53"
)

// installation starts out with nothing to warn about.
type installation struct {
	*awssim.Sim
	zone, queue string
	opts        reconcile.Options
}

func install(t *testing.T) *installation { return installOn(t, awssim.Config{Order: 1}) }

func installOn(t *testing.T, cfg awssim.Config) *installation {
	sim := awssim.New(cfg)
	t.Cleanup(sim.Close)
	in := &installation{Sim: sim, zone: sim.AddZone("example.com", true), queue: sim.AddQueue("dnsd")}
	sim.AttachRule(in.queue)
	sim.SetRedrive(in.queue, sim.AddQueue("dead"), 5)
	sim.AddGroup("web", map[string]string{"dnsd:name": "web.example.com"})
	sim.Launch("web", awssim.LaunchOptions{})
	in.opts = reconcile.Options{Zones: []route53.ZoneRef{{ID: in.zone}}, Queue: in.queue, Rate: reconcile.DefaultRate, Interval: reconcile.DefaultInterval}
	return in
}

func (in *installation) deny(action string) {
	in.Intercept(func(call awssim.Call) awssim.Fault {
		if call.Action == action {
			return awssim.Fault{Code: "AccessDenied", Status: 403}
		}
		return awssim.Fault{}
	})
}

// expect matches each pattern against a finding, spelled "level check: detail.
// remedy". Every warning and failure must be matched, and have a remedy.
func (in *installation) expect(t *testing.T, patterns ...string) Report {
	t.Helper()
	report := Examine(t.Context(), in.AWSConfig("dnsd"), in.opts)
	unmatched := slices.Clone(patterns)
	for _, f := range report.Findings {
		line := fmt.Sprintf("%s %s: %s. %s", f.Level, f.Check, f.Detail, f.Remedy)
		t.Log(line)
		i := slices.IndexFunc(unmatched, func(pattern string) bool { return regexp.MustCompile("^" + pattern).MatchString(line) })
		if i >= 0 {
			unmatched = slices.Delete(unmatched, i, i+1)
		}
		if (f.Level == Warning || f.Level == Failure) && (i < 0 || f.Remedy == "") {
			t.Errorf("unexpected, or without a remedy: %s", line)
		}
	}
	if len(unmatched) > 0 {
		t.Errorf("no finding is like %q", unmatched)
	}
	return report
}

func TestReportsExactlyTheCallsItMakesAndMakesNoneWithAnEffect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := install(t)
		in.SetTag("web", "dnsd:drain", "true")
		var mu sync.Mutex
		var called []string
		in.Intercept(func(call awssim.Call) awssim.Fault {
			mu.Lock()
			defer mu.Unlock()
			if call.Action != "sts:GetCallerIdentity" { // needs no permission
				called = append(called, call.Action)
			}
			return awssim.Fault{}
		})
		report := in.expect(t, "warn hooks: group web has dnsd:drain, but not the hook")
		var allowed []string
		for _, f := range report.Findings {
			if f.Check == Permissions {
				allowed = append(allowed, f.Detail)
			}
		}
		if diff := cmp.Diff(slices.Compact(slices.Sorted(slices.Values(called))), allowed); diff != "" {
			t.Errorf("-called +reported:\n%s", diff)
		}
		for _, action := range called {
			if !regexp.MustCompile(`:(Describe|Get|List)`).MatchString(action) || slices.Contains(report.Untried, action) {
				t.Errorf("doctor called %s", action)
			}
		}
	})
}

func TestNamesEachMissingPermissionOnce(t *testing.T) {
	for _, action := range strings.Fields(`
		autoscaling:DescribeAutoScalingGroups autoscaling:DescribeLifecycleHooks autoscaling:DescribeWarmPool
		ec2:DescribeInstances ec2:DescribeSpotInstanceRequests sqs:GetQueueAttributes route53:GetChange
		route53:GetHostedZone route53:GetHostedZoneLimit route53:ListHostedZonesByName route53:ListResourceRecordSets`) {
		t.Run(action, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				in := install(t)
				in.Launch("web", awssim.LaunchOptions{Spot: true})
				in.Launch("web", awssim.LaunchOptions{Warm: true})
				in.opts.Zones = append(in.opts.Zones, route53.ZoneRef{Name: "example.com"})
				in.deny(action)
				report := in.expect(t, "fail permissions: "+action+" is denied.*Allow "+action+" ")
				if slices.Contains(report.Findings, Finding{Permissions, OK, action, ""}) {
					t.Error("it is also reported as allowed")
				}
			})
		})
	}
}

func TestPermissionsThatDnsdCanDoWithoutAreWarnings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := install(t)
		in.deny("autoscaling:DescribeScalingActivities")
		in.AddHook("web", awssim.Hook{Name: "dnsd-drain", Transition: awssim.Terminating, Metadata: fleet.MadeByDnsd})
		in.expect(t, "warn permissions: autoscaling:DescribeScalingActivities is denied", "warn hooks: group web has the hook .*autoscaling:DeleteLifecycleHook")
	})
}

func TestChecksTheHooksOfMoreGroupsThanAutoScalingTakesAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := installOn(t, awssim.Config{Order: 1, ScalingCalls: awssim.Bucket{Burst: 20, PerSecond: 4}})
		for i := range 200 {
			name := fmt.Sprint("g", i)
			in.AddGroup(name, map[string]string{"dnsd:name": name + ".example.com"})
			in.AddHook(name, awssim.Hook{Name: "dnsd-drain", Transition: awssim.Terminating})
		}
		in.expect(t, "ok permissions: autoscaling:DescribeLifecycleHooks", "ok hooks: dnsd completes 200 hooks")
	})
}

func TestFindings(t *testing.T) {
	policy := func(statement string) func(*installation) {
		return func(in *installation) { in.SetQueueAttribute(in.queue, "Policy", `{"Statement":`+statement+`}`) }
	}
	hook := func(name, transition, result string, globs ...string) func(*installation) {
		return func(in *installation) {
			in.AddHook("web", awssim.Hook{Name: name, Transition: transition, DefaultResult: result, Timeout: time.Minute})
			in.opts.Hooks = globs
		}
	}
	zone := func(name string, private bool) func(*installation) {
		return func(in *installation) {
			in.opts.Zones = append(in.opts.Zones, route53.ZoneRef{ID: in.AddZone(name, private)})
		}
	}
	guardrail := func(name string, enabled bool) func(*installation) {
		return func(in *installation) { in.ListGuardrail(in.zone, name, enabled) }
	}
	pool := func(members int, tags ...string) func(*installation) {
		return func(in *installation) {
			in.AddGroup("big", map[string]string{"dnsd:name": "big.example.com"})
			for pair := range slices.Chunk(tags, 2) {
				in.SetTag("big", pair[0], pair[1])
			}
			in.LaunchMany("big", members, awssim.LaunchOptions{IPv6: true})
		}
	}
	checked := func(status string) func(*installation) {
		return func(in *installation) {
			in.AddGroup("app", map[string]string{"dnsd:name": "app.example.com", "dnsd:ready": "checks"})
			in.SetApplicationStatus(in.Launch("app", awssim.LaunchOptions{}).ID, status)
		}
	}
	const nobodySends = "warn queue: its policy lets neither"
	for name, c := range map[string]struct {
		spoil func(*installation)
		want  []string
	}{
		"nothing wrong": {func(*installation) {}, []string{"ok tags: 1 group with 1 name", "note zone: .* for 900s", "note tags: DNS is behind the fleet by 1 write"}},
		"unknown keys": {func(in *installation) {
			in.Intercept(func(awssim.Call) awssim.Fault { return awssim.Fault{Code: "InvalidClientTokenId", Status: 403} })
		}, []string{"fail identity: .*valid credentials"}},
		"no warm pool to read": {func(in *installation) { in.deny("autoscaling:DescribeWarmPool") }, []string{"note permissions: autoscaling:DescribeWarmPool is denied"}},

		"two wrong zones": {func(in *installation) {
			in.AddZone("example.com", false)
			in.opts.Zones = []route53.ZoneRef{{Name: "example.net"}, {Name: "example.com"}, {ID: in.zone}}
		}, []string{"fail zone: --zone example.net: .* Check the spelling", "fail zone: --zone example.com is ambiguous", "ok zone: example.com", "note tags: names were not checked"}},
		"one zone denied": {func(in *installation) {
			other := in.AddZone("example.org", true)
			in.DenyZone(other, true)
			in.opts.Zones = append(in.opts.Zones, route53.ZoneRef{ID: other})
		}, []string{"fail permissions: route53:GetHostedZone is denied on zone Z", "ok zone: example.com"}},
		"another account's zone": {func(in *installation) { in.RequireRole(in.zone, "arn:aws:iam::444455556666:role/zones") },
			[]string{"fail zone: zone Z.* belongs to another account.*--route53-role"}},
		"wrong clock": {func(in *installation) { in.SetClockSkew(-time.Hour) }, []string{"fail identity: .*clock.*NTP"}},

		"reverse zone of a /8":             {zone("10.in-addr.arpa", true), []string{"warn zone: .*never asks 10.in-addr.arpa"}},
		"reverse zone of a /16":            {zone("0.10.in-addr.arpa", true), []string{"note zone: .*0.10.in-addr.arpa .* only if"}},
		"reverse zone of a /24":            {zone("0.0.10.in-addr.arpa", true), []string{"ok zone: 0.0.10.in-addr.arpa"}},
		"public zone of private addresses": {zone("1.168.192.in-addr.arpa", false), []string{"warn zone: .*never asks 1.168.192.in-addr.arpa.*private zone"}},
		"public zone of public addresses":  {zone("18.198.in-addr.arpa", false), []string{"ok zone: 18.198.in-addr.arpa"}},

		"guardrail on queried records": {guardrail("ACTIVE_RECORD_CHECK", true), []string{"warn zone: .*ACTIVE_RECORD_CHECK.* parks"}},
		"guardrail on alias targets":   {guardrail("ALIAS_TARGET_CHECK", true), []string{"note zone: .*ALIAS_TARGET_CHECK"}},
		"disabled guardrail":           {guardrail("ACTIVE_RECORD_CHECK", false), []string{"ok zone: example.com"}},
		"unreadable guardrails": {func(in *installation) {
			in.opts.Zones = []route53.ZoneRef{{Name: "example.com"}}
			in.deny("route53:GetHostedZone")
		}, []string{"note zone: the change guardrails .* were not checked"}},

		// The header, the question and EDNS take 44 bytes, an A record 16 and an AAAA record 28.
		"largest answer that fits": {pool(74), []string{"ok tags: 2 groups"}},
		"large A answer":           {pool(75), []string{"warn tags: .*big.example.com A takes 1244 bytes.* Set dnsd:routing = multivalue"}},
		"large AAAA answer":        {pool(43, "dnsd:address", "ipv6"), []string{"warn tags: .*big.example.com AAAA takes 1248 bytes"}},
		"large SRV answer":         {pool(30, "dnsd:name", "{id}.example.com", "dnsd:srv", "_http._tcp.example.com:80"), []string{"warn tags: .*_http._tcp.example.com SRV takes.*TCP. Split"}},
		"too many for multivalue":  {pool(101), []string{"warn tags: .*big.example.com A takes.*TCP. Split"}},
		"large weighted answer":    {pool(75, "dnsd:weight", "5"), []string{"warn tags: .*big.example.com A takes 1244 bytes.*TCP. Split"}},
		"multivalue answer":        {pool(100, "dnsd:routing", "multivalue"), []string{"ok tags: 2 groups"}},

		"no member has the tag": {pool(2, "dnsd:ready", "tag:Up"), []string{"warn tags: .*none is ready for big.example.com"}},
		"check passes":          {checked("ok"), []string{"ok tags: 2 groups"}},
		"check has yet to pass": {checked("initializing"), []string{"warn tags: .*none is ready for app.example.com"}},
		"check fails":           {checked("impaired"), []string{"warn tags: .*none is ready for app.example.com"}},

		"full zone": {func(in *installation) { in.SetZoneLimit(in.zone, 3) }, []string{"fail zone: .* holds 2 of 3 record sets: room for 0"}},
		"nearly full zone": {func(in *installation) {
			for i := range 88 {
				in.Put(in.zone, awssim.RecordSet{Name: fmt.Sprintf("h%d.example.com", i), Type: "A", Values: []string{"10.9.9.9"}})
			}
			in.SetZoneLimit(in.zone, 100)
		}, []string{"warn zone: .* room for 5 more names"}},
		"brief negative caching": {func(in *installation) {
			in.Put(in.zone, awssim.RecordSet{Name: "example.com", Type: "SOA", TTL: 900, Values: []string{"a. b. 1 7200 900 1209600 30"}})
		}, []string{"ok zone: .* for 30s"}},

		"no queue":      {func(in *installation) { in.opts.Queue = "" }, []string{"note queue: .* up to 10s"}},
		"missing queue": {func(in *installation) { in.opts.Queue += "-typo" }, []string{"fail queue: .*-typo does not exist in eu-west-1"}},
		"backlog": {func(in *installation) {
			for range 1000 {
				in.Send(in.queue, "{}")
			}
		}, []string{`warn queue: .* 100\d messages waiting`}},
		"no redrive":   {func(in *installation) { in.SetQueueAttribute(in.queue, "RedrivePolicy", "") }, []string{"warn queue: it has no dead-letter queue"}},
		"one receive":  {func(in *installation) { in.SetRedrive(in.queue, in.AddQueue("other"), 1) }, []string{"warn queue: its maxReceiveCount is 1"}},
		"AWS's key":    {func(in *installation) { in.SetQueueAttribute(in.queue, "KmsMasterKeyId", "alias/aws/sqs") }, []string{"fail queue: .*alias/aws/sqs"}},
		"customer key": {func(in *installation) { in.SetQueueAttribute(in.queue, "KmsMasterKeyId", "alias/mine") }, []string{"note queue: .*kms:GenerateDataKey"}},
		"no policy":    {func(in *installation) { in.SetQueueAttribute(in.queue, "Policy", "") }, []string{nobodySends}},
		"odd policy":   {policy(`7`), []string{"note queue: its policy has a form"}},
		"other action": {policy(`{"Effect":"Allow","Principal":{"Service":"events.amazonaws.com"},"Action":"sqs:Receive*"}`), []string{nobodySends}},
		"own account":  {policy(`{"Effect":"Allow","Principal":{"AWS":"111122223333"},"Action":"SQS:*"}`), []string{nobodySends}},
		"SNS":          {policy(`[{"Effect":"Allow","Principal":{"Service":["sns.amazonaws.com"]},"Action":["SQS:Send*"]}]`), []string{`ok queue: .* to sns.amazonaws.com\. `}},
		"open policy":  {policy(`{"Effect":"Allow","Principal":"*","Action":"*"}`), []string{"warn queue: its policy lets anyone"}},
		"TLS only": {policy(`[{"Effect":"Allow","Principal":{"AWS":"*"},"Action":"sqs:SendMessage","Condition":{"ArnEquals":{"aws:SourceArn":"rule"}}},
			{"Effect":"Deny","Principal":"*","Action":"sqs:*","Condition":{"Bool":{"aws:SecureTransport":false}}}]`), []string{"ok queue: its policy allows"}},
		"denial": {policy(`{"Effect":"Deny","Principal":{"Service":"events.amazonaws.com"},"Action":"sqs:*"}`), []string{"warn queue: its policy denies", nobodySends}},

		"mistyped tag":    {func(in *installation) { in.SetTag("web", "dnsd:ttl", "soon") }, []string{`fail tags: group web, tag dnsd:ttl="soon"`}},
		"name in no zone": {func(in *installation) { in.SetTag("web", "dnsd:name", "web.example.net") }, []string{"fail tags: group web, tag dnsd:name"}},
		"paused":          {func(in *installation) { in.SetTag("web", "dnsd:pause", "true") }, []string{"warn tags: .*paused"}},
		"wrong owner":     {func(in *installation) { in.opts.Owner = "blue" }, []string{"warn tags: of 1 group .* none is tagged", `note tags: left to other owners: web \(default\)`, "ok permissions: autoscaling:DescribeLifecycleHooks"}},
		"meltwater's tag": {func(in *installation) {
			in.AddGroup("old", map[string]string{"asg:hostname_pattern": "old-#instanceid.example.com@" + in.zone})
		}, []string{"note tags: asg:hostname_pattern is ignored on old"}},
		"many problems": {func(in *installation) {
			for i := range 25 {
				in.SetTag("web", fmt.Sprint("dnsd:typo", i), "x")
			}
		}, append(slices.Repeat([]string{"fail tags: group web"}, 20), "note tags: and 5 more")},

		"unanswered DNS hook": {hook("Update-Route-53", awssim.Launching, awssim.Abandon), []string{"warn hooks: .* matches no --hook.* terminated after 1m0s. Give dnsd --hook Update-Route-53"}},
		"harmless DNS hook":   {hook("update-dns", awssim.Launching, awssim.Continue), []string{"ok hooks: dnsd completes 0 hooks"}},
		"another's hook":      {hook("lifecycle-backup", awssim.Terminating, awssim.Abandon), []string{"ok hooks: dnsd completes 0 hooks"}},
		"matched hook":        {hook("old-dns", awssim.Terminating, awssim.Abandon, "old-*", "new-*"), []string{"ok hooks: dnsd completes 1 hook", `note hooks: --hook "new-\*"`}},
		"own hook abandons":   {hook("dnsd-launch", awssim.Launching, awssim.Abandon), []string{"warn hooks: .* while dnsd is down"}},
		"meltwater's hook": {func(in *installation) {
			in.SetTag("web", "asg:hostname_pattern", "old-#instanceid.example.com@"+in.zone)
			hook("lifecycle-terminating", awssim.Terminating, awssim.Abandon)(in)
		}, []string{"warn hooks: hook lifecycle-terminating .* each termination waits"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				in := install(t)
				c.spoil(in)
				in.expect(t, c.want...)
			})
		})
	}
}

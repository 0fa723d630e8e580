package main

import (
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"dnsd/internal/awssim"
	"dnsd/internal/lambdasim"
)

// addresses returns the A records of all zones, and counts the markers.
func (a *account) addresses(zones ...string) (records []string, markers int) {
	for _, zone := range zones {
		for _, set := range a.Records(zone) {
			switch set.Type {
			case "A":
				records = append(records, set.Name+" "+strings.Join(set.Values, ","))
			case "TXT":
				markers++
			}
		}
	}
	return records, markers
}

func (a *account) running() (instances []awssim.Instance) {
	return slices.DeleteFunc(a.Instances(), func(in awssim.Instance) bool { return in.State != "running" })
}

// serverStory is a stack of server.yaml and the two zones that it may use.
type serverStory struct {
	*account
	stack      *stack
	parameters map[string]string
	zones      []string
}

func (s *serverStory) deploy(changes ...string) {
	s.t.Helper()
	for pair := range slices.Chunk(changes, 2) {
		s.parameters[pair[0]] = pair[1]
	}
	if err := s.stack.deploy(deployFile(s.t, "deploy/cloudformation/server.yaml"), maps.Clone(s.parameters)); err != nil {
		s.t.Fatalf("%v: %v", changes, err)
	}
}

// difference compares the zones with one record and its marker, or with none.
func (s *serverStory) difference(record ...string) string {
	got, markers := s.addresses(s.zones...)
	return cmp.Diff(record, got) + cmp.Diff(len(record), markers)
}

func (s *serverStory) want(step string, record ...string) {
	s.t.Helper()
	if diff := s.difference(record...); diff != "" {
		s.t.Fatalf("%s (-want +got):\n%s", step, diff)
	}
}

func (s *serverStory) server() awssim.Instance {
	s.t.Helper()
	running := s.running()
	if len(running) != 1 {
		s.t.Fatalf("%d servers are running", len(running))
	}
	return running[0]
}

func TestTheServersStackKeepsItsNameRightFromCreationToDeletion(t *testing.T) {
	if testing.Short() {
		t.Skip("each of its custom resources waits for some seconds")
	}
	t.Parallel()
	a := newAccount(t)
	com, org := a.AddZone("example.com", false), a.AddZone("example.org", false)
	a.Put(com, awssim.RecordSet{Name: "play.example.com", Type: "A", TTL: 1, Values: []string{"198.51.100.7"}})
	s := &serverStory{account: a, stack: &stack{account: a, name: "My-Game"}, zones: []string{com, org}, parameters: map[string]string{
		"HostedZoneId": com, "RecordName": "play.example.com", "Ttl": "1", "ArtifactBucket": "bucket", "ArtifactKey": "dnsd/1.zip", "AllowedCidr": "0.0.0.0/0",
	}}
	a.OnActionEnd(func(action awssim.Action) {
		in, _ := a.Instance(action.InstanceID)
		records, _ := a.addresses(com, org)
		published := slices.ContainsFunc(records, func(record string) bool { return strings.HasSuffix(record, " "+in.PublicIP) })
		if in.State == "running" && (action.EndedBy != "dnsd" || published) {
			t.Errorf("%s was released by %s while the zones held %v", in.PublicIP, action.EndedBy, records)
		}
	})

	a.losing.Store(true)
	s.deploy()
	a.losing.Store(false)
	first := s.server()
	s.want("created with the first launch event lost", "play.example.com. "+first.PublicIP)
	if answers := a.MayAnswer(com, "play.example.com", "A"); len(answers) != 1 || len(a.missed) > 0 {
		t.Fatalf("the stack is complete while servers answer %v, or these events had no rule: %v", answers, a.missed)
	}

	a.MarkSpot(first.ID)
	a.Kill(first.ID)
	eventually(t, "the reclaimed address to leave", func() bool { return s.difference("play.example.com. 192.0.2.1") == "" })
	a.TerminateForReplacement(first.ID)
	second := a.Launch(first.Group, awssim.LaunchOptions{Spot: true})
	eventually(t, "the replacement to be published", func() bool { return s.difference("play.example.com. "+second.PublicIP) == "" })

	s.deploy("State", "Stopped")
	s.want("stopped", "play.example.com. 192.0.2.1")
	s.deploy("State", "Running")
	kept := s.server()
	s.want("running again", "play.example.com. "+kept.PublicIP)

	s.deploy("RecordName", "game.example.com")
	s.want("a new name", "game.example.com. "+kept.PublicIP)
	s.deploy("HostedZoneId", org, "RecordName", "game.example.org")
	s.want("a new zone", "game.example.org. "+kept.PublicIP)
	s.deploy("ArtifactKey", "dnsd/2.zip", "AllowedCidr", "203.0.113.0/24", "Protocol", "both", "Port", "27015")
	if s.server().ID != kept.ID {
		t.Fatal("a change that should keep the server has replaced it")
	}
	s.deploy("Volume", "new")
	if s.want("a new server", "game.example.org. "+s.server().PublicIP); s.server().ID == kept.ID {
		t.Fatal("the volume has not been mounted on a new server")
	}
	s.deploy("HostedZoneId", "", "RecordName", "")
	s.want("no name")
	s.deploy("HostedZoneId", org, "RecordName", "game.example.org")

	for _, next := range []string{"Another-Game", ""} {
		if err := s.stack.delete(); err != nil {
			t.Fatal(err)
		}
		if s.want("deleted"); next != "" {
			s.stack = &stack{account: a, name: next}
			s.deploy()
			s.want("a stack of another name", "game.example.org. "+s.server().PublicIP)
		}
	}
}

func TestTheServersStackFailsIfItsNameIsTaken(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	zone := a.AddZone("example.com", false)
	a.Put(zone, awssim.RecordSet{Name: "play.example.com", Type: "CNAME", TTL: 60, Values: []string{"elsewhere.example.org."}})
	s := &stack{account: a, name: "game"}
	err := s.deploy(deployFile(t, "deploy/cloudformation/server.yaml"), map[string]string{
		"HostedZoneId": zone, "RecordName": "play.example.com", "ArtifactBucket": "bucket", "ArtifactKey": "dnsd/1.zip",
	})
	if err == nil || !strings.Contains(err.Error(), "Published: play.example.com") || !strings.Contains(err.Error(), "CNAME") {
		t.Fatalf("got %v", err)
	}
	if err := s.delete(); err != nil || len(a.Records(zone)) != 3 {
		t.Errorf("rolling back: %v, and the zone holds %v", err, a.Records(zone))
	}
}

// The template is the one in the manual, with a zone and a whole group around it.
func TestAStackThatNestsTheFunctionCanDeleteItsZone(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	lines := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(deployFile(t, "docs/replace-your-lambda.md"))[1]
	lines = strings.NewReplacer("REGION", a.Region(), "# ...", `MinSize: "2"`).Replace(lines)
	s := &stack{account: a, name: "web"}
	if err := s.deploy(lines+"  Zone: {Type: AWS::Route53::HostedZone, Properties: {Name: example.com}}\n", nil); err != nil {
		t.Fatal(err)
	}
	zone, group := s.resources["Zone"].ref, s.resources["Group"].ref
	published := func() bool {
		return len(a.Values(zone, "web.example.com", "A")) == len(a.running()) && len(a.Records(zone)) == 4+2*len(a.running())
	}
	eventually(t, "the first launches to be published", published)

	a.losing.Store(true)
	a.Launch(group, awssim.LaunchOptions{})
	a.send(lambdasim.Scheduled)
	if !published() || len(a.missed) > 0 {
		t.Errorf("after a pass the zone holds %v, and these events had no rule: %v", a.Records(zone), a.missed)
	}
	if err := s.delete(); err != nil {
		t.Fatal(err)
	}
}

func TestTheFunctionFailsEachInvocationIfItsSettingsAreWrong(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	a.lambda.Deploy(time.Minute, func() lambdasim.Sandbox {
		cmd := exec.Command("dnsd")
		cmd.Env = append(slices.Clone(a.env), "DNSD_ZONE=Z1", "DNSD_ROUTE53_RATE=0")
		return lambdasim.Start(cmd)
	})
	const want = "(set by DNSD_ROUTE53_RATE)"
	if _, err := a.lambda.Invoke(a.ctx, lambdasim.Scheduled); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("a pass: %v", err)
	}
	answer, err := a.bucket.Ask(a.ctx, &a.lambda, lambdasim.Request{RequestType: "Create"})
	if err != nil || !strings.Contains(answer.Reason, want) {
		t.Errorf("a custom resource: %+v, %v", answer, err)
	}
}

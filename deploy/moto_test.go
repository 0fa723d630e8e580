//go:build external

package deploy

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	r53types "github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/google/go-cmp/cmp"
)

const motoRegion = "eu-west-1"

// moto is an AWS emulator that shares no code or assumption with awssim. It is
// laxer than Route 53, so only the plain paths are tried on it.
type moto struct {
	t           *testing.T
	config      aws.Config
	binary      string
	zone, queue string
}

// must fails the test on an error: must(call())(t).
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func startMoto(t *testing.T) *moto {
	server := exec.CommandContext(t.Context(), "moto_server", "--host", "127.0.0.1", "--port", "0")
	log := must(server.StderrPipe())(t)
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // killed as the test ends
	endpoint, address := "", regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
	for lines := bufio.NewScanner(log); endpoint == "" && lines.Scan(); {
		endpoint = address.FindString(lines.Text())
	}
	if endpoint == "" {
		t.Fatal("moto_server ended without an address")
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()

	return &moto{t: t, binary: filepath.Join(t.TempDir(), "dnsd"), config: aws.Config{
		Region: motoRegion, BaseEndpoint: &endpoint, Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
	}}
}

func (m *moto) build() {
	if out, err := exec.Command("go", "build", "-o", m.binary, "dnsd/cmd/dnsd").CombinedOutput(); err != nil {
		m.t.Fatalf("%v\n%s", err, out)
	}
}

// env leads any AWS client to moto.
func (m *moto) env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + *m.config.BaseEndpoint, "AWS_REGION=" + motoRegion, "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

func (m *moto) createZone(private bool) (id string) {
	zone := must(route53.NewFromConfig(m.config).CreateHostedZone(m.t.Context(), &route53.CreateHostedZoneInput{
		Name: new("example.com."), CallerReference: new(rand.Text()), HostedZoneConfig: &r53types.HostedZoneConfig{PrivateZone: private},
		VPC: map[bool]*r53types.VPC{true: {VPCId: new("vpc-1"), VPCRegion: motoRegion}}[private],
	}))(m.t)
	return *zone.HostedZone.Id
}

func (m *moto) createFleet() {
	t, ctx := m.t, m.t.Context()
	m.zone = m.createZone(false)
	m.queue = *must(sqs.NewFromConfig(m.config).CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: new("dnsd")}))(t).QueueUrl
	groups := autoscaling.NewFromConfig(m.config)
	must(groups.CreateLaunchConfiguration(ctx, &autoscaling.CreateLaunchConfigurationInput{
		LaunchConfigurationName: new("web"), ImageId: new("ami-12c6146b"), InstanceType: new("t3.micro"),
	}))(t)
	must(groups.CreateAutoScalingGroup(ctx, &autoscaling.CreateAutoScalingGroupInput{
		AutoScalingGroupName: new("web"), LaunchConfigurationName: new("web"), AvailabilityZones: []string{motoRegion + "a"},
		MinSize: new(int32(0)), MaxSize: new(int32(9)), DesiredCapacity: new(int32(2)),
		Tags: []astypes.Tag{
			{Key: new("dnsd:name"), Value: new("web.example.com {id}.web.example.com"), PropagateAtLaunch: new(false)},
			{Key: new("dnsd:address"), Value: new("private"), PropagateAtLaunch: new(false)},
		},
	}))(t)
}

func (m *moto) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, m.binary, args...)
	cmd.Env = append(m.env(), "DNSD_ZONE=example.com", "DNSD_LISTEN=127.0.0.1:0")
	cmd.Stdout, cmd.Stderr = m.t.Output(), m.t.Output()
	return cmd
}

// run starts the daemon and returns what stops it.
func (m *moto) run(args ...string) (stop func()) {
	daemon := m.command(m.t.Context(), append([]string{"run"}, args...)...)
	if err := daemon.Start(); err != nil {
		m.t.Fatal(err)
	}
	return func() {
		_ = daemon.Process.Signal(syscall.SIGTERM) // Wait reports an early end
		if err := daemon.Wait(); err != nil {
			m.t.Errorf("dnsd run: %v", err)
		}
	}
}

func (m *moto) scale(desired int32) {
	must(autoscaling.NewFromConfig(m.config).SetDesiredCapacity(m.t.Context(), &autoscaling.SetDesiredCapacityInput{
		AutoScalingGroupName: new("web"), DesiredCapacity: &desired,
	}))(m.t)
}

// announce stands in for EventBridge, to which moto sends no scaling events.
func (m *moto) announce(detailType string) {
	body := fmt.Sprintf(`{"version":"0","source":"aws.autoscaling","detail-type":%q,"account":"123456789012","region":%q,
		"detail":{"AutoScalingGroupName":"web"}}`, detailType, motoRegion)
	must(sqs.NewFromConfig(m.config).SendMessage(m.t.Context(), &sqs.SendMessageInput{QueueUrl: &m.queue, MessageBody: &body}))(m.t)
}

// difference compares the zone's address records with the group's members, and
// the queue with an empty one.
func (m *moto) difference(members int) string {
	t, ctx := m.t, m.t.Context()
	var want, got []string
	group := must(autoscaling.NewFromConfig(m.config).DescribeAutoScalingGroups(ctx, nil))(t).AutoScalingGroups[0]
	if len(group.Instances) != members {
		return fmt.Sprintf("moto has %d members, not %d", len(group.Instances), members)
	}
	for _, member := range group.Instances {
		found := must(ec2.NewFromConfig(m.config).DescribeInstances(ctx, &ec2.DescribeInstancesInput{InstanceIds: []string{*member.InstanceId}}))(t)
		address := *found.Reservations[0].Instances[0].PrivateIpAddress
		want = append(want, "web.example.com "+address, *member.InstanceId+".web.example.com "+address)
	}
	zone := must(route53.NewFromConfig(m.config).ListResourceRecordSets(ctx, &route53.ListResourceRecordSetsInput{HostedZoneId: &m.zone}))(t)
	for _, set := range zone.ResourceRecordSets {
		for _, record := range set.ResourceRecords {
			if set.Type == "A" {
				got = append(got, strings.TrimSuffix(*set.Name, ".")+" "+*record.Value)
			}
		}
	}
	queue := must(sqs.NewFromConfig(m.config).GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{
		QueueUrl: &m.queue, AttributeNames: []sqstypes.QueueAttributeName{"All"},
	}))(t).Attributes
	if queue["ApproximateNumberOfMessages"] != "0" || queue["ApproximateNumberOfMessagesNotVisible"] != "0" {
		got = append(got, "a message on the queue")
	}
	slices.Sort(want)
	slices.Sort(got)
	return cmp.Diff(want, got)
}

func (m *moto) await(step string, members int) {
	m.t.Helper()
	deadline := time.Now().Add(time.Minute)
	for diff := m.difference(members); diff != ""; diff = m.difference(members) {
		if time.Now().After(deadline) {
			m.t.Fatalf("%s (-fleet +zone):\n%s", step, diff)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func TestMotoDaemon(t *testing.T) {
	m := startMoto(t)
	m.build()
	m.createFleet()

	if err := m.command(t.Context(), "sync").Run(); err != nil {
		t.Fatalf("dnsd sync: %v", err)
	}
	if diff := m.difference(2); diff != "" {
		t.Fatalf("after sync (-fleet +zone):\n%s", diff)
	}

	stop := m.run("--interval=1s")
	for _, size := range []int{4, 1, 3} {
		m.scale(int32(size))
		m.await("scaling with no queue", size)
	}
	stop()

	stop = m.run("--queue", m.queue, "--interval=1h", "--audit-interval=1h")
	defer stop()
	m.announce("EC2 Instance Launch Successful")
	m.await("a repeated event", 3)
	m.scale(5)
	m.announce("EC2 Instance Launch Successful")
	m.await("scaling out by message", 5)
	m.scale(0)
	m.announce("EC2 Instance Terminate Successful")
	m.await("scaling in by message", 0)
}

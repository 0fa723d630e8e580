package awssim_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	r53 "github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/smithy-go"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"

	"dnsd/internal/awssim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// world is a simulator with the zone example.com, the group web and a queue,
// and SDK clients that never retry.
type world struct {
	*awssim.Sim
	t           testing.TB
	zone, queue string
	route53     *route53.Client
	groups      *autoscaling.Client
	ec2         *ec2.Client
	sqs         *sqs.Client
}

func newWorld(t testing.TB, cfg awssim.Config) *world {
	sim := awssim.New(cfg)
	t.Cleanup(sim.Close)
	sim.AddGroup("web", map[string]string{"dnsd:name": "web.example.com"})
	w := world{Sim: sim, t: t, zone: sim.AddZone("example.com", true), queue: sim.AddQueue("events")}
	return w.with(sim.AWSConfig("tester"))
}

// with returns the same world, seen through other clients.
func (w world) with(cfg aws.Config) *world {
	cfg.Retryer = func() aws.Retryer { return aws.NopRetryer{} }
	w.route53, w.groups = route53.NewFromConfig(cfg), autoscaling.NewFromConfig(cfg)
	w.ec2, w.sqs = ec2.NewFromConfig(cfg), sqs.NewFromConfig(cfg)
	return &w
}

// simulate runs a test on the fake clock.
func simulate(t *testing.T, cfg awssim.Config, test func(*testing.T, *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newWorld(t, cfg)) })
}

func change(action r53.ChangeAction, name, recordType string, values ...string) r53.Change {
	set := &r53.ResourceRecordSet{Name: &name, Type: r53.RRType(recordType), TTL: aws.Int64(60)}
	for _, value := range values {
		set.ResourceRecords = append(set.ResourceRecords, r53.ResourceRecord{Value: &value})
	}
	return r53.Change{Action: action, ResourceRecordSet: set}
}

func create(name, recordType string, values ...string) r53.Change {
	return change(r53.ChangeActionCreate, name, recordType, values...)
}

func remove(name, recordType string, values ...string) r53.Change {
	return change(r53.ChangeActionDelete, name, recordType, values...)
}

func (w *world) submit(changes ...r53.Change) (*route53.ChangeResourceRecordSetsOutput, error) {
	return w.route53.ChangeResourceRecordSets(w.t.Context(), &route53.ChangeResourceRecordSetsInput{
		HostedZoneId: &w.zone, ChangeBatch: &r53.ChangeBatch{Changes: changes},
	})
}

func (w *world) write(changes ...r53.Change) error {
	_, err := w.submit(changes...)
	return err
}

func (w *world) put(name, recordType string, values ...string) {
	w.Put(w.zone, awssim.RecordSet{Name: name, Type: recordType, TTL: 60, Values: values})
}

func succeeds(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fails requires an AWS error with the code and all the texts.
func fails(t testing.TB, err error, code string, texts ...string) {
	t.Helper()
	refusal, ok := errors.AsType[smithy.APIError](err)
	if !ok || refusal.ErrorCode() != code {
		t.Fatalf("got %v, want %s", err, code)
	}
	for _, text := range texts {
		if !strings.Contains(refusal.ErrorMessage(), text) {
			t.Fatalf("message %q lacks %q", refusal.ErrorMessage(), text)
		}
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

package main

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"golang.org/x/sync/errgroup"

	"dnsd/internal/awssim"
)

// baseline does what the Lambdas do: one read and one UPSERT for each launch,
// with the SDK's default retries. It has no cold start and no delivery to wait
// for. All at once is how Lambda runs them; one at a time is the best that the
// method can do, as writes to a zone then never collide.
func baseline() {
	for _, c := range []struct{ launches, atOnce int }{{1, 1}, {200, 200}, {200, 1}, {1000, 1000}, {1000, 1}} {
		r := newRig(awssim.Config{}, 1)
		members := r.group("web", "{id}", 0, c.launches)
		began := time.Now()
		var invocations errgroup.Group
		invocations.SetLimit(c.atOnce)
		for _, in := range members {
			invocations.Go(func() error { return invoke(r, in.ID) })
		}
		_ = invocations.Wait() // each failure shows as a missing name
		_, missing := r.last(r.added, members)
		report(fmt.Sprintf("baseline: %d launched, %d at a time", c.launches, c.atOnce), "%s, %d missing, %s", rounded(time.Since(began)), missing, r.requests())
		r.close()
	}
}

func invoke(r *rig, id string) error {
	ctx, cfg := context.Background(), r.AWSConfig("lambda")
	found, err := ec2.NewFromConfig(cfg).DescribeInstances(ctx, &ec2.DescribeInstancesInput{InstanceIds: []string{id}})
	if err != nil {
		return err
	}
	_, err = route53.NewFromConfig(cfg).ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{
		HostedZoneId: &r.zones[0],
		ChangeBatch: &types.ChangeBatch{Changes: []types.Change{{Action: types.ChangeActionUpsert, ResourceRecordSet: &types.ResourceRecordSet{
			Name: aws.String(id + "." + domain(0)), Type: types.RRTypeA, TTL: aws.Int64(60),
			ResourceRecords: []types.ResourceRecord{{Value: found.Reservations[0].Instances[0].PrivateIpAddress}},
		}}}},
	})
	return err
}

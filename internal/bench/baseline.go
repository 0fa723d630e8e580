package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"dnsd/internal/awssim"
)

// baseline does what the Lambdas do: for each launch, and for all at once, one
// read and one UPSERT with the SDK's default retries. It has no cold start and
// no delivery to wait for. A failed invocation is run again at once, where
// Lambda would wait a minute and give up after the third.
func baseline() {
	for _, n := range []int{1, 200, 1000} {
		r := newRig(awssim.Config{}, 1)
		members := r.group("web", "{id}", 0, n)
		began := time.Now()
		var invocations sync.WaitGroup
		for _, in := range members {
			invocations.Go(func() {
				for invoke(r, in.ID) != nil {
					if time.Since(began) > patience {
						return
					}
				}
			})
		}
		invocations.Wait()
		last, missing := r.last(r.added, members)
		report(fmt.Sprint("baseline: ", n, " launched"), "%s, %d missing, %s", rounded(last.Sub(began)), missing, r.requests())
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

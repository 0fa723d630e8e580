package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scaling "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	compute "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"dnsd/internal/awsapi"
	"dnsd/internal/doctor"
	"dnsd/internal/fleet"
	"dnsd/internal/hooks"
	"dnsd/internal/model"
	"dnsd/internal/reconcile"
	"dnsd/internal/route53"
)

// playStory runs the daemon, with an owner of its own and no queue, beside a real group.
func (t *trial) playStory(ctx context.Context) {
	if !t.check(ctx, "a group launches before dnsd runs", func() (string, error) { return "", t.createGroup(ctx) }) {
		return
	}
	sink, logs := observer.New(zap.InfoLevel)
	opts := reconcile.Options{Zones: []route53.ZoneRef{{ID: t.zone.ID}}, Owner: t.name, Rate: reconcile.DefaultRate, Log: zap.New(sink)}
	daemonCtx, stop := context.WithCancel(ctx)
	var daemon sync.WaitGroup
	defer daemon.Wait()
	defer stop()
	daemon.Go(func() {
		if err := reconcile.New(t.cfg, opts).Run(daemonCtx); err != nil {
			fmt.Fprintln(t.out, "dnsd has ended:", err)
		}
	})

	for _, step := range []struct {
		claim string
		try   func() (string, error)
	}{
		{"dnsd publishes it with no event", func() (string, error) { return t.awaitPublished(ctx, 1) }},
		{"the group scales out", func() (string, error) { return t.scale(ctx, 2) }},
		{"dnsd makes its drain hook", func() (string, error) { return "", await(ctx, func() error { return t.findDrainHook(ctx) }) }},
		{"doctor's probes get the answers that it expects", func() (string, error) { return examine(doctor.Examine(ctx, t.cfg, opts)) }},
		{"the group scales in", func() (string, error) { return t.scale(ctx, 1) }},
		{"dnsd drains the instance and releases it", func() (string, error) {
			return "", await(ctx, func() error {
				if logs.FilterMessage("completed hook").Len() == 0 {
					return errors.New("no hook was completed with its DNS change")
				}
				return nil
			})
		}},
		{"the group's names go with it", func() (string, error) {
			if err := t.deleteGroup(ctx); err != nil {
				return "", err
			}
			return "", await(ctx, func() error { return t.wantNoRecords(ctx, "web."+t.domain) })
		}},
	} {
		if !t.check(ctx, step.claim, step.try) {
			for _, entry := range logs.FilterLevelExact(zap.WarnLevel).All() {
				fmt.Fprintln(t.out, "     dnsd logged:", entry.Message, entry.ContextMap())
			}
			return
		}
	}
}

func (t *trial) createGroup(ctx context.Context) error {
	_, err := ec2.NewFromConfig(t.prepared).CreateLaunchTemplate(ctx, &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: &t.name, LaunchTemplateData: &compute.RequestLaunchTemplateData{
			ImageId: new("resolve:ssm:" + t.Image), InstanceType: compute.InstanceType(t.InstanceType),
			NetworkInterfaces: []compute.LaunchTemplateInstanceNetworkInterfaceSpecificationRequest{{DeviceIndex: new(int32(0)), AssociatePublicIpAddress: new(false)}},
		},
	})
	if err != nil {
		return err
	}
	var tags []scaling.Tag
	for _, tag := range []model.Tag{
		{Key: "dnsd:owner", Value: t.name}, {Key: "dnsd:name", Value: "web." + t.domain + " {id}.web." + t.domain},
		{Key: "dnsd:address", Value: "private"}, {Key: "dnsd:ttl", Value: "5"}, {Key: "dnsd:drain", Value: "true"},
	} {
		tags = append(tags, scaling.Tag{Key: &tag.Key, Value: &tag.Value, PropagateAtLaunch: new(false)})
	}
	_, err = autoscaling.NewFromConfig(t.prepared).CreateAutoScalingGroup(ctx, &autoscaling.CreateAutoScalingGroupInput{
		AutoScalingGroupName: &t.name, LaunchTemplate: &scaling.LaunchTemplateSpecification{LaunchTemplateName: &t.name}, VPCZoneIdentifier: &t.Subnet,
		MinSize: new(int32(0)), MaxSize: new(int32(2)), DesiredCapacity: new(int32(1)), Tags: tags,
	})
	return err
}

func (t *trial) scale(ctx context.Context, members int) (string, error) {
	_, err := autoscaling.NewFromConfig(t.prepared).SetDesiredCapacity(ctx, &autoscaling.SetDesiredCapacityInput{AutoScalingGroupName: &t.name, DesiredCapacity: new(int32(members))})
	if err != nil {
		return "", err
	}
	return t.awaitPublished(ctx, members)
}

// awaitPublished waits until the shared name holds so many members, and each has its own name.
func (t *trial) awaitPublished(ctx context.Context, members int) (found string, err error) {
	err = await(ctx, func() error {
		groups, err := t.fleet.Groups(t.name).All(ctx)
		if err != nil || len(groups) == 0 {
			return errors.Join(err, errors.New("the group is not listed"))
		}
		var ids, addresses []string
		for _, m := range groups[0].Members {
			if m.State.Phase() == model.PhaseInService {
				ids = append(ids, m.ID)
			}
		}
		if len(ids) != members {
			return fmt.Errorf("%d members are in service; see the group's scaling activity, or try another --instance-type", len(ids))
		}
		instances, err := t.fleet.Instances(ids).All(ctx)
		for _, in := range instances {
			own, readErr := t.values(ctx, in.ID+".web."+t.domain, model.A)
			if addresses = append(addresses, in.Private.String()); !slices.Equal(own, []string{in.Private.String()}) {
				return errors.Join(readErr, fmt.Errorf("the name of %s holds %v", in.ID, own))
			}
		}
		shared, readErr := t.values(ctx, "web."+t.domain, model.A)
		slices.Sort(shared)
		if slices.Sort(addresses); len(shared) != members || !slices.Equal(shared, addresses) {
			return errors.Join(err, readErr, fmt.Errorf("the shared name holds %v, and the members have %v", shared, addresses))
		}
		found = strings.Join(shared, " ")
		return nil
	})
	return found, err
}

func (t *trial) findDrainHook(ctx context.Context) error {
	found, err := t.fleet.Hooks(ctx, t.name)
	if err == nil && !slices.ContainsFunc(found, func(h model.Hook) bool { return h.Name == hooks.DrainName && h.Metadata == fleet.MadeByDnsd }) {
		err = fmt.Errorf("the group's hooks are %v", found)
	}
	return err
}

func examine(report doctor.Report) (string, error) {
	var failures []string
	for _, f := range report.Findings {
		if f.Level == doctor.Failure {
			failures = append(failures, f.Detail)
		}
	}
	if len(failures) > 0 {
		return "", errors.New(strings.Join(failures, "; "))
	}
	return model.Count(report.Count(doctor.OK), "finding") + " ok", nil
}

func (t *trial) deleteGroup(ctx context.Context) error {
	return await(ctx, func() error {
		groups, err := t.fleet.Groups(t.name).All(ctx)
		switch {
		case awsapi.Code(err) == "ValidationError" || err == nil && len(groups) == 0:
			return nil
		case err == nil && !groups[0].Deleting:
			_, err = autoscaling.NewFromConfig(t.prepared).DeleteAutoScalingGroup(ctx, &autoscaling.DeleteAutoScalingGroupInput{AutoScalingGroupName: &t.name, ForceDelete: new(true)})
		}
		return errors.Join(err, errors.New("the group is still there"))
	})
}

func (t *trial) wantNoRecords(ctx context.Context, domain string) error {
	sets, err := t.records(ctx, domain)
	if len(sets) > 0 {
		return fmt.Errorf("%s is still there", sets[0].Name)
	}
	return err
}

package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"dnsd/internal/awsapi"
	"dnsd/internal/model"
)

// cleanUp deletes all that the trial may have made, whether or not AWS said that
// it had. Each line of its report names what to delete by hand if that fails.
func (t *trial) cleanUp(ctx context.Context) {
	// A call that was interrupted may still take effect.
	time.Sleep(awsapi.Deadline)
	t.check(ctx, "the group "+t.name+" and its instances are gone", func() (string, error) { return "", t.deleteGroup(ctx) })
	t.check(ctx, "the launch template "+t.name+" is gone", func() (string, error) {
		return "", await(ctx, func() error {
			_, err := ec2.NewFromConfig(t.prepared).DeleteLaunchTemplate(ctx, &ec2.DeleteLaunchTemplateInput{LaunchTemplateName: &t.name})
			if strings.HasPrefix(awsapi.Code(err), "InvalidLaunchTemplateName.NotFound") {
				return nil
			}
			return err
		})
	})
	t.check(ctx, "the records at and below "+t.domain+" are gone", func() (string, error) {
		return "", await(ctx, func() error {
			sets, err := t.records(ctx, t.domain)
			for _, set := range sets {
				err = errors.Join(err, t.write(ctx, model.Change{Delete: true, Set: set}))
			}
			return err
		})
	})
}

// Package route53 reads and writes hosted zones, and keeps to Route 53's limits.
package route53

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"dnsd/internal/awsapi"
	"dnsd/internal/model"
)

// operation is one method of the SDK's client; see fleet.Client for the reason.
type operation[In, Out any] func(context.Context, *In, ...func(*sdk.Options)) (*Out, error)

// Client makes single requests to Route 53. It is safe for concurrent use.
type Client struct {
	getZone   operation[sdk.GetHostedZoneInput, sdk.GetHostedZoneOutput]
	listZones operation[sdk.ListHostedZonesByNameInput, sdk.ListHostedZonesByNameOutput]
	getLimit  operation[sdk.GetHostedZoneLimitInput, sdk.GetHostedZoneLimitOutput]
	list      operation[sdk.ListResourceRecordSetsInput, sdk.ListResourceRecordSetsOutput]
	change    operation[sdk.ChangeResourceRecordSetsInput, sdk.ChangeResourceRecordSetsOutput]
	getChange operation[sdk.GetChangeInput, sdk.GetChangeOutput]
}

// Role is the role to assume for zones in another account, if any.
type Role struct {
	ARN, ExternalID string
}

// New returns a Client that never retries: each request has to come out of the
// Budget, and a write whose reply was lost must be read back, not sent again.
func New(cfg aws.Config, role Role) *Client {
	client := sdk.NewFromConfig(cfg, func(o *sdk.Options) {
		o.Retryer = awsapi.OneAttempt()
		if role.ARN != "" {
			o.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), role.ARN, func(o *stscreds.AssumeRoleOptions) {
				o.RoleSessionName = "dnsd"
				if role.ExternalID != "" {
					o.ExternalID = &role.ExternalID
				}
			}))
		}
	})
	return &Client{
		getZone: client.GetHostedZone, listZones: client.ListHostedZonesByName, getLimit: client.GetHostedZoneLimit,
		list: client.ListResourceRecordSets, change: client.ChangeResourceRecordSets, getChange: client.GetChange,
	}
}

// Write sends one batch, which is applied whole or not at all, and returns the
// id of the change. See Judge for what an error means.
func (c *Client) Write(ctx context.Context, zoneID string, changes []model.Change) (id string, err error) {
	batch := make([]types.Change, len(changes))
	for i, change := range changes {
		batch[i] = types.Change{Action: types.ChangeActionCreate, ResourceRecordSet: fromSet(change.Set)}
		if change.Delete {
			batch[i].Action = types.ChangeActionDelete
		}
	}
	out, err := c.change(ctx, &sdk.ChangeResourceRecordSetsInput{
		HostedZoneId: &zoneID, ChangeBatch: &types.ChangeBatch{Changes: batch, Comment: aws.String("dnsd")},
	})
	if err != nil || out.ChangeInfo == nil {
		return "", err
	}
	return aws.ToString(out.ChangeInfo.Id), nil
}

// InSync reports whether all of Route 53's servers answer with a change.
func (c *Client) InSync(ctx context.Context, changeID string) (bool, error) {
	out, err := c.getChange(ctx, &sdk.GetChangeInput{Id: &changeID})
	return err == nil && out.ChangeInfo != nil && out.ChangeInfo.Status == types.ChangeStatusInsync, err
}

// Room returns how many record sets a zone holds and how many it may.
func (c *Client) Room(ctx context.Context, zoneID string) (used, limit int, err error) {
	out, err := c.getLimit(ctx, &sdk.GetHostedZoneLimitInput{HostedZoneId: &zoneID, Type: types.HostedZoneLimitTypeMaxRrsetsByZone})
	if err != nil || out.Limit == nil {
		return 0, 0, err
	}
	return int(out.Count), int(aws.ToInt64(out.Limit.Value)), nil
}

const escapedWildcard = `\052.`

func toWire(name string) string {
	if parent, ok := strings.CutPrefix(name, "*."); ok {
		name = escapedWildcard + parent
	}
	return name + "."
}

func fromWire(name string) string {
	name = strings.ToLower(strings.TrimSuffix(name, "."))
	if parent, ok := strings.CutPrefix(name, escapedWildcard); ok {
		return "*." + parent
	}
	return name
}

package route53

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"dnsd/internal/awsapi"
	"dnsd/internal/model"
)

// ZoneRef names a hosted zone by id or, if that is empty, by name.
type ZoneRef struct {
	ID, Name string
}

func (r ZoneRef) String() string { return r.ID + r.Name }

// ZoneError says that a reference names no zone, or several.
type ZoneError struct {
	Text      string
	Ambiguous bool
}

func (e ZoneError) Error() string { return e.Text }

// AllZones returns the account's zones if it may list them and one page holds all, and otherwise nil.
func (c *Client) AllZones(ctx context.Context) []model.Zone {
	if out, err := c.listZones(ctx, &sdk.ListHostedZonesByNameInput{}); err == nil && !out.IsTruncated {
		return toZones(out.HostedZones)
	}
	return nil
}

// Zone looks a zone up, calling pace before each request.
func (c *Client) Zone(ctx context.Context, ref ZoneRef, pace func(context.Context) error) (model.Zone, error) {
	found, err := c.lookUp(ctx, ref, pace)
	if err != nil {
		return model.Zone{}, err
	}
	if len(found) == 0 && ref.ID != "" {
		// A private zone's name need not have a dot, and can look like an id. If
		// zones may not be listed, it was an id.
		found, _ = c.lookUp(ctx, ZoneRef{Name: strings.ToLower(ref.ID)}, pace)
	}
	switch len(found) {
	case 0:
		return model.Zone{}, ZoneError{Text: fmt.Sprintf("--zone %s: this account has no such hosted zone; check the spelling, the credentials and --route53-role", ref)}
	case 1:
		return found[0], nil
	}
	return model.Zone{}, ZoneError{fmt.Sprintf("--zone %s is ambiguous: it could be %s or %s; give the id of each zone that you mean", ref, found[0], found[1]), true}
}

// Among returns the zones that the reference could mean.
func (r ZoneRef) Among(zones []model.Zone) []model.Zone {
	return slices.DeleteFunc(slices.Clone(zones), func(z model.Zone) bool { return z.ID != r.ID && z.Name != r.Name })
}

func (c *Client) lookUp(ctx context.Context, ref ZoneRef, pace func(context.Context) error) ([]model.Zone, error) {
	var found []model.Zone
	for in := (&sdk.ListHostedZonesByNameInput{DNSName: &ref.Name}); ; {
		if err := pace(ctx); err != nil {
			return nil, err
		}
		if ref.ID != "" {
			return c.zoneByID(ctx, ref.ID)
		}
		out, err := c.listZones(ctx, in)
		if err != nil {
			return nil, err
		}
		// The name is only where the listing starts, not a filter.
		found = append(found, ref.Among(toZones(out.HostedZones))...)
		if !out.IsTruncated || fromWire(aws.ToString(out.NextDNSName)) != ref.Name {
			return found, nil
		}
		in = &sdk.ListHostedZonesByNameInput{DNSName: out.NextDNSName, HostedZoneId: out.NextHostedZoneId}
	}
}

func (c *Client) zoneByID(ctx context.Context, id string) ([]model.Zone, error) {
	out, err := c.getZone(ctx, &sdk.GetHostedZoneInput{Id: &id})
	if awsapi.Code(err) == "NoSuchHostedZone" {
		return nil, nil
	}
	if err != nil || out.HostedZone == nil {
		return nil, err
	}
	return toZones([]types.HostedZone{*out.HostedZone}), nil
}

func toZones(listed []types.HostedZone) []model.Zone {
	zones := make([]model.Zone, len(listed))
	for i, z := range listed {
		zones[i] = model.Zone{
			ID:      strings.TrimPrefix(aws.ToString(z.Id), "/hostedzone/"),
			Name:    fromWire(aws.ToString(z.Name)),
			Private: z.Config != nil && z.Config.PrivateZone,
		}
	}
	return zones
}

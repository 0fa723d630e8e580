package route53

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"dnsd/internal/model"
)

func toSet(in *types.ResourceRecordSet) model.RecordSet {
	set := model.RecordSet{
		Name: fromWire(aws.ToString(in.Name)), Type: model.RecordType(in.Type), TTL: aws.ToInt64(in.TTL),
		Routed: in.AliasTarget != nil || in.SetIdentifier != nil || in.HealthCheckId != nil || in.TrafficPolicyInstanceId != nil,
		Values: make([]string, len(in.ResourceRecords)),
	}
	for i, record := range in.ResourceRecords {
		set.Values[i] = aws.ToString(record.Value)
	}
	if set.Routed {
		set.Routing = toRouting(in)
	}
	return set
}

func toRouting(in *types.ResourceRecordSet) *model.Routing {
	r := &model.Routing{ID: aws.ToString(in.SetIdentifier), Route: model.Route{Policy: model.OtherPolicy, HealthCheck: aws.ToString(in.HealthCheckId)}}
	switch {
	case in.TrafficPolicyInstanceId != nil:
	case in.Weight != nil:
		r.Policy, r.Weight = model.Weighted, *in.Weight
	case in.Region != "":
		r.Policy, r.Location = model.Latency, string(in.Region)
	case in.AZAffinity != nil:
		r.Policy, r.Location = model.ByAZ, aws.ToString(in.AZAffinity.LocationId)
	case aws.ToBool(in.MultiValueAnswer):
		r.Policy = model.MultiValue
	}
	if alias := in.AliasTarget; alias != nil {
		r.Alias, r.AliasZone, r.EvaluatesTarget = fromWire(aws.ToString(alias.DNSName)), aws.ToString(alias.HostedZoneId), alias.EvaluateTargetHealth
	}
	return r
}

func fromSet(set model.RecordSet) *types.ResourceRecordSet {
	out := &types.ResourceRecordSet{Name: aws.String(toWire(set.Name)), Type: types.RRType(set.Type)}
	r := set.Routing
	if r != nil && r.Alias != "" {
		out.AliasTarget = &types.AliasTarget{DNSName: aws.String(toWire(r.Alias)), HostedZoneId: &r.AliasZone, EvaluateTargetHealth: r.EvaluatesTarget}
	} else {
		out.TTL, out.ResourceRecords = &set.TTL, make([]types.ResourceRecord, len(set.Values))
		for i := range set.Values {
			out.ResourceRecords[i].Value = &set.Values[i]
		}
	}
	if r == nil {
		return out
	}
	out.SetIdentifier = &r.ID
	if r.HealthCheck != "" {
		out.HealthCheckId = &r.HealthCheck
	}
	switch r.Policy {
	case model.Weighted:
		out.Weight = &r.Weight
	case model.Latency:
		out.Region = types.ResourceRecordSetRegion(r.Location)
	case model.ByAZ:
		out.AZAffinity = &types.AZAffinity{LocationId: &r.Location, LocationType: locationType(r.Location)}
	case model.MultiValue:
		out.MultiValueAnswer = aws.Bool(true)
	default:
	}
	return out
}

// locationType follows from the form of the id, which differs for each type.
func locationType(location string) types.AZAffinityLocationType {
	switch {
	case location == model.Everywhere:
		return types.AZAffinityLocationTypeGlobal
	case model.IsAZID(location):
		return types.AZAffinityLocationTypeAvailabilityZone
	case strings.Contains(location, "-zg-"):
		return types.AZAffinityLocationTypeAvailabilityZoneGroup
	case strings.HasPrefix(location, "aws"):
		return types.AZAffinityLocationTypePartition
	}
	return types.AZAffinityLocationTypeRegion
}

package route53

import (
	"context"

	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// Guardrail names one of Route 53's checks on changes to a zone.
type Guardrail string

// The guardrails that can refuse one of dnsd's deletions.
const (
	ActiveRecordCheck = Guardrail(types.ChangeGuardrailNameActiveRecordCheck)
	AliasTargetCheck  = Guardrail(types.ChangeGuardrailNameAliasTargetCheck)
)

// Guardrails returns the change guardrails that are enabled in a zone.
func (c *Client) Guardrails(ctx context.Context, zoneID string) ([]Guardrail, error) {
	out, err := c.getZone(ctx, &sdk.GetHostedZoneInput{Id: &zoneID})
	if err != nil || out.HostedZone == nil || out.HostedZone.Features == nil {
		return nil, err
	}
	var enabled []Guardrail
	for _, g := range out.HostedZone.Features.ChangeGuardrails {
		if g.Status == types.ChangeGuardrailStatusEnabled {
			enabled = append(enabled, Guardrail(g.Name))
		}
	}
	return enabled, nil
}

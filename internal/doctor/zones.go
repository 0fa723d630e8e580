package doctor

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"dnsd/internal/awsapi"
	"dnsd/internal/model"
	"dnsd/internal/route53"
)

// checkZones reports whether every zone can be read. It looks each one up by
// itself, so that one mistake does not hide the next.
func (e *examination) checkZones(ctx context.Context) (readable bool) {
	readable = true
	for _, ref := range e.opts.Zones {
		action, resource := "route53:GetHostedZone", "zone "+ref.ID
		if ref.ID == "" {
			action, resource = "route53:ListHostedZonesByName", ""
		}
		zone, err := e.dns.Zone(ctx, ref, e.budget.Pace)
		if _, wrong := errors.AsType[route53.ZoneError](err); wrong {
			e.findings = append(e.findings, failureOf(Zones, err))
			err = nil
		}
		if awsapi.ForeignZone(err) {
			e.add(Zones, Failure, resource+" belongs to another account", "Give --route53-role a role in that account, or correct --zone")
			readable = false
			continue
		}
		switch {
		case e.tried(action, resource, err) && zone.ID != "":
			readable = e.checkZone(ctx, zone) && readable
		case awsapi.Action(err) == assumeRole:
			return false
		default:
			readable = false
		}
	}
	if e.opts.Role.ARN != "" && len(e.allowed) > 0 {
		e.allowed = append(e.allowed, assumeRole)
	}
	err := e.budget.Pace(ctx)
	if err == nil {
		_, err = e.dns.InSync(ctx, "C0000000000000000000")
	}
	e.tried("route53:GetChange", "", err, "NoSuchChange")
	return readable
}

func (e *examination) checkZone(ctx context.Context, zone model.Zone) (readable bool) {
	if e.budget.Pace(ctx) != nil {
		return false
	}
	if used, limit, err := e.dns.Room(ctx, zone.ID); e.tried("route53:GetHostedZoneLimit", "zone "+zone.ID, err) {
		e.checkRoom(zone, used, limit)
	}
	e.checkReverse(zone)
	e.checkGuardrails(ctx, zone)
	if e.budget.Pace(ctx) != nil {
		return false
	}
	const apexSets = 20
	page, err := e.dns.Read(ctx, zone.ID, zone.Name, apexSets)
	if readable = e.tried("route53:ListResourceRecordSets", "zone "+zone.ID, err); readable && len(page.Names) > 0 {
		e.checkNegativeCaching(zone, model.FindSet(page.Names[0].Sets, "SOA"))
	}
	return readable
}

func (e *examination) checkRoom(zone model.Zone, used, limit int) {
	const (
		setsPerName = 2 // the record and its marker
		remedy      = "Delete records, or have the zone's limit raised"
	)
	room := max(0, limit-used) / setsPerName
	detail := fmt.Sprintf("%s holds %d of %d record sets: room for %s", zone, used, limit, model.Count(room, "more name"))
	switch {
	case room == 0:
		e.add(Zones, Failure, detail, remedy)
	case used*10 >= limit*9:
		e.add(Zones, Warning, detail, remedy)
	default:
		e.add(Zones, OK, detail, "")
	}
}

// checkNegativeCaching says how long resolvers remember that a name is missing:
// the lower of the SOA record's TTL and its last field (RFC 2308).
func (e *examination) checkNegativeCaching(zone model.Zone, soa model.RecordSet) {
	const brief = 60
	text := strings.TrimSpace(strings.Join(soa.Values, ""))
	minimum, err := strconv.ParseInt(text[strings.LastIndexByte(text, ' ')+1:], 10, 64)
	if err != nil {
		e.add(Zones, Note, zone.Name+" shows no SOA record, so its negative-caching time is unknown", "")
		return
	}
	seconds := min(soa.TTL, minimum)
	detail := fmt.Sprintf("resolvers remember a missing name in %s for %ds", zone.Name, seconds)
	if seconds <= brief {
		e.add(Zones, OK, detail, "")
	} else {
		e.add(Zones, Note, detail, fmt.Sprintf("If clients ask for names before they exist, lower the SOA record's TTL to %d", brief))
	}
}

// checkGuardrails names the zone's guardrails that refuse deletions.
func (e *examination) checkGuardrails(ctx context.Context, zone model.Zone) {
	const action = "route53:GetHostedZone"
	if e.budget.Pace(ctx) != nil {
		return
	}
	enabled, err := e.dns.Guardrails(ctx, zone.ID)
	if awsapi.Denied(err) {
		// The zone was found by its name, so the daemon does without this permission.
		e.add(Zones, Note, "the change guardrails of "+zone.Name+" were not checked, as "+action+" is denied", "")
		return
	}
	e.tried(action, "zone "+zone.ID, err)
	for _, guardrail := range enabled {
		subject := fmt.Sprintf("%s has the guardrail %s", zone, guardrail)
		switch guardrail {
		case route53.ActiveRecordCheck:
			e.add(Zones, Warning, subject+": a name cannot be deleted while clients ask for it, so dnsd parks it instead, and tries again every five minutes",
				"Turn that guardrail off, or give dnsd a zone without it")
		case route53.AliasTargetCheck:
			e.add(Zones, Note, subject+": dnsd cannot delete a name that an alias in the zone points to", "")
		}
	}
}

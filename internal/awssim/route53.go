package awssim

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

func (r *request) decodeRoute53(h *http.Request, body []byte) {
	r.params = h.URL.Query()
	path := strings.Split(strings.Trim(strings.TrimPrefix(h.URL.Path, "/2013-04-01"), "/"), "/")
	if len(path) > 1 {
		if path[0] == "change" {
			r.changeID = path[1]
		} else {
			r.ZoneID = path[1]
		}
		path[1] = "ID"
	}
	switch route := h.Method + " " + strings.Join(path, "/"); route {
	case "GET hostedzone":
		r.operation, r.LaterPage = "ListHostedZones", r.params.Has("marker")
	case "GET hostedzonesbyname":
		r.operation, r.LaterPage = "ListHostedZonesByName", r.params.Has("hostedzoneid")
	case "GET hostedzone/ID":
		r.operation = "GetHostedZone"
	case "GET hostedzonelimit/ID/MAX_RRSETS_BY_ZONE":
		r.operation = "GetHostedZoneLimit"
	case "GET hostedzone/ID/rrset":
		r.operation, r.LaterPage = "ListResourceRecordSets", r.params.Has("name")
	case "GET change/ID":
		r.operation = "GetChange"
	case "POST hostedzone/ID/rrset":
		r.operation = "ChangeResourceRecordSets"
		if err := xml.Unmarshal(body, &r.batch); err != nil {
			r.malformed = invalidInput("Invalid XML ; %v", err)
		}
	default:
		r.malformed = failure(400, "InvalidAction", "%s is not simulated", route)
	}
}

func invalidInput(format string, args ...any) *apiError {
	return failure(400, "InvalidInput", format, args...)
}

func (s *Sim) serveRoute53(req *request, doc *document) error {
	if !s.requests.has(s.now, 1) {
		return throttled(serviceRoute53)
	}
	s.requests.spend(s.now, 1)
	switch req.operation {
	case "ListHostedZones", "ListHostedZonesByName":
		return s.listZones(req, doc)
	case "GetChange":
		return s.getChange(req, doc)
	}

	z := s.zones[req.ZoneID]
	if z == nil {
		return failure(404, "NoSuchHostedZone", "No hosted zone found with ID: %s", req.ZoneID)
	}
	if !z.visibleTo(req) {
		return s.foreignZone(req)
	}
	if z.denied {
		return s.accessDenied(req, z.arn())
	}
	switch req.operation {
	case "ListResourceRecordSets":
		return s.listRecordSets(req, z, doc)
	case "ChangeResourceRecordSets":
		return s.changeRecordSets(req, z, doc)
	case "GetHostedZoneLimit":
		doc.number("Count", z.count)
		doc.open("Limit")
		doc.text("Type", "MAX_RRSETS_BY_ZONE")
		doc.number("Value", z.limit)
	default:
		z.write(doc)
	}
	return nil
}

func (z *zone) arn() string { return "arn:aws:route53:::hostedzone/" + z.id }

func (z *zone) visibleTo(req *request) bool { return z.role == "" || z.role == req.role }

func (z *zone) write(doc *document) {
	doc.open("HostedZone")
	doc.text("Id", "/hostedzone/"+z.id)
	doc.text("Name", z.name)
	doc.text("CallerReference", z.id)
	doc.number("ResourceRecordSetCount", z.count)
	doc.open("Config")
	doc.flag("PrivateZone", z.private)
	doc.end(1)
	if len(z.guardrails) > 0 {
		doc.open("Features", "ChangeGuardrails")
		for _, name := range slices.Sorted(maps.Keys(z.guardrails)) {
			status := "DISABLED"
			if z.guardrails[name] {
				status = "ENABLED"
			}
			doc.open("ChangeGuardrail")
			doc.text("Name", name)
			doc.text("Status", status)
			doc.end(1)
		}
		doc.end(2)
	}
	doc.end(1)
}

// maxItems reads the page size, which Route 53 caps without complaint.
func (r *request) maxItems(most int) (int, error) {
	n, ok := r.number("maxitems", most, 1, math.MaxInt32)
	if !ok {
		return 0, invalidInput("MaxItems must be a positive number")
	}
	return min(n, most), nil
}

func (s *Sim) listZones(req *request, doc *document) error {
	limit, err := req.maxItems(100)
	if err != nil {
		return err
	}
	byName := req.operation == "ListHostedZonesByName"
	compare := func(a, b *zone) int {
		if byName && a.name != b.name {
			return strings.Compare(s.sortKey(a.name), s.sortKey(b.name))
		}
		return strings.Compare(a.id, b.id)
	}
	start := &zone{id: cmp.Or(req.params.Get("marker"), req.params.Get("hostedzoneid"))}
	if req.params.Has("dnsname") {
		start.name = canonical(req.params.Get("dnsname"))
	}
	var zones []*zone
	for _, z := range s.zones {
		if z.visibleTo(req) && compare(z, start) >= 0 {
			zones = append(zones, z)
		}
	}
	slices.SortFunc(zones, compare)

	n := s.pageSize(len(zones), limit)
	doc.open("HostedZones")
	for _, z := range zones[:n] {
		z.write(doc)
	}
	doc.end(1)
	doc.number("MaxItems", limit)
	doc.flag("IsTruncated", n < len(zones))
	if n < len(zones) && byName {
		doc.text("NextDNSName", zones[n].name)
		doc.text("NextHostedZoneId", zones[n].id)
	} else if n < len(zones) {
		doc.text("NextMarker", zones[n].id)
	}
	return nil
}

func (s *Sim) listRecordSets(req *request, z *zone, doc *document) error {
	limit, err := req.maxItems(300)
	if err != nil {
		return err
	}
	start := RecordSet{Name: req.params.Get("name"), Type: req.params.Get("type"), SetIdentifier: req.params.Get("identifier")}
	if (start.Type != "" && start.Name == "") || (start.SetIdentifier != "" && start.Type == "") {
		return invalidInput("The input is not valid: a start type needs a name, and an identifier needs a type")
	}
	key := ""
	if start.Name != "" {
		name := canonical(start.Name)
		if fault := nameFault(name); fault != "" {
			return invalidInput("%s", fault)
		}
		key = s.sortKey(name)
	}
	var sets []*RecordSet
	for i, _ := z.search(key); i < len(z.nodes) && len(sets) <= limit; i++ {
		n := z.nodes[i]
		for j := range n.sets {
			if n.key != key || s.compareSets(n.sets[j], start) >= 0 {
				sets = append(sets, &n.sets[j])
			}
		}
	}

	n := s.pageSize(len(sets), limit)
	doc.buf.Grow(256 * n)
	doc.open("ResourceRecordSets")
	for _, set := range sets[:n] {
		set.write(doc)
	}
	doc.end(1)
	doc.number("MaxItems", limit)
	doc.flag("IsTruncated", n < len(sets))
	if n < len(sets) {
		doc.text("NextRecordName", sets[n].Name)
		doc.text("NextRecordType", sets[n].Type)
		doc.text("NextRecordIdentifier", sets[n].SetIdentifier)
	}
	return nil
}

func (r RecordSet) write(doc *document) {
	doc.open("ResourceRecordSet")
	doc.text("Name", r.Name)
	doc.text("Type", r.Type)
	doc.text("SetIdentifier", r.SetIdentifier)
	switch r.policy() {
	case "weighted":
		doc.number("Weight", r.Weight)
	case "latency":
		doc.text("Region", r.Region)
	case "AZ-affinity":
		doc.open("AZAffinity")
		doc.text("LocationType", locationType(r.Location))
		doc.text("LocationId", r.Location)
		doc.end(1)
	case "multivalue":
		doc.flag("MultiValueAnswer", true)
	}
	doc.text("HealthCheckId", r.HealthCheck)
	if r.Alias != "" {
		doc.open("AliasTarget")
		doc.text("HostedZoneId", r.AliasZoneID)
		doc.text("DNSName", r.Alias)
		doc.flag("EvaluateTargetHealth", r.EvaluatesTarget)
	} else {
		doc.text("TTL", strconv.FormatInt(r.TTL, 10))
		doc.open("ResourceRecords")
		for _, value := range r.Values {
			doc.open("ResourceRecord")
			doc.text("Value", value)
			doc.end(1)
		}
	}
	doc.end(2)
}

// A change id holds the time of submission, so changes need no table.
const changeIDFormat = "C%016XN%d"

func (s *Sim) getChange(req *request, doc *document) error {
	var nanos int64
	var serial int
	if _, err := fmt.Sscanf(req.changeID, changeIDFormat, &nanos, &serial); err != nil || serial > s.batchesAccepted {
		return failure(404, "NoSuchChange", "Could not find resource with ID: %s", req.changeID)
	}
	submitted, status := time.Unix(0, nanos), "INSYNC"
	if s.now.Before(submitted.Add(s.cfg.Propagation)) {
		status = "PENDING"
	}
	writeChangeInfo(doc, req.changeID, status, submitted)
	return nil
}

func writeChangeInfo(doc *document, id, status string, submitted time.Time) {
	doc.open("ChangeInfo")
	doc.text("Id", "/change/"+id)
	doc.text("Status", status)
	doc.time("SubmittedAt", submitted)
}

package awssim

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

const (
	actionCreate = "CREATE"
	actionDelete = "DELETE"
	actionUpsert = "UPSERT"
)

// Change is one element of a Route 53 batch.
type Change struct {
	Action string // CREATE, DELETE or UPSERT
	Set    RecordSet
}

// weight is what a change costs in tokens, and how often its values count
// against the limits of a batch.
func (c Change) weight() int {
	if c.Action == actionUpsert {
		return 2
	}
	return 1
}

// Write is a batch that Route 53 accepted.
type Write struct {
	Caller   string
	ZoneID   string
	Comment  string
	Changes  []Change
	Time     time.Time
	InSyncAt time.Time
}

// OnWrite adds an observer of accepted batches. It is called in their order,
// before the writer gets its reply.
func (s *Sim) OnWrite(observe func(Write)) {
	s.lock()
	defer s.unlock()
	s.writeObservers = append(s.writeObservers, observe)
}

// changeBatch is the body of ChangeResourceRecordSets.
type changeBatch struct {
	Comment string       `xml:"ChangeBatch>Comment"`
	Changes []wireChange `xml:"ChangeBatch>Changes>Change"`
}

type wireChange struct {
	Action string
	Set    struct {
		Name, Type, SetIdentifier, Region string
		TTL                               *int64
		Weight                            *int
		MultiValueAnswer                  bool
		HealthCheck                       string `xml:"HealthCheckId"`
		AZAffinity                        *struct {
			Type string `xml:"LocationType"`
			ID   string `xml:"LocationId"`
		}
		Values      []string `xml:"ResourceRecords>ResourceRecord>Value"`
		AliasTarget *struct {
			DNSName              string
			ZoneID               string `xml:"HostedZoneId"`
			EvaluateTargetHealth bool
		}
	} `xml:"ResourceRecordSet"`
}

// fault returns what makes a change malformed, whatever the zone holds.
func (w *wireChange) fault() string {
	const oneOf = "Expected exactly one of [AliasTarget, all of [TTL, and ResourceRecords], or TrafficPolicyInstanceId], but found "
	set := &w.Set
	policies := len(slices.DeleteFunc([]bool{set.Weight != nil, set.Region != "", set.AZAffinity != nil, set.MultiValueAnswer}, func(has bool) bool { return !has }))
	routed := policies > 0
	switch {
	case w.Action != actionCreate && w.Action != actionDelete && w.Action != actionUpsert:
		return "Unknown action"
	case !slices.Contains([]string{"A", "AAAA", "TXT", "SRV", "PTR", "CNAME", "MX", "NS", "SOA", "CAA"}, set.Type):
		return "Unknown type"
	case set.AliasTarget == nil && (set.TTL == nil || len(set.Values) == 0):
		return oneOf + "none"
	case set.AliasTarget != nil && (set.TTL != nil || len(set.Values) > 0):
		return oneOf + "more than one"
	case routed && set.SetIdentifier == "":
		return "Missing field 'SetIdentifier'"
	case !routed && set.SetIdentifier != "":
		return "Expected exactly one of [Weight, Region, or MultiValueAnswer], but found none"
	case policies > 1:
		return "Expected exactly one of [Weight, Region, or MultiValueAnswer], but found more than one"
	case set.AZAffinity != nil && locationType(set.AZAffinity.ID) != set.AZAffinity.Type:
		return "LocationId does not match LocationType"
	case len(set.SetIdentifier) > 128:
		return "SetIdentifier is longer than 128 characters"
	case set.TTL != nil && (*set.TTL < 0 || *set.TTL > math.MaxInt32):
		return "TTL is not between 0 and 2147483647"
	case set.Weight != nil && (*set.Weight < 0 || *set.Weight > 255):
		return "Weight is not between 0 and 255"
	case slices.ContainsFunc(set.Values, func(v string) bool { return len(v) > 4000 }):
		return "Value is longer than 4000 characters"
	}
	return ""
}

func (b *changeBatch) parse() ([]Change, error) {
	if len(b.Changes) == 0 {
		return nil, invalidInput("Invalid XML ; The content of element 'Changes' is not complete.")
	}
	if len([]rune(b.Comment)) > 256 {
		return nil, invalidInput("Invalid XML ; Comment is longer than 256 characters")
	}
	changes := make([]Change, len(b.Changes))
	for i := range b.Changes {
		w := &b.Changes[i]
		if fault := w.fault(); fault != "" {
			return nil, invalidInput("Invalid request: %s in Change with [Action=%s, Name=%s, Type=%s, SetIdentifier=%s]",
				fault, w.Action, w.Set.Name, w.Set.Type, cmp.Or(w.Set.SetIdentifier, "null"))
		}
		set := RecordSet{
			Name: canonical(w.Set.Name), Type: w.Set.Type, Values: w.Set.Values,
			SetIdentifier: w.Set.SetIdentifier, Region: w.Set.Region, MultiValue: w.Set.MultiValueAnswer, HealthCheck: w.Set.HealthCheck,
		}
		if w.Set.AZAffinity != nil {
			set.Location = w.Set.AZAffinity.ID
		}
		if w.Set.Weight != nil {
			set.Weight = *w.Set.Weight
		}
		if alias := w.Set.AliasTarget; alias != nil {
			set.Alias, set.AliasZoneID, set.EvaluatesTarget = canonical(alias.DNSName), alias.ZoneID, alias.EvaluateTargetHealth
		} else {
			set.TTL = *w.Set.TTL
		}
		changes[i] = Change{w.Action, set}
	}
	return changes, nil
}

// occupyZone marks a write as being processed until release is called. A write
// that finds the zone occupied is doomed, and keeps no other out.
func (s *Sim) occupyZone(req *request) (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	z := s.zones[req.ZoneID]
	if z == nil || z.writer != nil {
		req.overlaps = true
		return func() {}
	}
	z.writer = req
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		z.writer = nil
	}
}

func (s *Sim) changeRecordSets(req *request, z *zone, doc *document) error {
	changes, err := req.batch.parse()
	if err != nil {
		return err
	}
	if z.writesDenied || slices.ContainsFunc(changes, func(c Change) bool { return z.deniedNames[c.Set.Name] }) {
		return s.accessDenied(req, z.arn())
	}
	// Before the bucket, so that a batch that can never fit is not told to wait.
	if faults := sizeFaults(changes); faults != nil {
		return s.invalidBatch(faults...)
	}
	cost := 0
	for _, c := range changes {
		cost += c.weight()
	}
	if !s.changes.has(s.now, cost) {
		return throttled(serviceRoute53)
	}

	d := newDraft(s, z)
	if req.overlaps || (s.cfg.Quirks.BusyUntilInSync && s.now.Before(z.inSyncAt)) {
		err = failure(400, "PriorRequestNotComplete", "The request was rejected because Route 53 was still processing a prior request.")
	} else {
		err = d.apply(changes)
	}
	if err == nil || s.cfg.Quirks.RejectedBatchesSpendTokens {
		s.changes.spend(s.now, cost)
	}
	if err != nil {
		return err
	}

	d.commit()
	notify(s, s.writeObservers, Write{
		Caller: req.Caller, ZoneID: z.id, Comment: req.batch.Comment, Changes: changes, Time: s.now, InSyncAt: z.inSyncAt,
	})
	s.batchesAccepted++
	writeChangeInfo(doc, fmt.Sprintf(changeIDFormat, s.now.UnixNano(), s.batchesAccepted), "PENDING", s.now)
	return nil
}

func sizeFaults(changes []Change) []string {
	elements, characters := 0, 0
	for _, c := range changes {
		elements += c.weight() * max(1, len(c.Set.Values))
		for _, value := range c.Set.Values {
			characters += c.weight() * len(value)
		}
	}
	var faults []string
	if elements > 1000 {
		faults = append(faults, "Number of records limit of 1000 exceeded.")
	}
	if characters > 32000 {
		faults = append(faults, "RDATA character limit of 32000 exceeded.")
	}
	return faults
}

func (s *Sim) invalidBatch(faults ...string) error {
	e := failure(400, "InvalidChangeBatch", "[%s]", strings.Join(faults, ", "))
	if s.cfg.Quirks.MessageListErrors {
		e.messages = faults
	}
	return e
}

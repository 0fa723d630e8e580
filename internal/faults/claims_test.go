package faults

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"dnsd/internal/awssim"
)

var parkedAt = map[string]string{"A": "192.0.2.1", "AAAA": "100::1"}

// rank orders the claims on a name, of which only the best are published.
type rank int

const (
	unpublished rank = iota
	parked
	parkedByChoice
	lastResort
	serving
)

// claim is a value that a group's rule could put into a record set.
type claim struct {
	fact
	rank          rank
	ttl           int64
	group, member string
	own, numbered bool
	// home is the zone of the template, which a PTR record is not in.
	home string
	// suspect is set on a shared name that the tag may not start.
	suspect bool
	// cuts is set when the member is about to go, and drains when a terminate hook may hold it.
	cuts, drains bool
	// route is the rule's, on a shared name's addresses.
	route string
	// staying is the rank of a member whose check does not pass, if it is published already.
	staying rank
}

// group is a true group with its tags read.
type group struct {
	awssim.Group
	config
}

// pool is the slots that some groups share.
type pool struct {
	first, count, desired int
	members               []awssim.Instance // those that have not left
	// kept holds, by group, the vacancies that are kept for it.
	kept map[string][]int
}

// fleet is all that DNS should be a function of.
type fleet struct {
	groups  []group
	numbers map[string]int   // by instance id, as the zones have them
	homes   map[string][]int // by group, the slots that the zones say it has or wants back
}

var attached = []string{
	"Pending", "Pending:Wait", "Pending:Proceed", "InService", "Standby", "Terminating", "Terminating:Wait",
	"ReplacingRootVolume", "ReplacingRootVolume:Wait", "ReplacingRootVolume:Proceed",
}

// present reports whether a member has not left: it keeps its slot.
func present(m awssim.Instance) bool {
	return slices.Contains(attached, m.LifecycleState) && m.State != "shutting-down" && m.State != "terminated"
}

func isLeaving(m awssim.Instance) bool {
	return present(m) && strings.HasPrefix(m.LifecycleState, "Terminating")
}

func has(m awssim.Instance, address string) bool {
	return address == m.PrivateIP || address == m.PublicIP || address == m.IPv6
}

func ownRank(m awssim.Instance) rank {
	if present(m) && (m.State == "pending" || m.State == "running") {
		return serving
	}
	return unpublished
}

func sharedRank(m awssim.Instance, srv bool) rank {
	inService := m.LifecycleState == "InService" && m.State == "running"
	forming := srv && (strings.HasPrefix(m.LifecycleState, "Pending") || m.LifecycleState == "InService")
	switch {
	case ownRank(m) == unpublished || !inService && !forming:
		return unpublished
	case !m.Healthy || m.SpotMarked:
		return lastResort
	}
	return serving
}

// readyRanks returns a member's rank in a shared name and, if that is higher, its rank once it is published there.
func (r rule) readyRanks(m awssim.Instance) (joining, staying rank) {
	switch shared := sharedRank(m, false); {
	case strings.HasPrefix(r.ready, "tag:") && m.Tags[readyTag] != "true":
		return unpublished, unpublished
	case r.ready == "checks" && m.ApplicationStatus == "impaired":
		return unpublished, min(shared, lastResort)
	case r.ready == "checks" && m.ApplicationStatus != "ok":
		return unpublished, shared
	default:
		return shared, unpublished
	}
}

func (f fleet) pools() map[dnsName]pool {
	pools, limits := map[dnsName]pool{}, map[dnsName]int{}
	for _, g := range f.groups {
		key := g.numbered()
		if key.name == "" || g.Deleting {
			continue
		}
		p := pools[key]
		p.desired += g.Desired
		for _, r := range g.rules {
			limits[key], p.first = max(limits[key], r.slots), max(p.first, r.first)
		}
		p.count = cmp.Or(limits[key], p.desired)
		for _, m := range g.Instances {
			if present(m) {
				p.members = append(p.members, m)
			}
		}
		pools[key] = p
	}
	for _, g := range f.groups {
		if p, ok := pools[g.numbered()]; ok && !g.Deleting {
			if p.kept == nil {
				p.kept = map[string][]int{}
			}
			p.kept[g.Name] = slices.DeleteFunc(slices.Clone(f.homes[g.Name]), func(slot int) bool { return f.isHeld(p, slot) })
			pools[g.numbered()] = p
		}
	}
	return pools
}

func (f fleet) isHeld(p pool, slot int) bool {
	return slices.ContainsFunc(p.members, func(m awssim.Instance) bool { n, ok := f.numbers[m.ID]; return ok && n == slot })
}

// active counts the members that are neither gone nor in standby, and of those the ones with a slot.
func (f fleet) active(g group) (members, holders int) {
	for _, m := range g.Instances {
		if _, seated := f.numbers[m.ID]; present(m) && m.LifecycleState != "Standby" {
			if members++; seated {
				holders++
			}
		}
	}
	return members, holders
}

func (f fleet) vacancies(p pool) []int {
	var vacant []int
	for slot := p.first; slot < p.first+p.count; slot++ {
		if !f.isHeld(p, slot) {
			vacant = append(vacant, slot)
		}
	}
	return vacant
}

func (f fleet) unseated(p pool) []awssim.Instance {
	return slices.DeleteFunc(slices.Clone(p.members), func(m awssim.Instance) bool { _, seated := f.numbers[m.ID]; return seated })
}

// claims returns every claim of every group.
func (f fleet) claims() (all []claim) {
	pools := f.pools()
	for _, g := range f.groups {
		if !g.Deleting {
			all = g.appendClaims(all, f.numbers, pools[g.numbered()])
		}
	}
	return all
}

func (g group) appendClaims(all []claim, numbers map[string]int, p pool) []claim {
	for _, r := range g.rules {
		for i, template := range r.templates {
			c := claimant{fleet: fleet{numbers: numbers}, group: g, rule: r, zone: template.zone, pool: p, all: all}
			c.template = strings.ReplaceAll(template.name, "{group}", g.Name)
			c.parkings()
			for _, m := range g.Instances {
				c.member(m, i == slices.IndexFunc(r.templates, dnsName.isOwn))
			}
			all = c.all
		}
	}
	return all
}

// group returns a group, or the zero group if it is gone.
func (f fleet) group(name string) group {
	if i := slices.IndexFunc(f.groups, func(g group) bool { return g.Name == name }); i >= 0 {
		return f.groups[i]
	}
	return group{}
}

func (f fleet) member(id string) (awssim.Instance, bool) {
	for _, g := range f.groups {
		if i := slices.IndexFunc(g.Instances, func(m awssim.Instance) bool { return m.ID == id }); i >= 0 {
			return g.Instances[i], true
		}
	}
	return awssim.Instance{}, false
}

// unusableRule reports whether some rule finds no address or no instance tag on any
// member in service, or no reverse zone for a member's addresses. That holds the group.
func (g group) unusableRule() bool {
	inService := slices.DeleteFunc(slices.Clone(g.Instances), func(m awssim.Instance) bool { return sharedRank(m, false) == unpublished })
	noneHas := func(has func(awssim.Instance) bool) bool {
		return len(inService) > 0 && !slices.ContainsFunc(inService, has)
	}
	return slices.ContainsFunc(g.rules, func(r rule) bool {
		if len(r.templates) == 0 {
			return false
		}
		c := claimant{rule: r, zone: r.templates[0].zone}
		addressed := func(m awssim.Instance) bool {
			return slices.ContainsFunc(c.addresses(m), func(a address) bool { return a.value != "" })
		}
		unreversed := func(m awssim.Instance) bool {
			return addressed(m) && !slices.ContainsFunc(c.addresses(m), func(a address) bool { return strings.HasPrefix(a.value, "10.") })
		}
		tagged := func(m awssim.Instance) bool { return m.Tags[roleTag] != "" }
		usesTag := slices.ContainsFunc(r.templates, func(t dnsName) bool { return strings.Contains(t.name, rolePlaceholder) })
		return noneHas(addressed) || usesTag && noneHas(tagged) || r.ptr && slices.ContainsFunc(g.Instances, unreversed)
	})
}

// target returns the name that an SRV or PTR value points at.
func (c claim) target() dnsName {
	return dnsName{c.home, strings.TrimSuffix(c.value[strings.LastIndexByte(c.value, ' ')+1:], ".")}
}

func (c claim) points() bool { return c.kind == "SRV" || c.kind == "PTR" }

// claimant makes the claims of one template.
type claimant struct {
	fleet    fleet
	group    group
	rule     rule
	zone     string
	template string
	pool     pool
	all      []claim
}

func (c *claimant) add(name, kind, value string, r rank, member string) {
	zone := c.zone
	if kind == "PTR" {
		zone = reverseZone
	}
	c.all = append(c.all, claim{
		fact: fact{record{dnsName{zone, name}, kind}, value}, home: c.zone, rank: r, ttl: c.rule.ttl, group: c.group.Name, member: member,
		own: isOwn(c.template) && kind != "SRV", numbered: isNumbered(c.template), suspect: c.rule.suspect && !isOwn(c.template),
	})
	if !isOwn(c.template) {
		c.all[len(c.all)-1].route = c.rule.route
	}
}

type address struct{ kind, value string }

// addresses returns what the rule publishes of a member. A value may be empty.
func (c *claimant) addresses(m awssim.Instance) []address {
	chosen := c.rule.address
	if len(chosen) == 0 {
		chosen = []string{visibilityOf(c.zone)}
	}
	var found []address
	for _, choice := range chosen {
		switch choice {
		case "private":
			found = append(found, address{"A", m.PrivateIP})
		case "public":
			found = append(found, address{"A", m.PublicIP})
		default:
			found = append(found, address{"AAAA", m.IPv6})
		}
	}
	return found
}

func (c *claimant) parkings() {
	if isNumbered(c.template) {
		for _, slot := range c.fleet.vacancies(c.pool) {
			c.park(strings.ReplaceAll(c.template, "{n}", strconv.Itoa(slot)), slot < c.pool.first+c.pool.desired)
		}
		for _, slot := range c.pool.kept[c.group.Name] {
			if slot >= c.pool.first+c.pool.desired {
				c.park(strings.ReplaceAll(c.template, "{n}", strconv.Itoa(slot)), true)
			}
		}
	} else if !strings.Contains(c.template, "{") {
		c.park(c.template, c.group.Desired > 0 && (c.rule.route == "" || c.rule.route == mistypedRoute))
	}
}

func (c *claimant) park(name string, expected bool) {
	r := unpublished
	switch c.rule.empty {
	case "delete":
	case "", "auto", "park":
		if expected || c.rule.empty == "park" {
			r = parked
		}
	default:
		c.add(name, "A", c.rule.empty, parkedByChoice, "")
	}
	for _, a := range c.addresses(awssim.Instance{}) {
		c.add(name, a.kind, parkedAt[a.kind], r, "")
	}
}

// member claims a member's addresses and, for the rule's first own name, the
// records that point at it.
func (c *claimant) member(m awssim.Instance, target bool) {
	addresses, first := c.addresses(m), ""
	for _, a := range addresses {
		first = cmp.Or(first, a.value)
	}
	slot, seated := c.fleet.numbers[m.ID]
	if isNumbered(c.template) && (!seated || !present(m)) || strings.Contains(c.template, "{ip}") && first == "" {
		return
	}
	role := strings.ToLower(strings.ReplaceAll(m.Tags[roleTag], ".", "-"))
	if role == "" && strings.Contains(c.template, rolePlaceholder) {
		return
	}
	name := strings.ReplaceAll(c.template, rolePlaceholder, role)
	for _, fill := range [][2]string{{"{id}", m.ID}, {"{n}", strconv.Itoa(slot)}, {"{az}", m.Zone}, {"{ip}", dashed(first)}} {
		name = strings.ReplaceAll(name, fill[0], fill[1])
	}
	r, staying := ownRank(m), unpublished
	switch {
	case first == "":
		r = unpublished
	case !isOwn(c.template):
		r, staying = c.rule.readyRanks(m)
	}
	for _, a := range addresses {
		c.add(name, a.kind, a.value, r, m.ID)
		c.all[len(c.all)-1].staying = staying
		c.noteLeaving(m)
		if target && c.rule.ptr && strings.HasPrefix(a.value, "10.") {
			c.add(reverseOf(a.value), "PTR", name+".", r, m.ID)
		}
	}
	if r == unpublished && isNumbered(c.template) {
		c.park(name, c.pool.desired > 0)
	}
	if service, port, ok := strings.Cut(c.rule.srv, ":"); ok && target {
		c.add(service, "SRV", "0 0 "+port+" "+name+".", min(r, sharedRank(m, true)), m.ID)
		c.noteLeaving(m)
	}
}

// noteLeaving says on the latest claim what its member's going means for the TTL.
func (c *claimant) noteLeaving(m awssim.Instance) {
	last := &c.all[len(c.all)-1]
	last.cuts = !last.own && m.SpotMarked || last.own && last.numbered && m.LifecycleState == "Terminating:Wait"
	last.drains = !last.own && strings.HasSuffix(m.LifecycleState, ":Wait") && m.LifecycleState != "Pending:Wait"
}

// dashed spells an address as {ip} does.
func dashed(address string) string {
	parsed, err := netip.ParseAddr(address)
	if err != nil {
		return ""
	}
	return strings.ReplaceAll(strings.ReplaceAll(parsed.StringExpanded(), ".", "-"), ":", "-")
}

// wantedSet is what a record set should hold.
type wantedSet struct {
	values []string
	ttl    int64 // -1 if any will do
	parked bool
	// mayLag is set when a longer TTL may have to wait for the end of a drain.
	mayLag bool
}

// resolve returns the sets that the best claims on each name make.
func resolve(claims []claim) map[record]wantedSet {
	// A name is parked only if it has no address of either family.
	family := func(c claim) record { return record{c.dnsName, strings.Replace(c.kind, "AAAA", "A", 1)} }
	best, ttls := map[record]rank{}, map[record]int64{}
	for _, c := range claims {
		if c.value != "" {
			best[family(c)] = max(best[family(c)], c.rank)
		}
		if ttl, ok := ttls[family(c)]; !ok || c.ttl < ttl {
			ttls[family(c)] = c.ttl
		}
	}
	wins := func(c claim) bool { return c.value != "" && c.rank != unpublished && c.rank == best[family(c)] }
	draining := map[dnsName]bool{}
	for _, c := range claims {
		if c.cuts && wins(c) {
			ttls[family(c)] = min(ttls[family(c)], 10)
		}
		draining[c.dnsName] = draining[c.dnsName] || c.drains
	}
	wanted := map[record]wantedSet{}
	for _, c := range claims {
		if !wins(c) {
			continue
		}
		set := wantedSet{values: append(wanted[c.record].values, c.value), ttl: ttls[family(c)], parked: c.rank <= parkedByChoice, mayLag: draining[c.dnsName]}
		slices.Sort(set.values)
		if set.values = slices.Compact(set.values); set.parked {
			set.ttl = min(set.ttl, 10)
		}
		wanted[c.record] = set
	}
	return wanted
}

func reverseOf(address string) string {
	labels := strings.Split(address, ".")
	slices.Reverse(labels)
	return strings.Join(labels, ".") + ".in-addr.arpa"
}

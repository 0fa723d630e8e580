package faults

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	meltwaterTag = "asg:hostname_pattern"
	// roleTag is the instance tag that rolePlaceholder reads.
	roleTag         = "Role"
	rolePlaceholder = "{tag:role}"
	// readyTag is the instance tag that dnsd:ready can name.
	readyTag      = "Ready"
	mistypedRoute = "mistyped"
)

// config is the oracle's reading of a group's tags. It knows only the spellings
// and the mistakes that the tests use.
type config struct {
	rules               []rule
	disowned            bool // the group names another owner
	held, paused, drain bool
	tagged              bool // the group has a tag that dnsd reads
}

type rule struct {
	templates []dnsName
	// suspect is set when the rule has an unusable template too.
	suspect bool
	ttl     int64 // -1 if unusable
	address []string
	empty   string
	// slots is how many there are, from the number first.
	first, slots int
	srv          string
	ptr          bool
	// route is a policy, a weight or mistypedRoute.
	route, ready string
}

var (
	ruleSettings  = []string{"name", "ttl", "address", "zone", "empty", "slots", "srv", "ptr", "weight", "routing", "ready"}
	knownSettings = append([]string{"drain", "pause", "owner"}, ruleSettings...)
)

func (s scope) readTags(tags map[string]string) config {
	var c config
	labels := map[string]map[string]string{}
	for key, value := range tags {
		key, ours := strings.CutPrefix(strings.ToLower(key), "dnsd:")
		if !ours {
			continue
		}
		cut := strings.LastIndexByte(key, ':') + 1
		label, setting := key[:cut], key[cut:]
		if labels[label] == nil {
			labels[label] = map[string]string{}
		}
		labels[label][setting] = strings.ToLower(strings.TrimSpace(value))
		c.held = c.held || !slices.Contains(knownSettings, setting)
	}
	if labels[""]["owner"] != "" {
		return config{disowned: true, held: true}
	}
	c.paused, c.drain = isTrue(labels[""]["pause"]), isTrue(labels[""]["drain"])
	c.tagged = len(labels) > 0
	for _, label := range slices.Sorted(maps.Keys(labels)) {
		settings := labels[label]
		if settings["name"] != "" {
			c.readRule(s, settings)
		} else if slices.ContainsFunc(ruleSettings, func(setting string) bool { return settings[setting] != "" }) {
			c.held = true
		}
	}
	if first := labels[""]; first["name"]+first["names"] == "" && first["weight"]+first["routing"] != "" {
		// The tag may be meant for another rule, and lack its label.
		for i := range c.rules {
			c.rules[i].route = mistypedRoute
		}
	}
	if pattern, id, ok := strings.Cut(tags[meltwaterTag], "@"); ok && s.meltwater {
		c.tagged = true
		c.readRule(s, map[string]string{"name": strings.ReplaceAll(pattern, "#instanceid", "{id}"), "zone": id, "ttl": "300", "address": "private"})
	}
	return c
}

func (c *config) readRule(s scope, settings map[string]string) {
	r := rule{ttl: readTTL(settings["ttl"]), address: words(settings["address"]), empty: settings["empty"], srv: settings["srv"], ptr: isTrue(settings["ptr"])}
	r.route, r.ready = settings["routing"]+settings["weight"], settings["ready"]
	if settings["weight"] == "lots" || settings["routing"] != "" && settings["weight"] != "" {
		r.route = mistypedRoute
	}
	for _, template := range words(settings["name"]) {
		template = strings.TrimSuffix(template, ".")
		zone := s.zoneFor(template, settings["zone"])
		if zone == "" || strings.Contains(template, "{typo}") {
			c.held, r.suspect = true, true
		} else {
			r.templates = append(r.templates, dnsName{zone, template})
		}
	}
	if !slices.Contains([]string{"", "auto", "delete"}, r.empty) && !strings.Contains(r.empty, ".") {
		r.empty = "park"
	}
	var err error
	if settings["slots"] == "1-3" {
		r.first, r.slots = 1, 3
	} else if r.slots, err = strconv.Atoi(settings["slots"]); err != nil && settings["slots"] != "" {
		c.held = true
	}
	if (r.srv != "" || r.ptr) && !slices.ContainsFunc(r.templates, dnsName.isOwn) {
		c.held = true
	}
	unknownAddress := slices.ContainsFunc(r.address, func(a string) bool { return a != "private" && a != "public" && a != "ipv6" })
	if unknownAddress {
		c.held = true
		return
	}
	c.rules = append(c.rules, r)
}

func readTTL(text string) int64 {
	if text == "" {
		return 60
	}
	if seconds, err := strconv.ParseInt(text, 10, 64); err == nil {
		return seconds
	}
	if d, err := time.ParseDuration(text); err == nil {
		return int64(d.Seconds())
	}
	return -1
}

// numbered returns the group's first {n} template, which names its pool of slots.
func (c config) numbered() dnsName {
	for _, r := range c.rules {
		if i := slices.IndexFunc(r.templates, func(t dnsName) bool { return isNumbered(t.name) }); i >= 0 {
			return r.templates[i]
		}
	}
	return dnsName{}
}

func isTrue(text string) bool { return text == "true" || text == "yes" }

func words(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }

func isNumbered(template string) bool { return strings.Contains(template, "{n}") }

func isOwn(template string) bool {
	return isNumbered(template) || strings.Contains(template, "{id}") || strings.Contains(template, "{ip}")
}

func (n dnsName) isOwn() bool { return isOwn(n.name) }

// serviceOf returns the service that a group is named after.
func serviceOf(group string) string {
	service, _, _ := strings.Cut(group, "-")
	return service
}

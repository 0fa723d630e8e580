package rules

import (
	"fmt"
	"slices"
	"strings"

	"dnsd/internal/model"
)

// ZoneChoice narrows the zones that a rule's names may go into.
type ZoneChoice struct {
	ID              string
	Private, Public bool
}

// ZoneID returns the plain form of a hosted zone id, if the text is one.
func ZoneID(s string) (string, bool) {
	id := strings.ToUpper(strings.TrimPrefix(strings.TrimPrefix(fold(s), "/"), "hostedzone/"))
	notAlphanumeric := func(r rune) bool { return (r < 'A' || r > 'Z') && (r < '0' || r > '9') }
	return id, id != "" && len(id) <= 32 && !strings.ContainsFunc(id, notAlphanumeric)
}

func parseZoneChoice(s string) (ZoneChoice, error) {
	if s == "private" || s == "public" {
		return ZoneChoice{Private: s == "private", Public: s == "public"}, nil
	}
	if id, ok := ZoneID(s); ok {
		return ZoneChoice{ID: id}, nil
	}
	return ZoneChoice{}, fault{"it is not a zone id", "Write a hosted zone id, private or public"}
}

// Among returns the zones that the choice allows.
func (c ZoneChoice) Among(zones []model.Zone) Zones {
	var allowed Zones
	for _, z := range zones {
		if (c.ID == "" || c.ID == z.ID) && (z.ID == "" || z.Name == "" || (!c.Private || z.Private) && (!c.Public || !z.Private)) {
			allowed = append(allowed, z)
		}
	}
	return allowed
}

// Zones are the candidates for a name.
type Zones []model.Zone

// MissingZone says that a name has no zone through no fault of the tags.
type MissingZone struct {
	fault
	// Zone is the zero value if it cannot be told which.
	Zone model.Zone
}

const seeZone = "See the problem with that zone"

func (e MissingZone) Unwrap() error { return e.fault }

// For returns the zone with the longest name that holds the given name.
func (zones Zones) For(name string) (model.Zone, error) {
	var best, rival model.Zone
	for _, z := range zones {
		switch {
		case !Within(name, z.Name):
		case len(z.Name) > len(best.Name):
			best, rival = z, model.Zone{}
		case z.Name == best.Name:
			rival = z
		}
	}
	switch {
	case best.Missing || rival.Missing:
		missing := best
		if !best.Missing {
			missing = rival
		}
		detail := fmt.Sprintf("%s belongs in the zone %s, which cannot be found or used", name, best.Name)
		return best, MissingZone{fault{detail, seeZone}, missing}
	case best.ID == "" && slices.ContainsFunc(zones, func(z model.Zone) bool { return z.Name == "" }):
		return best, MissingZone{fault: fault{name + " is in none of the zones that could be looked up", seeZone}}
	case best.ID == "":
		return best, fault{fmt.Sprintf("%s is in none of the zones that this rule may use", name),
			"Correct the name or the rule's zone tag, or start dnsd with --zone for that zone"}
	case rival.ID != "":
		return best, fault{fmt.Sprintf("%s fits both %s and %s", name, best, rival),
			"Set the rule's zone tag, such as dnsd:zone, to private, public or one of the ids"}
	}
	return best, nil
}

// Within reports whether a name is the domain or lies beneath it.
func Within(name, domain string) bool {
	rest, ok := strings.CutSuffix(name, domain)
	return ok && (rest == "" || strings.HasSuffix(rest, "."))
}

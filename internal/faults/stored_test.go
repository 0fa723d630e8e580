package faults

import (
	"crypto/sha256"
	"encoding/base32"
	"slices"
	"strconv"
	"strings"

	"dnsd/internal/awssim"
)

const tablePrefix = "_dnsd-slots."

// managedKinds are the record types that a marker can own, in its order.
var managedKinds = []string{"A", "AAAA", "PTR", "SRV"}

// marker is the oracle's reading of an ownership marker or a slot record.
type marker struct {
	serial        int
	parked, own   bool
	kinds, groups []string
	slots         map[int]string // the holders' hashes
	// keptFor holds, from a record of homes, the group that has each slot or wants it back.
	keptFor map[int]string
}

func readMarker(set awssim.RecordSet) marker {
	m := marker{slots: map[int]string{}, keptFor: map[int]string{}}
	for field := range strings.FieldsSeq(strings.ReplaceAll(strings.Join(set.Values, " "), `"`, "")) {
		key, value, _ := strings.Cut(field, "=")
		items := strings.Split(value, ",")
		switch key {
		case "s":
			m.serial, _ = strconv.Atoi(value) // a bad serial reads as one that was not raised
		case "f":
			m.parked, m.own = strings.Contains(value, "p"), strings.Contains(value, "i")
		case "t":
			m.kinds = items
		case "g":
			m.groups = append(m.groups, items...)
		}
		if first, err := strconv.Atoi(strings.TrimPrefix(key, "h")); err == nil {
			for i, home := range items {
				if home != "" {
					m.groups = include(m.groups, home[:8])
				}
				if home != "" && !strings.HasSuffix(home, "-") {
					m.keptFor[first+i] = home[:8]
				}
			}
		}
		if first, err := strconv.Atoi(strings.TrimPrefix(key, "n")); err == nil {
			for i, holder := range items {
				if holder != "" {
					m.slots[first+i] = holder
				}
			}
		}
	}
	return m
}

func storedHash(length int, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\n")))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:10]))[:length]
}

func holderHash(instance string) string { return storedHash(10, "holder", instance) }

// lists reports whether a marker in a zone has a group among those behind its name.
func (w *world) lists(m marker, zone, group string) bool {
	return slices.Contains(m.groups, w.groupHash(zone, group))
}

func (w *world) groupHash(zone, group string) string {
	return storedHash(8, "group", w.zones[zone], w.sim.Account(), w.sim.Region(), "default", group)
}

// nameOf undoes Route 53's spelling of a set's name.
func nameOf(set awssim.RecordSet) string {
	return strings.Replace(strings.TrimSuffix(set.Name, "."), `\052`, "*", 1)
}

func recordOf(zone string, set awssim.RecordSet) record {
	return record{dnsName{zone, nameOf(set)}, set.Type}
}

func isAddress(kind string) bool { return kind == "A" || kind == "AAAA" }

func isTable(n dnsName) bool { return strings.HasPrefix(n.name, tablePrefix) }

func isHomes(n dnsName) bool { return strings.HasPrefix(n.name, tablePrefix+"homes.") }

// markerOf returns the record that marks a name. A slot record marks itself.
func markerOf(n dnsName) record {
	if parent, wild := strings.CutPrefix(n.name, "*."); wild {
		n.name = "_dnsd-wild." + parent
	} else if !isTable(n) {
		n.name = "_dnsd." + n.name
	}
	return record{n, "TXT"}
}

// subjectOf returns the name that a record or its marker is about.
func subjectOf(r record) dnsName {
	if parent, wild := strings.CutPrefix(r.name, "_dnsd-wild."); wild {
		return dnsName{r.zone, "*." + parent}
	}
	return dnsName{r.zone, strings.TrimPrefix(r.name, "_dnsd.")}
}

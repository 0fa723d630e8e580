package stored

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"strings"

	"dnsd/internal/model"
)

const (
	markerPrefix     = "_dnsd."
	wildcardPrefix   = "_dnsd-wild."
	slotRecordPrefix = "_dnsd-slots."
	// Releases that know only version 1 take this for a slot record of a newer format, and leave it.
	homesPrefix = slotRecordPrefix + "homes."

	ownerHashLength  = 10
	holderHashLength = 10
	azHashLength     = 3
)

// GroupHashLength is how many characters a group takes in a marker.
const GroupHashLength = 8

// Owner identifies an installation of dnsd.
type Owner struct {
	Account string `json:"account"`
	Region  string `json:"region"`
	Name    string `json:"name"`
}

var hashEncoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

func hash(length int, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\n")))
	return hashEncoding.EncodeToString(sum[:10])[:length]
}

// Hash returns what stands for the owner in a zone's markers.
func (o Owner) Hash(zone string) string {
	return hash(ownerHashLength, "owner", zone, o.Account, o.Region, o.Name)
}

// GroupHash returns what stands for a group in a zone's markers.
func (o Owner) GroupHash(zone, group string) string {
	return hash(GroupHashLength, "group", zone, o.Account, o.Region, o.Name, group)
}

// SlotRecordName returns the name of the slot record of a bound template.
func (o Owner) SlotRecordName(zone model.Zone, template string) string {
	return slotRecordPrefix + hash(GroupHashLength, "slots", zone.ID, o.Account, o.Region, o.Name, strings.ToLower(template)) + "." + zone.Name
}

// HolderHash is the same in every zone, so that numbers can follow a template
// from one slot record to another.
func HolderHash(instance string) string { return hash(holderHashLength, "holder", instance) }

// AZHash returns what stands for an availability zone in a home.
func AZHash(az string) string { return hash(azHashLength, "az", az) }

// Key identifies a name in a zone. It stands for the records and their marker.
type Key struct {
	Zone, Name string
}

// KeyOf returns the key that a record name belongs to, and whether the record
// is the key's marker.
func KeyOf(zone, record string) (key Key, isMarker bool) {
	if name, ok := strings.CutPrefix(record, markerPrefix); ok && !strings.HasPrefix(name, slotRecordPrefix) {
		return Key{zone, name}, true
	}
	if parent, ok := strings.CutPrefix(record, wildcardPrefix); ok {
		return Key{zone, "*." + parent}, true
	}
	key = Key{zone, record}
	return key, key.IsSlotRecord()
}

// IsSlotRecord reports whether the key is a slot record or its homes, each of which is its own marker.
func (k Key) IsSlotRecord() bool { return strings.HasPrefix(k.Name, slotRecordPrefix) }

// Homes returns the key of a slot record's homes.
func (k Key) Homes() Key {
	return Key{k.Zone, homesPrefix + strings.TrimPrefix(k.Name, slotRecordPrefix)}
}

// SlotRecord returns the slot record that a key is, or holds the homes of.
func (k Key) SlotRecord() Key {
	if rest, ok := strings.CutPrefix(k.Name, homesPrefix); ok {
		k.Name = slotRecordPrefix + rest
	}
	return k
}

// MarkerName returns the name of the key's marker.
func (k Key) MarkerName() string {
	if k.IsSlotRecord() {
		return k.Name
	}
	if parent, ok := strings.CutPrefix(k.Name, "*."); ok {
		return wildcardPrefix + parent
	}
	return markerPrefix + k.Name
}

// Compare orders keys by zone and then by name.
func (k Key) Compare(other Key) int {
	return cmp.Or(strings.Compare(k.Zone, other.Zone), strings.Compare(k.Name, other.Name))
}

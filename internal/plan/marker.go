package plan

import (
	"crypto/sha256"
	"encoding/base32"
	"slices"
	"strconv"
	"strings"
	"time"

	"dnsd/internal/model"
)

// The stored format. It lives in users' zones for good: docs/ownership.md
// specifies it, and any change to it needs a new version.
const (
	markerPrefix   = "_dnsd."
	wildcardPrefix = "_dnsd-wild."
	tablePrefix    = "_dnsd-slots."
	formatName     = "dnsd"
	formatVersion  = 1
	markerTTL      = 300

	ownerHashLength  = 10
	groupHashLength  = 8
	holderHashLength = 10
	// These keep every field inside one TXT string of 255 characters.
	groupsPerField  = 25
	holdersPerField = 20
	maxString       = 255
)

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

func (o Owner) hash(zone string) string {
	return hash(ownerHashLength, "owner", zone, o.Account, o.Region, o.Name)
}

func (o Owner) groupHash(zone, group string) string {
	return hash(groupHashLength, "group", zone, o.Account, o.Region, o.Name, group)
}

func (o Owner) tableName(zone model.Zone, template string) string {
	return tablePrefix + hash(groupHashLength, "slots", zone.ID, o.Account, o.Region, o.Name, strings.ToLower(template)) + "." + zone.Name
}

// holderHash is the same in every zone, so that numbers can follow a template
// from one slot record to another.
func holderHash(instance string) string { return hash(holderHashLength, "holder", instance) }

// Key identifies a name in a zone. It stands for the records and their marker.
type Key struct {
	Zone, Name string
}

// KeyOf returns the key that a record name belongs to, and whether the record
// is the key's marker.
func KeyOf(zone, record string) (key Key, isMarker bool) {
	if name, ok := strings.CutPrefix(record, markerPrefix); ok && !strings.HasPrefix(name, tablePrefix) {
		return Key{zone, name}, true
	}
	if parent, ok := strings.CutPrefix(record, wildcardPrefix); ok {
		return Key{zone, "*." + parent}, true
	}
	key = Key{zone, record}
	return key, key.IsTable()
}

// IsTable reports whether the key is a slot record, which is its own marker.
func (k Key) IsTable() bool { return strings.HasPrefix(k.Name, tablePrefix) }

// MarkerName returns the name of the key's marker.
func (k Key) MarkerName() string {
	if k.IsTable() {
		return k.Name
	}
	if parent, ok := strings.CutPrefix(k.Name, "*."); ok {
		return wildcardPrefix + parent
	}
	return markerPrefix + k.Name
}

// Compare orders keys by zone and then by name.
func (k Key) Compare(other Key) int {
	if k.Zone != other.Zone {
		return strings.Compare(k.Zone, other.Zone)
	}
	return strings.Compare(k.Name, other.Name)
}

// marker is the content of an ownership marker or a slot record.
type marker struct {
	version int
	owner   string
	serial  uint64
	types   []model.RecordType // sorted
	groups  []string           // hashes, sorted
	own     bool               // the name is one member's own
	parked  bool
	// meltwater is set when only meltwater's tag asks for the name.
	meltwater bool
	// cachedUntil, in Unix seconds, is how long answers from before a cut in
	// the TTL can live in resolvers.
	cachedUntil int64
	holders     []string // by slot; empty for a vacancy
}

// says reports whether two markers make the same statement about a name.
func (m *marker) says(other *marker) bool {
	return m.owner == other.owner && m.own == other.own && m.parked == other.parked && m.meltwater == other.meltwater &&
		slices.Equal(m.types, other.types) && slices.Equal(m.groups, other.groups) && slices.Equal(m.holders, other.holders)
}

// written returns the time of the write that made the marker, or zero if its
// serial is too small to be one.
func (m *marker) written() time.Time {
	const earliest, latest = 1 << 39, 1 << 46 // the years 1987 and 4199
	if m.serial < earliest || m.serial > latest {
		return time.Time{}
	}
	return time.UnixMilli(int64(m.serial))
}

func (m *marker) flags() map[byte]*bool {
	return map[byte]*bool{'i': &m.own, 'm': &m.meltwater, 'p': &m.parked}
}

func (m *marker) fields() []string {
	fields := []string{formatName + strconv.Itoa(formatVersion), "o=" + m.owner, "s=" + strconv.FormatUint(m.serial, 10)}
	if len(m.types) > 0 {
		types := make([]string, len(m.types))
		for i, t := range m.types {
			types[i] = string(t)
		}
		fields = append(fields, "t="+strings.Join(types, ","))
	}
	var flags []byte
	for letter, set := range m.flags() {
		if *set {
			flags = append(flags, letter)
		}
	}
	if len(flags) > 0 {
		slices.Sort(flags)
		fields = append(fields, "f="+string(flags))
	}
	if m.cachedUntil > 0 {
		fields = append(fields, "u="+strconv.FormatInt(m.cachedUntil, 10))
	}
	for groups := range slices.Chunk(m.groups, groupsPerField) {
		fields = append(fields, "g="+strings.Join(groups, ","))
	}
	for first := 0; first < len(m.holders); first += holdersPerField {
		holders := strings.Join(m.holders[first:min(first+holdersPerField, len(m.holders))], ",")
		if holders = strings.TrimRight(holders, ","); holders != "" {
			fields = append(fields, "n"+strconv.Itoa(first)+"="+holders)
		}
	}
	return fields
}

// record packs the fields into as few TXT values as they fit in.
func (m *marker) record(key Key) model.RecordSet {
	set := model.RecordSet{Name: key.MarkerName(), Type: model.TXT, TTL: markerTTL}
	fields := m.fields()
	for len(fields) > 0 {
		n, length := 1, len(fields[0])
		for ; n < len(fields) && length+1+len(fields[n]) <= maxString; n++ {
			length += 1 + len(fields[n])
		}
		set.Values = append(set.Values, `"`+strings.Join(fields[:n], " ")+`"`)
		fields = fields[n:]
	}
	return set
}

// parseMarker reads the sets at a marker's name. It returns nil for anything
// that is not wholly a marker, and only the version of a newer one.
func parseMarker(sets []model.RecordSet) *marker {
	if len(sets) != 1 || sets[0].Type != model.TXT || sets[0].Routed {
		return nil
	}
	m, wellFormed := &marker{}, true
	for _, value := range sets[0].Values {
		for field := range strings.FieldsSeq(strings.Trim(value, `"`)) {
			wellFormed = m.parseField(field) && wellFormed
		}
	}
	if m.version > formatVersion {
		return &marker{version: m.version}
	}
	if !wellFormed || m.version != formatVersion || m.owner == "" {
		return nil
	}
	slices.Sort(m.types)
	slices.Sort(m.groups)
	m.types, m.groups = slices.Compact(m.types), slices.Compact(m.groups)
	return m
}

func (m *marker) parseField(field string) bool {
	key, value, ok := strings.Cut(field, "=")
	if !ok {
		digits, named := strings.CutPrefix(field, formatName)
		version, err := strconv.Atoi(digits)
		if named && err == nil {
			m.version = max(m.version, version)
		}
		return named && err == nil
	}
	var err error
	switch key {
	case "o":
		m.owner = value
		return isHash(value, ownerHashLength)
	case "s":
		m.serial, err = strconv.ParseUint(value, 10, 64)
	case "u":
		m.cachedUntil, err = strconv.ParseInt(value, 10, 64)
	case "t":
		for t := range strings.SplitSeq(value, ",") {
			m.types = append(m.types, model.RecordType(t))
			ok = ok && slices.Contains(managedTypes[:], model.RecordType(t))
		}
	case "g":
		for group := range strings.SplitSeq(value, ",") {
			m.groups = append(m.groups, group)
			ok = ok && isHash(group, groupHashLength)
		}
	case "f":
		flags := m.flags()
		for _, letter := range []byte(value) {
			if flags[letter] == nil {
				return false
			}
			*flags[letter] = true
		}
	default:
		return m.parseHolders(key, value)
	}
	return ok && err == nil
}

func (m *marker) parseHolders(key, value string) bool {
	digits, ok := strings.CutPrefix(key, "n")
	slot, err := strconv.Atoi(digits)
	if !ok || err != nil || slot < 0 {
		return false
	}
	for holder := range strings.SplitSeq(value, ",") {
		if holder != "" {
			if slot >= maxSlots || !isHash(holder, holderHashLength) {
				return false
			}
			m.holders = withHolder(m.holders, slot, holder)
		}
		slot = min(slot, maxSlots) + 1
	}
	return true
}

func isHash(s string, length int) bool {
	return len(s) == length && !strings.ContainsFunc(s, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '2' || r > '7') })
}

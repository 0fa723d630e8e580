package stored

import (
	"slices"
	"strings"

	"dnsd/internal/model"
)

// A routed name holds one alias for each share, which points at a plain set
// beneath the marker: its target. So no TTL is common to several owners. Only
// multivalue sets, which cannot be aliases, hold their address themselves.

const (
	sharePrefix = "dnsd-"
	markerLabel = "marker"
	// AllLabel is the label of a share that has all of the owner's members.
	AllLabel = "all"
	// longestLabel is that of an availability zone's share.
	longestLabel = 13
)

// ShareID returns the set identifier of one of an owner's shares.
func ShareID(owner, label string) string { return sharePrefix + owner + "-" + label }

// HasRoomForTargets reports whether the name is short enough for its targets to be valid names.
func (k Key) HasRoomForTargets() bool {
	const longestName = 253
	return ownerHashLength+len("-.")+longestLabel+len(k.MarkerName()) <= longestName
}

// ListedWith returns the marker's name for a record beneath one, and otherwise
// the record's own. Route 53 lists those records together, and they are read as one.
func ListedWith(record string) string {
	if i := max(strings.LastIndex(record, "."+markerPrefix), strings.LastIndex(record, "."+wildcardPrefix)); i >= 0 {
		return record[i+1:]
	}
	return record
}

// IsTarget reports whether a set stands beneath a marker's name.
func IsTarget(set model.RecordSet) bool { return ListedWith(set.Name) != set.Name }

// OwnerOf returns the hash of the owner whose alias, target, multivalue set or
// routed marker a set is. It is empty for any other set.
func OwnerOf(set model.RecordSet) string {
	var id string
	switch {
	case IsTarget(set) && set.Routing == nil && set.Type.IsAddress():
		id = set.Name
	case set.Routing != nil && set.Routing.Policy != model.OtherPolicy && strings.HasPrefix(set.Routing.ID, sharePrefix):
		id = set.Routing.ID[len(sharePrefix):]
	}
	if owner, _, ok := strings.Cut(id, "-"); ok && isHash(owner, ownerHashLength) {
		return owner
	}
	return ""
}

// Records returns the sets that Route 53 holds for a set with shares: its
// targets, and then the sets at the name.
func Records(key Key, set model.RecordSet) []model.RecordSet {
	var targets, atName []model.RecordSet
	for _, share := range set.Shares {
		routed := model.RecordSet{Name: key.Name, Type: set.Type, Routed: true}
		if share.Policy == model.MultiValue {
			for _, value := range share.Values {
				routed.TTL, routed.Values, routed.Routing = set.TTL, []string{value}, &model.Routing{Route: share.Route, ID: share.ID + "-" + value}
				atName = append(atName, routed)
			}
			continue
		}
		target := strings.TrimPrefix(share.ID, sharePrefix) + "." + key.MarkerName()
		targets = append(targets, model.RecordSet{Name: target, Type: set.Type, TTL: set.TTL, Values: share.Values})
		routed.Routing = &model.Routing{Route: share.Route, ID: share.ID, Alias: target, AliasZone: key.Zone}
		atName = append(atName, routed)
	}
	return append(targets, atName...)
}

// Answer returns the set that answers for a routed one: its target, if it has one among those given.
func Answer(set model.RecordSet, targets []model.RecordSet) model.RecordSet {
	if i := slices.IndexFunc(targets, func(t model.RecordSet) bool { return t.Type == set.Type && t.Name == set.Routing.Alias }); i >= 0 {
		return targets[i]
	}
	return set
}

// ShareOf returns the share that a routed set is, or is one value of.
func ShareOf(set model.RecordSet, targets []model.RecordSet) model.Share {
	share := model.Share{Route: set.Routing.Route, ID: set.Routing.ID, Values: Answer(set, targets).Values}
	if owner := OwnerOf(set); owner != "" && share.Policy == model.MultiValue {
		share.ID = ShareID(owner, AllLabel)
	}
	return share
}

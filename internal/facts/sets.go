package facts

import (
	"slices"

	"dnsd/internal/model"
	"dnsd/internal/stored"
)

// sortOut returns those of a record's sets that concern dnsd, as a Name holds them.
func (z *Zone) sortOut(found []model.RecordSet, isMarker bool) (sets, beside []model.RecordSet) {
	for _, set := range found {
		switch {
		case isMarker && z.standsBeside(set):
			beside = append(beside, set)
		case stored.IsTarget(set):
		case set.Type == model.CNAME, isMarker && set.Type == model.TXT, !isMarker && slices.Contains(stored.Types[:], set.Type):
			sets = append(sets, set)
		}
	}
	model.SortSets(sets)
	model.SortSets(beside)
	return sets, beside
}

func (z *Zone) standsBeside(set model.RecordSet) bool {
	owner := stored.OwnerOf(set)
	return owner != "" && (stored.IsTarget(set) || set.Type == model.TXT && owner != z.Owner)
}

// isOthers reports whether a set is part of a share that is not an owner's.
func isOthers(set model.RecordSet, owner string) bool {
	return (set.ID() != "" || stored.IsTarget(set)) && stored.OwnerOf(set) != owner
}

func (z *Zone) withoutOthers(sets []model.RecordSet) []model.RecordSet {
	others := func(set model.RecordSet) bool { return isOthers(set, z.Owner) }
	if !slices.ContainsFunc(sets, others) {
		return sets
	}
	return slices.DeleteFunc(slices.Clone(sets), others)
}

func sameSets(a, b []model.RecordSet, alike func(a, b model.RecordSet) bool) bool {
	return slices.EqualFunc(a, b, func(a, b model.RecordSet) bool { return a.Is(b) && alike(a, b) })
}

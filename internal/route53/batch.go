package route53

import "dnsd/internal/model"

// Batch gathers the changes of one request. It does no I/O.
type Batch struct {
	// MaxChanges is what the change budget allows, and MaxGrowth is the zone's room.
	MaxChanges, MaxGrowth int

	Changes []model.Change
	Size    model.Size
	// added ignores removals: nothing promises that Route 53 nets them out.
	added int
}

// Add takes all changes of one name, or none if the batch would then be over a
// limit: a record is never parted from its marker.
func (b *Batch) Add(changes []model.Change) bool {
	size := b.Size.Plus(changes)
	added := b.added + max(0, size.Growth-b.Size.Growth)
	if !size.Fits() || size.Changes > b.MaxChanges || added > b.MaxGrowth {
		return false
	}
	b.Changes, b.Size, b.added = append(b.Changes, changes...), size, added
	return true
}

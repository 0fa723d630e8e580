package writer

import (
	"maps"
	"slices"
	"time"

	"dnsd/internal/facts"
	"dnsd/internal/pace"
	"dnsd/internal/route53"
	"dnsd/internal/stored"
)

// Urgency is how soon a name is to be read.
type Urgency int

// The urgencies, most pressing first.
const (
	Urgent  Urgency = iota // a write waits for it
	ForHook                // a hook waits for it
	Check                  // another replica may have written it
	Unread                 // it is wanted, and the first scan has not come to it
	urgencies
)

// pauses are how long names are gathered between two rounds of reads, so that they share pages.
var pauses = [urgencies]time.Duration{ForHook: 250 * time.Millisecond, Check: time.Second}

// Reads is what is to be read of one zone.
type Reads struct {
	Facts  *facts.Zone
	store  *facts.Store
	queues [urgencies]queue
	scan   *scan // nil between two
}

// queue holds record names. It is served in the order of the listing, round after round.
type queue struct {
	wanted map[string]wanted
	cursor string // the position of the last read
	readAt time.Time
}

type wanted struct {
	position string
	since    time.Time
}

// scan is a read of the whole zone, page by page: the first, or an audit.
type scan struct {
	next  string
	began time.Time
}

// Range is a read to make.
type Range struct {
	From  string
	Limit int
	// At is when it may be made.
	At      time.Time
	urgency Urgency
}

func newReads(store *facts.Store, zone *facts.Zone) Reads {
	r := Reads{Facts: zone, store: store}
	for i := range r.queues {
		r.queues[i].wanted = map[string]wanted{}
	}
	return r
}

func (r *Reads) key(name string) stored.Key { return stored.Key{Zone: r.Facts.ID, Name: name} }

// Want has a name and its marker read by a request that begins at a time or later.
func (r *Reads) Want(key stored.Key, since time.Time, urgency Urgency) {
	q := r.queues[urgency].wanted
	for _, record := range []string{key.Name, key.MarkerName()} {
		if w, queued := q[record]; queued {
			q[record] = wanted{w.position, pace.Latest(w.since, since)}
		} else if !r.Facts.ReadSince(record, since) {
			q[record] = wanted{route53.Position(record), since}
		}
	}
}

// Prune drops the names that a request has covered since they were wanted.
func (r *Reads) Prune() {
	for i := range r.queues {
		q := &r.queues[i]
		if len(q.wanted) == 0 {
			continue
		}
		maps.DeleteFunc(q.wanted, func(record string, w wanted) bool { return r.Facts.ReadSince(record, w.since) })
		if len(q.wanted) == 0 {
			// A map that was large costs as much to walk as it ever held.
			q.wanted = map[string]wanted{}
		}
	}
}

// Next returns the next read of an urgency. It begins at a wanted name, and
// so covers as many others as lie near it.
func (r *Reads) Next(urgency Urgency) (next Range, ok bool) {
	q := &r.queues[urgency]
	// With more unread names than a page holds, the scan gets to them as soon.
	if len(q.wanted) == 0 || urgency == Unread && len(q.wanted) > route53.MaxPage && r.Scanning() {
		return Range{}, false
	}
	var first, following, firstAt, followingAt string
	for record, w := range q.wanted {
		if first == "" || w.position < firstAt {
			first, firstAt = record, w.position
		}
		if w.position > q.cursor && (following == "" || w.position < followingAt) {
			following, followingAt = record, w.position
		}
	}
	next = Range{From: following, Limit: route53.MaxPage, urgency: urgency}
	if following == "" {
		next.From, next.At = first, q.readAt.Add(pauses[urgency])
	}
	// A small page is answered sooner, and is enough for one name.
	if len(q.wanted) <= 2 {
		next.Limit = 20
	}
	return next, true
}

// PutRange takes in the page that a read of Next's has found.
func (r *Reads) PutRange(read Range, page route53.Page, began, now time.Time) {
	found := make(map[string]int, len(page.Names))
	for i, named := range page.Names {
		found[named.Name] = i
	}
	spans, covered := page.Spans(), map[string]string{}
	for i := range r.queues {
		for record, w := range r.queues[i].wanted {
			if _, ok := found[record]; ok || spans(record, w.position) {
				covered[record] = w.position
			}
		}
	}
	q := &r.queues[read.urgency]
	q.readAt, q.cursor = now, route53.Position(read.From)
	// Records are taken in before their markers.
	for _, markers := range []bool{false, true} {
		for _, record := range slices.Sorted(maps.Keys(covered)) {
			if _, isMarker := stored.KeyOf(r.Facts.ID, record); isMarker != markers {
				continue
			}
			var named route53.Named
			if i, ok := found[record]; ok {
				named = page.Names[i]
			}
			r.store.PutRecords(r.Facts, record, named.Sets, began, now)
			q.cursor = max(q.cursor, covered[record])
		}
	}
	r.Prune()
	if !slices.ContainsFunc(slices.Collect(maps.Values(q.wanted)), func(w wanted) bool { return w.position > q.cursor }) {
		q.cursor = endOfRound
	}
}

// endOfRound sorts after every position.
const endOfRound = "\xff"

// Scanning reports whether a read of the whole zone is under way.
func (r *Reads) Scanning() bool { return r.scan != nil }

// StartScan begins a read of the whole zone, unless one is under way.
func (r *Reads) StartScan() {
	if r.scan == nil {
		r.scan = &scan{}
	}
}

// StopScan gives up the read of the whole zone.
func (r *Reads) StopScan() { r.scan = nil }

// NextPage returns the scan's next read.
func (r *Reads) NextPage() Range { return Range{From: r.scan.next, Limit: route53.MaxPage} }

// PutPage takes in the page that NextPage's read has found.
func (r *Reads) PutPage(page route53.Page, began, now time.Time) {
	if r.scan.began.IsZero() {
		r.scan.began = began
	}
	for _, named := range page.Names {
		r.store.PutRecords(r.Facts, named.Name, named.Sets, began, now)
	}
	if r.scan.next = page.Next; page.Next == "" {
		for _, key := range r.store.PutWhole(r.Facts, r.scan.began, now) {
			r.Want(key, now, Urgent)
		}
		r.scan = nil
	}
	r.Prune()
}

package core

import (
	"time"

	"dnsd/internal/pace"
)

// wishList holds what is to be read, in order of asking, each since a time.
type wishList struct {
	order []string
	since map[string]time.Time
}

func (w *wishList) add(key string, since time.Time) {
	if w.since == nil {
		w.since = map[string]time.Time{}
	}
	if _, listed := w.since[key]; !listed {
		w.order = append(w.order, key)
	}
	w.since[key] = pace.Latest(w.since[key], since)
}

// fate is what becomes of a wish.
type fate int

const (
	granted fate = iota
	dropped
	deferred
)

// take removes and returns up to n of the wishes that can be granted.
func (w *wishList) take(n int, judge func(key string, since time.Time) fate) (taken []string) {
	var kept []string
	i := 0
	for ; i < len(w.order) && len(taken) < n; i++ {
		key := w.order[i]
		switch judge(key, w.since[key]) {
		case deferred:
			kept = append(kept, key)
			continue
		case granted:
			taken = append(taken, key)
		default:
		}
		delete(w.since, key)
	}
	w.order = w.order[i-len(kept):]
	copy(w.order, kept)
	if len(w.order) == 0 {
		*w = wishList{}
	}
	return taken
}

package awssim

import (
	"slices"
	"strconv"
	"strings"
)

// list returns the parameters prefix.1, prefix.2 and so on.
func (r *request) list(prefix string) []string {
	var values []string
	for i := 1; ; i++ {
		v, ok := r.params[prefix+"."+strconv.Itoa(i)]
		if !ok {
			return values
		}
		values = append(values, v[0])
	}
}

type filter struct {
	name   string
	values []string
}

// filters reads prefix.N.Name and prefix.N.valuesKey.M.
func (r *request) filters(prefix, valuesKey string) []filter {
	var filters []filter
	for i := 1; ; i++ {
		p := prefix + "." + strconv.Itoa(i) + "."
		if !r.params.Has(p + "Name") {
			return filters
		}
		filters = append(filters, filter{r.params.Get(p + "Name"), r.list(p + valuesKey)})
	}
}

// number reads an optional parameter and reports whether it lies in its range.
func (r *request) number(name string, fallback, least, most int) (int, bool) {
	if !r.params.Has(name) {
		return fallback, true
	}
	n, err := strconv.Atoi(r.params.Get(name))
	return n, err == nil && least <= n && n <= most
}

// listed is anything with a lasting place in listings. Cursors hold that place,
// so a change between pages neither skips nor repeats what was there before.
type listed interface{ place() int }

func byPlace[T listed](a, b T) int { return a.place() - b.place() }

// lookUp returns, in listing order and once each, those of the keys that exist.
func lookUp[T interface {
	listed
	comparable
}](all map[string]T, keys []string) []T {
	var found []T
	for _, key := range keys {
		if item, ok := all[key]; ok {
			found = append(found, item)
		}
	}
	slices.SortFunc(found, byPlace)
	return slices.Compact(found)
}

// paginate returns the page of kept items that the request's NextToken asks
// for, and the token of the next page.
func paginate[T listed](s *Sim, req *request, sorted []T, limit int, keep func(T) bool) ([]T, string, error) {
	const afterFull, afterEmpty = "next", "resume"
	kind, from := afterFull, 0
	if req.LaterPage {
		var place string
		var err error
		kind, place, _ = strings.Cut(req.params.Get("NextToken"), "-")
		if from, err = strconv.Atoi(place); err != nil || (kind != afterFull && kind != afterEmpty) {
			code := "InvalidNextToken"
			if req.Service == serviceEC2 {
				code = "InvalidPaginationToken"
			}
			return nil, "", failure(400, code, "The token is not valid")
		}
	}
	if s.cfg.Quirks.EmptyPages && kind == afterFull {
		return nil, afterEmpty + "-" + strconv.Itoa(from), nil
	}
	start, _ := slices.BinarySearchFunc(sorted, from, func(item T, place int) int { return item.place() - place })
	var page []T
	for _, item := range sorted[start:] {
		if len(page) > limit {
			break
		}
		if keep(item) {
			page = append(page, item)
		}
	}
	if n := s.pageSize(len(page), limit); n < len(page) {
		return page[:n], afterFull + "-" + strconv.Itoa(page[n].place()), nil
	}
	return page, "", nil
}

// pageSize says how many of the available items go on a page.
func (s *Sim) pageSize(available, limit int) int {
	n := min(available, limit)
	if s.cfg.Quirks.ShortPages && n > 1 {
		return 1 + s.replies.IntN(n)
	}
	return n
}

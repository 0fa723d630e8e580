package awssim

import (
	"slices"
	"strings"
)

// ec2Filter is a filter whose values have been sorted into literals and
// patterns, so that 200 ids cost one look-up.
type ec2Filter struct {
	name     string
	literals map[string]bool
	patterns []string
}

// ec2Filters reads a request's filters. A known name that ends in a colon is a
// prefix.
func (r *request) ec2Filters(known ...string) ([]ec2Filter, error) {
	var filters []ec2Filter
	total := 0
	for _, f := range r.filters("Filter", "Value") {
		name := f.name
		if prefix, _, ok := strings.Cut(name, ":"); ok {
			name = prefix + ":"
		}
		if !slices.Contains(known, name) || f.values == nil {
			return nil, failure(400, "InvalidParameterValue", "The filter '%s' is invalid", f.name)
		}
		compiled := ec2Filter{name: f.name, literals: map[string]bool{}}
		for _, value := range f.values {
			if literal, ok := asLiteral(value); ok {
				compiled.literals[literal] = true
			} else {
				compiled.patterns = append(compiled.patterns, value)
			}
		}
		filters = append(filters, compiled)
		total += len(f.values)
	}
	if total > 200 {
		return nil, failure(400, "FilterLimitExceeded", "The maximum number of filter values specified on a single call is 200")
	}
	return filters, nil
}

// asLiteral removes a value's backslashes, unless it has a wildcard.
func asLiteral(value string) (string, bool) {
	literal := make([]byte, 0, len(value))
	for i := 0; i < len(value); i++ {
		if value[i] == '*' || value[i] == '?' {
			return "", false
		}
		if value[i] == '\\' && i+1 < len(value) {
			i++
		}
		literal = append(literal, value[i])
	}
	return string(literal), true
}

func (f ec2Filter) matches(s string) bool {
	return f.literals[s] || slices.ContainsFunc(f.patterns, func(pattern string) bool { return glob(pattern, s) })
}

// glob matches as EC2 does. It cannot be path.Match, to which / and [ are special.
func glob(pattern, s string) bool {
	p, i := 0, 0
	afterStar, retry := -1, 0 // where to resume if the last * must take more
	for i < len(s) {
		rest := pattern[p:]
		escaped := len(rest) > 1 && rest[0] == '\\'
		switch {
		case strings.HasPrefix(rest, "*"):
			p++
			afterStar, retry = p, i
		case escaped && rest[1] == s[i]:
			p, i = p+2, i+1
		case !escaped && rest != "" && (rest[0] == '?' || rest[0] == s[i]):
			p, i = p+1, i+1
		case afterStar >= 0:
			retry++
			p, i = afterStar, retry
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}

package rules

import (
	"slices"
	"strings"
)

// intendedKey returns the key that another was probably meant to be: one that
// a single slip of the hand turns into it. It is empty if there is none.
func intendedKey(key string, opts Options) string {
	if opts.Meltwater && oneEditApart(key, meltwaterTag) {
		return meltwaterTag
	}
	for cut := len(tagPrefix) - 1; cut <= min(len(tagPrefix)+1, len(key)); cut++ {
		prefix, rest := key[:cut], key[cut:]
		setting := rest[strings.LastIndexByte(rest, ':')+1:]
		// Other tools use the prefix "dns:", so it counts only where a name may be lost.
		if prefix == "dns:" && setting != "name" {
			return ""
		}
		known := slices.Contains(ruleSettings, setting) || slices.Contains(groupSettings, setting)
		if known && !strings.HasPrefix(rest, ":") && oneEditApart(prefix, tagPrefix) {
			return tagPrefix + rest
		}
	}
	return ""
}

// oneEditApart reports whether two texts differ by one character that is added,
// dropped or replaced, or by two neighbours that have changed places.
func oneEditApart(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	swapped := len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
	return swapped || max(len(a), len(b)) == 1
}

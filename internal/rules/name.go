package rules

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

const (
	maxLabel = 63
	// maxName leaves room in DNS's 253 characters for the marker's label.
	maxName = 253 - len("_dnsd-wild") + len("*")
	// reservedPrefix begins the labels of markers and slot records.
	reservedPrefix = "_dnsd"
)

// otherDots are the characters that IDNA reads as a dot.
var otherDots = strings.NewReplacer("。", ".", "．", ".", "｡", ".")

// NormalizeName returns the form in which dnsd compares names: ASCII, in lower
// case, without a final dot. A leading wildcard is kept.
func NormalizeName(name string) (string, error) {
	name = strings.TrimSuffix(otherDots.Replace(fold(name)), ".")
	if rest, ok := strings.CutPrefix(name, `\052.`); ok {
		name = "*." + rest
	}
	return joinLabels(strings.Split(name, "."))
}

// joinLabels checks and encodes lower-case labels, in place, and makes a name of them.
func joinLabels(labels []string) (string, error) {
	for i, label := range labels {
		if i == 0 && label == "*" && len(labels) > 1 {
			continue
		}
		encoded, err := encodeLabel(label)
		if err != nil {
			return "", fmt.Errorf("%q %w", strings.Join(labels, "."), err)
		}
		labels[i] = encoded
	}
	name := strings.Join(labels, ".")
	if len(name) > maxName {
		return "", fmt.Errorf("%q %w", name, fault{fmt.Sprintf("is longer than %d characters", maxName), "Shorten the name"})
	}
	return name, nil
}

func encodeLabel(label string) (string, error) {
	const remedy = "Use letters, digits and hyphens between the dots, and * only as the whole first label"
	if strings.ContainsFunc(label, func(r rune) bool { return r >= utf8.RuneSelf }) {
		encoded, err := idna.Lookup.ToASCII(label)
		if err != nil {
			return "", fault{"is not a valid international name", remedy}
		}
		label = encoded
	}
	for _, c := range []byte(label) {
		if (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '-' && c != '_' {
			return "", fault{fmt.Sprintf("contains %q", c), remedy}
		}
	}
	switch {
	case label == "":
		return "", fault{"has an empty label", remedy}
	case len(label) > maxLabel:
		return "", fault{fmt.Sprintf("has a label longer than %d characters", maxLabel), "Shorten the label, or the value that is filled into it"}
	case strings.HasPrefix(label, reservedPrefix):
		return "", fault{"has a label that begins with " + reservedPrefix + ", which dnsd keeps for its markers", "Choose another name"}
	}
	return label, nil
}

// labelText makes a filled-in value safe as part of one label: all but letters
// and digits becomes a hyphen, so it can add no dot, wildcard or marker label.
func labelText(value string) string {
	return strings.Trim(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) {
			return unicode.ToLower(r)
		}
		return '-'
	}, value), "-")
}

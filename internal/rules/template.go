package rules

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"dnsd/internal/model"
)

type placeholder uint8

const (
	literal placeholder = 0
	fillID  placeholder = 1 << iota
	fillIP
	fillSlot
	fillAZ
	fillRegion
	fillGroup
	fillTag
)

var placeholders = map[string]placeholder{
	"id": fillID, "ip": fillIP, "n": fillSlot, "az": fillAZ, "region": fillRegion, "group": fillGroup,
}

// part is literal text, or a placeholder as it is spelled between the braces.
type part struct {
	kind placeholder
	text string
}

// Template is a name with placeholders.
type Template struct {
	parts    []part
	uses     placeholder
	wildcard bool
}

// ParseTemplate reads one template.
func ParseTemplate(text string) (Template, error) {
	var t Template
	rest := strings.TrimSuffix(otherDots.Replace(trim(text)), ".")
	for rest != "" {
		before, after, opened := strings.Cut(rest, "{")
		t.add(part{literal, strings.ToLower(before)})
		if !opened {
			break
		}
		inside, after, closed := strings.Cut(after, "}")
		p, known := parsePlaceholder(inside)
		if !closed || !known {
			return t, fault{fmt.Sprintf("%q has an unknown or unclosed placeholder", text),
				"Use {id}, {ip}, {n}, {az}, {region}, {group} or {tag:Key}"}
		}
		t.add(p)
		rest = after
	}
	sample, err := t.fill(func(part) (string, error) { return "x", nil })
	if f := (fault{}); errors.As(err, &f) {
		return t, fault{fmt.Sprintf("%q is not a name: it %s", text, f.detail), f.remedy}
	}
	if !strings.Contains(sample, ".") && t.uses != 0 {
		return t, fault{fmt.Sprintf("%q has no domain", text), "Write the whole name, such as {id}.example.com"}
	}
	t.wildcard = strings.HasPrefix(sample, "*.")
	return t, nil
}

func parsePlaceholder(inside string) (part, bool) {
	word, key, hasKey := strings.Cut(inside, ":")
	word, key = fold(word), trim(key)
	if hasKey {
		return part{fillTag, "tag:" + key}, word == "tag" && key != ""
	}
	kind, ok := placeholders[word]
	return part{kind, word}, ok
}

func (t *Template) add(p part) {
	t.parts = append(t.parts, p)
	t.uses |= p.kind
}

// String spells the template in one canonical way.
func (t Template) String() string {
	var b strings.Builder
	for _, p := range t.parts {
		if p.kind == literal {
			b.WriteString(p.text)
		} else {
			b.WriteString("{" + p.text + "}")
		}
	}
	return b.String()
}

// Own reports whether the template gives each member a name of its own.
func (t Template) Own() bool { return t.uses&(fillID|fillIP|fillSlot) != 0 }

// Numbered reports whether the template has {n}.
func (t Template) Numbered() bool { return t.uses&fillSlot != 0 }

// Standing reports whether the template's names exist without any member,
// which is what allows them to be parked.
func (t Template) Standing() bool { return t.uses&(fillID|fillIP|fillAZ|fillTag) == 0 }

// TagKeys returns the instance tags that the template uses.
func (t Template) TagKeys() []string {
	var keys []string
	for _, p := range t.parts {
		if p.kind == fillTag {
			keys = append(keys, strings.TrimPrefix(p.text, "tag:"))
		}
	}
	return keys
}

// Bind fills in what is the same for all members of a group.
func (t Template) Bind(group, region string) Template {
	bound := Template{wildcard: t.wildcard}
	for _, p := range t.parts {
		switch p.kind {
		case fillGroup:
			p = part{literal, labelText(group)}
		case fillRegion:
			p = part{literal, labelText(region)}
		default:
		}
		bound.add(p)
	}
	return bound
}

// Domain returns the labels after the last placeholder of a bound template,
// which all of its names end in.
func (t Template) Domain() (string, error) {
	text := t.String()
	if brace := strings.LastIndexByte(text, '}'); brace >= 0 {
		_, text, _ = strings.Cut(text[brace:], ".")
		if text == "" {
			return "", nil
		}
	}
	return NormalizeName(text)
}

// Values are what a bound template is filled with.
type Values struct {
	Member  *model.Member // nil for a standing name
	Address netip.Addr
	Slot    int // negative: none
}

// Lack is the error for a member that has no value for a placeholder. That is
// a state of the member, not a mistake in the tag.
type Lack string

func (l Lack) Error() string { return string(l) }

// What a member can lack.
const (
	LackInstance Lack = "not yet visible in EC2"
	LackAddress  Lack = "no address"
	LackSlot     Lack = "waiting for a slot"
)

// Name fills in a bound template.
func (t Template) Name(v Values) (string, error) {
	return t.fill(func(p part) (string, error) {
		switch {
		case p.kind == fillID:
			return v.Member.ID, nil
		case p.kind == fillAZ:
			return v.Member.AZ, nil
		case p.kind == fillSlot && v.Slot >= 0:
			return strconv.Itoa(v.Slot), nil
		case v.Member == nil || v.Member.Instance == nil:
			return "", LackInstance
		case p.kind == fillSlot:
			return "", LackSlot
		case p.kind == fillIP && v.Address.IsValid():
			// The long form of IPv6 cannot begin or end with a separator.
			return v.Address.StringExpanded(), nil
		case p.kind == fillIP:
			return "", LackAddress
		}
		return v.Member.Instance.Tag(strings.TrimPrefix(p.text, "tag:")), nil
	})
}

func (t Template) fill(value func(part) (string, error)) (string, error) {
	text := make([]byte, 0, 128)
	for _, p := range t.parts {
		filled := p.text
		if p.kind != literal {
			raw, err := value(p)
			if err != nil {
				return "", err
			}
			if filled = labelText(raw); filled == "" {
				return "", Lack("no value for {" + p.text + "}")
			}
		}
		text = append(text, filled...)
	}
	var labels [8]string
	return joinLabels(slices.AppendSeq(labels[:0], strings.SplitSeq(string(text), ".")))
}

package model

import (
	"cmp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// ProblemKind sorts problems for metrics and alerts.
type ProblemKind string

// The kinds of problem.
const (
	ProblemTag      ProblemKind = "tag"      // a tag cannot be used as written
	ProblemAddress  ProblemKind = "address"  // no member has the address that a rule asks for
	ProblemConflict ProblemKind = "conflict" // someone else's record is in the way
	ProblemLimit    ProblemKind = "limit"    // a record set or a zone is full
	ProblemRefused  ProblemKind = "refused"  // Route 53 refuses a write
	ProblemPaused   ProblemKind = "paused"   // a group is paused
	ProblemUnserved ProblemKind = "unserved" // a name that should have a member has long had no healthy one
	ProblemHook     ProblemKind = "hook"     // a lifecycle hook was released without its DNS change
	ProblemAWS      ProblemKind = "aws"      // a call to AWS keeps failing
)

// ProblemKinds lists every kind.
var ProblemKinds = []ProblemKind{
	ProblemTag, ProblemAddress, ProblemConflict, ProblemLimit, ProblemRefused, ProblemPaused, ProblemUnserved, ProblemHook, ProblemAWS,
}

// Problem is something that dnsd cannot put right by itself.
type Problem struct {
	Kind   ProblemKind `json:"kind"`
	Group  string      `json:"group,omitempty"`
	Tag    string      `json:"tag,omitempty"`
	Value  string      `json:"value,omitempty"`
	Zone   string      `json:"zone,omitempty"`
	Name   string      `json:"name,omitempty"`
	Detail string      `json:"detail"`
	Remedy string      `json:"remedy"`
	// Ignored is set for a tag that has no effect on the names that other tags ask for.
	Ignored bool `json:"-"`
}

// Subject says what the problem is about, in text that is safe to print.
func (p Problem) Subject() string {
	var parts []string
	if p.Name != "" {
		parts = append(parts, p.Name)
	} else if p.Zone != "" {
		parts = append(parts, "zone "+p.Zone)
	}
	if p.Group != "" {
		parts = append(parts, "group "+p.Group)
	}
	if p.Tag != "" {
		parts = append(parts, "tag "+p.Tag+"="+strconv.Quote(p.Value))
	}
	return Printable(cmp.Or(strings.Join(parts, ", "), "AWS"))
}

// String is the whole problem on one line that is safe to print.
func (p Problem) String() string {
	return p.Subject() + ": " + Printable(p.Detail+". "+p.Remedy)
}

// Compare orders problems for display.
func (p Problem) Compare(q Problem) int {
	return cmp.Or(cmp.Compare(p.Kind, q.Kind), cmp.Compare(p.Group, q.Group), cmp.Compare(p.Name, q.Name),
		cmp.Compare(p.Zone, q.Zone), cmp.Compare(p.Tag, q.Tag), cmp.Compare(p.Detail, q.Detail))
}

// Printable spells out control and formatting characters, so that text from a
// tag or a message cannot steer a terminal or forge a line.
func Printable(s string) string {
	unprintable := func(r rune) bool { return !strconv.IsPrint(r) || r == utf8.RuneError }
	if !strings.ContainsFunc(s, unprintable) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		if unprintable(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Shorten cuts text to about limit bytes and marks the cut.
func Shorten(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}

// Count spells a number of things: "1 name", "2 names".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Abridge joins the first few items and counts the rest.
func Abridge(items []string, few int) string {
	if len(items) <= few+1 {
		return strings.Join(items, ", ")
	}
	return strings.Join(items[:few], ", ") + " and " + strconv.Itoa(len(items)-few) + " more"
}

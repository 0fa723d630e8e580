package templatelint

import (
	"cmp"
	"strings"

	"dnsd/internal/templatelint/cfn"
)

// constructOf returns the path of the CDK construct that made a resource, if one did.
func constructOf(r *cfn.Resource) string {
	path := r.Get("Metadata", "aws:cdk:path").String()
	// These are the ids of the low-level constructs inside those that people write.
	for _, inner := range []string{"/Resource", "/ASG", "/Default"} {
		if outer, ok := strings.CutSuffix(path, inner); ok && strings.Contains(outer, "/") {
			return outer
		}
	}
	return path
}

// nameOf returns what a resource's author calls it.
func nameOf(r *cfn.Resource) string { return cmp.Or(constructOf(r), r.ID) }

// fixFor chooses the advice in the terms that a resource was written in.
func fixFor(r *cfn.Resource, inTemplate, inCDK string) string {
	if constructOf(r) != "" {
		return inCDK
	}
	return inTemplate
}

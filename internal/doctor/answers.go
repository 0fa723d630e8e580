package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"dnsd/internal/model"
	"dnsd/internal/plan"
)

// largestUDPAnswer is the EDNS buffer size that most resolvers offer.
const largestUDPAnswer = 1232

// checkAnswerSizes warns of names whose answers need TCP.
func (e *examination) checkAnswerSizes(names []plan.NameReport) {
	large := 0
	for _, name := range names {
		for _, set := range name.Wanted {
			set.Values = largestAnswer(set)
			size := answerSize(name.Name, set)
			if size <= largestUDPAnswer {
				continue
			}
			if large++; large <= mostOfAKind {
				e.add(Tags, Warning,
					fmt.Sprintf("the answer for %s %s takes %d bytes for %d values: above %d it is usually truncated, and asked again over TCP",
						name.Name, set.Type, size, len(set.Values), largestUDPAnswer),
					remedyForSize(set))
			}
		}
	}
	if large > mostOfAKind {
		e.add(Tags, Note, fmt.Sprintf("and %d more answers above %d bytes", large-mostOfAKind, largestUDPAnswer), "")
	}
}

// remedyForSize offers multivalue only where it can serve: it acts on addresses
// alone, replaces any other routing, and takes a share for each value.
func remedyForSize(set model.RecordSet) string {
	const otherwise = "or make sure that all clients can use DNS over TCP"
	if set.Type.IsAddress() && len(set.Shares) == 0 && len(set.Values) <= model.MaxShares {
		return "Set dnsd:routing = multivalue, split the name with {az}, " + otherwise
	}
	return "Split the name with {az}, " + otherwise
}

// largestAnswer returns the most values that one lookup of a set can get.
func largestAnswer(set model.RecordSet) []string {
	const multiValueAnswers = 8
	if len(set.Shares) == 0 {
		return set.Values
	}
	largest := slices.MaxFunc(set.Shares, func(a, b model.Share) int { return len(a.Values) - len(b.Values) })
	if largest.Policy == model.MultiValue {
		return largest.Values[:min(len(largest.Values), multiValueAnswers)]
	}
	return largest.Values
}

// checkRouting warns of shares that go on getting lookups when they should not, and of names that nobody is ready for.
func (e *examination) checkRouting(names []plan.NameReport) {
	var unchecked, unready []string
	for _, name := range names {
		ours := func(share plan.ShareReport) bool {
			return share.Ours && share.Policy == model.Latency && share.HealthCheck == ""
		}
		if slices.ContainsFunc(name.Shares, ours) && slices.ContainsFunc(name.Shares, func(share plan.ShareReport) bool { return !share.Ours }) {
			unchecked = append(unchecked, name.Name)
		}
		if name.State == plan.StateUnserved && slices.ContainsFunc(name.LeftOut, isUnready) {
			unready = append(unready, name.Name)
		}
	}
	if len(unchecked) > 0 {
		e.add(Tags, Note, "this region's share of "+model.Abridge(unchecked, few)+" has no health check, so it goes on answering if the region is down and dnsd with it",
			"Make a Route 53 health check, and give its id as dnsd:health-check")
	}
	if len(unready) > 0 {
		e.add(Tags, Warning, "members are in service, but none is ready for "+model.Abridge(unready, few),
			"See dnsd status for what each lacks, or remove dnsd:ready")
	}
}

// isUnready reports whether dnsd:ready keeps a member out. A failing check has a
// reason of its own, as it also counts against a member that is in the name.
func isUnready(member plan.LeftOut) bool {
	return strings.HasPrefix(member.Reason, plan.NotReady) || member.Reason == plan.CheckFailing
}

// answerSize returns the size of the smallest EDNS reply that holds a set.
func answerSize(name string, set model.RecordSet) int {
	name = dns.Fqdn(name)
	reply := dns.Msg{Compress: true, Question: []dns.Question{{Name: name}}}
	reply.SetEdns0(largestUDPAnswer, false)
	for _, value := range set.Values {
		// A value that does not parse would be refused by Route 53, and is in no answer.
		if record, err := dns.NewRR(fmt.Sprintf("%s %s %s", name, set.Type, value)); err == nil {
			reply.Answer = append(reply.Answer, record)
		}
	}
	return reply.Len()
}

package doctor

import (
	"fmt"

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
			size := answerSize(name.Name, set)
			if size <= largestUDPAnswer {
				continue
			}
			if large++; large <= mostOfAKind {
				e.add(Tags, Warning,
					fmt.Sprintf("the answer for %s %s takes %d bytes for %d values: above %d it is usually truncated, and asked again over TCP",
						name.Name, set.Type, size, len(set.Values), largestUDPAnswer),
					"Split the name, for instance with {az}, or make sure that all clients can use DNS over TCP")
			}
		}
	}
	if large > mostOfAKind {
		e.add(Tags, Note, fmt.Sprintf("and %d more answers above %d bytes", large-mostOfAKind, largestUDPAnswer), "")
	}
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

package awssim

import (
	"cmp"
	"time"
)

// SetApplicationStatus sets what an instance's application status checks say:
// ok, impaired, initializing, insufficient-data or suppressed. Without any, it
// is not-applicable. No event is sent.
func (s *Sim) SetApplicationStatus(id, status string) bool {
	return s.operate(id, func(in *instance) bool {
		in.edit(s).ApplicationStatus = status
		return true
	})
}

func (s *Sim) describeApplicationStatus(req *request, asOf time.Time, doc *document) error {
	from := req.fleet.instances
	if ids := req.list("InstanceId"); ids != nil {
		if err := req.checkInstanceIDs(ids, asOf); err != nil {
			return err
		}
		from = lookUp(req.fleet.instanceByID, ids)
	}
	page, err := s.ec2Page(req, doc, from, func(in *instance) bool { return in.visibleAt(asOf) != nil })
	doc.open("applicationStatusesResponseType", "instanceSet")
	for _, in := range page {
		doc.open("item")
		doc.text("instanceId", in.current().ID)
		doc.open("applicationStatus")
		doc.text("status", cmp.Or(in.at(asOf).ApplicationStatus, "not-applicable"))
		doc.end(2)
	}
	return err
}

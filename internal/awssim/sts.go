package awssim

import (
	"cmp"
	"path"
	"strconv"
	"strings"
	"time"
)

// AddRole creates a role that any caller may assume, given the external id if
// that is not empty.
func (s *Sim) AddRole(arn, externalID string) {
	s.lock()
	defer s.unlock()
	s.roles[arn] = externalID
}

// SetAccount moves a caller to another account: it has that identity and an
// empty fleet, but still reaches the zones and queues.
func (s *Sim) SetAccount(caller, account string) {
	s.lock()
	defer s.unlock()
	s.accounts[caller] = account
}

// AddRegion has another region show the same fleet, and not an empty one.
func (s *Sim) AddRegion(region string) {
	s.lock()
	defer s.unlock()
	s.regions[region] = true
}

func (s *Sim) accountOf(caller string) string { return cmp.Or(s.accounts[caller], s.cfg.Account) }

// identity returns the account and ARN that a request acts as.
func (s *Sim) identity(req *request) (account, arn string) {
	if parts := strings.Split(req.role, ":"); len(parts) == 6 {
		return parts[4], "arn:aws:sts::" + parts[4] + ":assumed-role/" + path.Base(parts[5]) + "/" + req.Caller
	}
	account = s.accountOf(req.Caller)
	return account, "arn:aws:iam::" + account + ":user/" + req.Caller
}

func (s *Sim) accessDenied(req *request, resource string) error {
	return s.notAuthorized(req, "perform: "+req.Action+" on resource: "+resource)
}

// foreignZone is the answer about a zone of another account, whatever IAM allows.
func (s *Sim) foreignZone(req *request) error { return s.notAuthorized(req, "access this resource") }

func (s *Sim) notAuthorized(req *request, deed string) error {
	_, arn := s.identity(req)
	e := failure(403, "AccessDenied", "User: %s is not authorized to %s", arn, deed)
	if s.cfg.Quirks.DeniesWithException && req.Service == serviceRoute53 {
		e.status, e.code = 400, "AccessDeniedException"
	}
	return e
}

func (s *Sim) serveSTS(req *request, doc *document) error {
	switch req.operation {
	case "GetCallerIdentity":
		account, arn := s.identity(req)
		doc.text("Account", account)
		doc.text("Arn", arn)
		doc.text("UserId", req.Caller)
		return nil
	case "AssumeRole":
		return s.assumeRole(req, doc)
	}
	return unknownAction(req)
}

func (s *Sim) assumeRole(req *request, doc *document) error {
	role := req.params.Get("RoleArn")
	externalID, exists := s.roles[role]
	if !exists || (externalID != "" && externalID != req.params.Get("ExternalId")) {
		return s.accessDenied(req, role)
	}
	seconds, ok := req.number("DurationSeconds", 3600, 900, 43200)
	if !ok {
		return invalid("DurationSeconds must be between 900 and 43200")
	}
	expires := s.now.Add(time.Duration(seconds) * time.Second).Truncate(time.Second)
	doc.open("Credentials")
	doc.text("AccessKeyId", req.Caller)
	doc.text("SecretAccessKey", dummySecret)
	// The token says all there is to know, so sessions need no table.
	doc.text("SessionToken", strconv.FormatInt(expires.Unix(), 10)+"@"+role)
	doc.time("Expiration", expires)
	return nil
}

func parseSessionToken(token string) (role string, expires time.Time) {
	unix, role, _ := strings.Cut(token, "@")
	seconds, err := strconv.ParseInt(unix, 10, 64)
	if err != nil {
		return "", time.Time{}
	}
	return role, time.Unix(seconds, 0)
}

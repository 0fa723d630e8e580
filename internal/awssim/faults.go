package awssim

import (
	"strings"
	"time"
)

// Call describes a request that has arrived and not yet taken effect.
type Call struct {
	Caller    string // the access key; assuming a role keeps it
	Service   string // route53, autoscaling, ec2, sqs or sts
	Action    string // as IAM names it, such as route53:ChangeResourceRecordSets
	ZoneID    string // of a call about one hosted zone
	Group     string // of a call about one group's hooks, activities or warm pool
	LaterPage bool   // the call carries a cursor; for record sets, any start name
	PageSize  int    // MaxRecords, MaxResults or maxitems; 0 if the call sets none
}

// Fault says what goes wrong with a call. The zero value is nothing.
type Fault struct {
	DelayBefore time.Duration // before the call takes effect; if cancelled meanwhile, it has none

	// Each of these keeps the call from taking effect.
	Hang       bool   // until the caller gives up
	Disconnect bool   // the connection breaks
	Throttle   bool   // in the service's own words
	Code       string // fail with this error code,
	Message    string // this text
	Status     int    // and this HTTP status (default 400)

	// These falsify the answer of Auto Scaling or EC2 to this call alone.
	Lag  time.Duration // on top of [Sim.SetLag]
	Omit string        // a group's name or a member's id that DescribeAutoScalingGroups leaves out

	DelayAfter time.Duration // between the effect and the reply
	LoseReply  bool          // the connection breaks after the effect
}

// Intercept has f decide the fate of every request; nil ends that. No lock is
// held while f runs, and it runs concurrently.
func (s *Sim) Intercept(f func(Call) Fault) {
	s.lock()
	defer s.unlock()
	s.intercept = f
}

// SetLag makes the two services describe groups and instances as they were that
// long ago. Hooks are not affected. The past is kept for ten minutes.
func (s *Sim) SetLag(autoScaling, ec2 time.Duration) {
	s.lock()
	defer s.unlock()
	s.groupLag, s.ec2Lag = autoScaling, ec2
}

// HideFromEC2 makes EC2 deny all knowledge of an instance, or ends that.
func (s *Sim) HideFromEC2(id string, hidden bool) bool {
	return s.operate(id, func(in *instance) bool {
		in.hidden = hidden
		return true
	})
}

// OmitGroup leaves a group out of the next n answers of
// DescribeAutoScalingGroups that would have held it.
func (s *Sim) OmitGroup(name string, n int) {
	s.lock()
	defer s.unlock()
	s.group(name).omissions = n
}

// Calls counts the requests received, failed ones included, for an action
// ("route53:GetChange"), a service ("route53") or everything ("").
func (s *Sim) Calls(what string) int { return s.count(s.calls, what) }

// Throttles counts the requests refused for their rate; see [Sim.Calls].
func (s *Sim) Throttles(what string) int { return s.count(s.throttles, what) }

// ResetCounts sets [Sim.Calls] and [Sim.Throttles] back to zero.
func (s *Sim) ResetCounts() {
	s.lock()
	defer s.unlock()
	clear(s.calls)
	clear(s.throttles)
}

func (s *Sim) count(byAction map[string]int, what string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	total := 0
	for action, n := range byAction {
		if what == "" || action == what || strings.HasPrefix(action, what+":") {
			total += n
		}
	}
	return total
}

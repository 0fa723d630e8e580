package awssim

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Event is a message on its way to a queue.
type Event struct {
	// Type is EventBridge's detail-type, or a direct message's Event or
	// LifecycleTransition.
	Type       string
	Group      string
	InstanceID string
	Body       string
}

// SetEventPolicy has policy decide how each event arrives: once for each delay
// that it returns, so never if it returns none. A nil policy delivers every
// event once and at once. [Sim.Send] is not subject to it.
func (s *Sim) SetEventPolicy(policy func(Event) []time.Duration) {
	s.lock()
	defer s.unlock()
	s.eventPolicy = policy
}

// AttachRule sends Auto Scaling's and EC2's EventBridge events to a queue from
// now on; earlier ones are lost. A queue with no Policy gets one to match.
func (s *Sim) AttachRule(queueURL string) {
	s.lock()
	defer s.unlock()
	q := s.queue(queueURL)
	s.rules = append(s.rules, q)
	if q.attributes["Policy"] == "" {
		q.attributes["Policy"] = fmt.Sprintf(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow",`+
			`"Principal":{"Service":"events.amazonaws.com"},"Action":"sqs:SendMessage","Resource":%q,`+
			`"Condition":{"ArnEquals":{"aws:SourceArn":%q}}}]}`, q.attributes["QueueArn"], s.arn("events", "rule/"+q.name))
	}
}

// DetachRule undoes [Sim.AttachRule].
func (s *Sim) DetachRule(queueURL string) {
	s.lock()
	defer s.unlock()
	detached := s.queue(queueURL)
	s.rules = slices.DeleteFunc(s.rules, func(q *queue) bool { return q == detached })
}

// Notify sends a group's classic launch and terminate notifications to a queue,
// in SNS envelopes, beginning with a test message.
func (s *Sim) Notify(group, queueURL string) {
	s.lock()
	defer s.unlock()
	g, q := s.group(group), s.queue(queueURL)
	g.topics = append(g.topics, q)
	s.announceTarget(g, q, true)
}

// groupDetail is the union of what Auto Scaling says in events and messages.
type groupDetail struct {
	// Only in messages that bypass EventBridge.
	Service   string `json:",omitempty"`
	Time      string `json:",omitempty"`
	AccountID string `json:"AccountId,omitempty"`
	Event     string `json:",omitempty"`
	GroupARN  string `json:"AutoScalingGroupARN,omitempty"`

	Group       string  `json:"AutoScalingGroupName"`
	InstanceID  *string `json:"EC2InstanceId,omitempty"`
	RequestID   string  `json:"RequestId,omitempty"`
	Origin      string  `json:",omitempty"`
	Destination string  `json:",omitempty"`
	Action      string  `json:",omitempty"`

	Token      string `json:"LifecycleActionToken,omitempty"`
	Hook       string `json:"LifecycleHookName,omitempty"`
	Transition string `json:"LifecycleTransition,omitempty"`
	Metadata   string `json:"NotificationMetadata,omitempty"`

	ActivityID    string           `json:"ActivityId,omitempty"`
	StatusCode    string           `json:",omitempty"`
	StatusMessage string           `json:",omitempty"`
	StartTime     string           `json:",omitempty"`
	EndTime       string           `json:",omitempty"`
	Details       *activityDetails `json:",omitempty"`
}

type activityDetails struct {
	Zone string `json:"Availability Zone"`
}

type ec2Detail struct {
	InstanceID string `json:"instance-id"`
	State      string `json:"state,omitempty"`
	Action     string `json:"instance-action,omitempty"`
}

type envelope[D groupDetail | ec2Detail] struct {
	Version    string   `json:"version"`
	ID         string   `json:"id"`
	DetailType string   `json:"detail-type"`
	Source     string   `json:"source"`
	Account    string   `json:"account"`
	Time       string   `json:"time"`
	Region     string   `json:"region"`
	Resources  []string `json:"resources"`
	Detail     D        `json:"detail"`
}

func (s *Sim) timestamp() string { return s.now.UTC().Format(timeFormat) }

func (s *Sim) instanceARN(in *instance) string { return s.arn(serviceEC2, "instance/"+in.current().ID) }

func (s *Sim) detailOf(in *instance, p *passage) groupDetail {
	detail := groupDetail{Group: in.group.name, InstanceID: new(in.current().ID), Action: p.action}
	if !s.cfg.Quirks.NoOriginInEvents {
		detail.Origin, detail.Destination = p.origin, p.destination
	}
	return detail
}

func (s *Sim) announceEC2(in *instance, detailType string, detail ec2Detail) {
	if len(s.rules) > 0 {
		detail.InstanceID = in.current().ID
		publish(s, in, "aws.ec2", detailType, detail, s.instanceARN(in))
	}
}

func (s *Sim) announceAction(in *instance, a *action) {
	detail := s.detailOf(in, in.passage)
	detail.Token, detail.Hook, detail.Transition, detail.Metadata = a.Token, a.Hook, a.Transition, a.hook.Metadata
	detailType := "EC2 Instance-launch Lifecycle Action"
	if a.Transition == Terminating {
		detailType = "EC2 Instance-terminate Lifecycle Action"
	}
	publish(s, in, "aws.autoscaling", detailType, detail, in.group.arn)
	if a.hook.Queue != "" {
		s.sendDirect(s.queue(a.hook.Queue), a.Transition, detail, a.hook.ViaSNS)
	}
}

// announceActivity reports the end of a passage; one with no transition is a
// detachment.
func (s *Sim) announceActivity(in *instance, p *passage, succeeded bool) {
	g := in.group
	if len(s.rules) == 0 && len(g.topics) == 0 {
		return
	}
	verb := "Detach"
	switch p.transition {
	case Launching:
		verb = "Launch"
	case Terminating:
		verb = "Terminate"
	}
	detail := s.detailOf(in, p)
	detail.ActivityID, detail.StatusCode = s.uuid(), "InProgress"
	detail.RequestID, detail.StartTime, detail.EndTime = detail.ActivityID, s.timestamp(), s.timestamp()
	detail.Details = &activityDetails{in.current().Zone}
	outcome, classic := " Successful", "autoscaling:EC2_INSTANCE_"+strings.ToUpper(verb)
	if !succeeded {
		outcome, classic = " Unsuccessful", classic+"_ERROR"
		detail.StatusCode, detail.StatusMessage = "Failed", "The lifecycle action was abandoned."
		if s.cfg.Quirks.FailedLaunchHasNoID {
			detail.InstanceID = new("")
		}
	}
	publish(s, in, "aws.autoscaling", "EC2 Instance "+verb+outcome, detail, g.arn, s.instanceARN(in))
	if p.transition != "" {
		detail.Event, detail.GroupARN = classic, g.arn
		for _, q := range g.topics {
			s.sendDirect(q, classic, detail, true)
		}
	}
}

// announceTarget sends the test message that every new target gets.
func (s *Sim) announceTarget(g *group, q *queue, viaSNS bool) {
	const test = "autoscaling:TEST_NOTIFICATION"
	s.sendDirect(q, test, groupDetail{Event: test, Group: g.name, GroupARN: g.arn}, viaSNS)
}

// publish puts an event on the default bus.
func publish[D groupDetail | ec2Detail](s *Sim, in *instance, source, detailType string, detail D, resources ...string) {
	if len(s.rules) == 0 {
		return
	}
	body := toJSON(envelope[D]{
		Version: "0", ID: s.uuid(), DetailType: detailType, Source: source, Account: s.cfg.Account,
		Time: s.now.UTC().Format(time.RFC3339), Region: s.cfg.Region, Resources: resources, Detail: detail,
	})
	for _, q := range s.rules {
		// EventBridge cannot use AWS's own key for SQS, and says nothing.
		if q.attributes["KmsMasterKeyId"] != "alias/aws/sqs" {
			s.deliver(q, Event{Type: detailType, Group: in.group.name, InstanceID: in.current().ID, Body: string(body)})
		}
	}
}

func (s *Sim) sendDirect(q *queue, eventType string, detail groupDetail, viaSNS bool) {
	detail.Service, detail.Time, detail.AccountID, detail.RequestID = "AWS Auto Scaling", s.timestamp(), s.cfg.Account, s.uuid()
	event := Event{Type: eventType, Group: detail.Group, Body: string(toJSON(detail))}
	if detail.InstanceID != nil {
		event.InstanceID = *detail.InstanceID
	}
	if viaSNS {
		event.Body = string(toJSON(struct {
			Type                                  string
			MessageID                             string `json:"MessageId"`
			TopicArn, Subject, Message, Timestamp string
		}{"Notification", s.uuid(), s.arn("sns", q.name), "Auto Scaling: " + eventType, event.Body, s.timestamp()}))
	}
	s.deliver(q, event)
}

// deliver queues an event at the end of the turn, as the policy sees fit.
func (s *Sim) deliver(q *queue, event Event) {
	policy := s.eventPolicy
	if policy == nil {
		s.enqueue(q, event.Body, 0)
		return
	}
	s.callbacks = append(s.callbacks, func() {
		delays := policy(event)
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, delay := range delays {
			s.enqueue(q, event.Body, delay)
		}
	})
}

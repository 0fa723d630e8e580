package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"dnsd/internal/awsapi"
	"dnsd/internal/events"
	"dnsd/internal/model"
)

func (e *examination) checkQueue(ctx context.Context) {
	if e.opts.Queue == "" {
		e.add(Queue, Note, fmt.Sprintf("there is no --queue, so a change takes up to %s to be seen", e.opts.Interval), "")
		return
	}
	queue, err := events.Describe(ctx, e.cfg, e.opts.Queue)
	if code := awsapi.Code(err); code == "QueueDoesNotExist" || strings.HasSuffix(code, "NonExistentQueue") {
		e.add(Queue, Failure, fmt.Sprintf("%s does not exist in %s, or these credentials may not see it", e.opts.Queue, e.cfg.Region),
			"Check --queue and the region; aws sqs get-queue-url --queue-name NAME prints the URL")
		return
	}
	if !e.tried("sqs:GetQueueAttributes", "the queue", err) {
		return
	}
	const backlog = 1000
	if detail := fmt.Sprintf("%s has %s waiting", e.opts.Queue, model.Count(queue.Waiting, "message")); queue.Waiting < backlog {
		e.add(Queue, OK, detail, "")
	} else {
		e.add(Queue, Warning, detail, "Check that dnsd run is running with this --queue")
	}
	e.checkQueuePolicy(queue.Policy)
	e.checkRedrive(queue.Redrive)
	switch {
	case strings.HasSuffix(queue.KMSKey, "alias/aws/sqs"):
		e.add(Queue, Failure, "it is encrypted with alias/aws/sqs, which EventBridge and SNS cannot use, so they deliver nothing",
			"Remove KmsMasterKeyId and set SqsManagedSseEnabled to true")
	case queue.KMSKey != "":
		e.add(Queue, Note, "it is encrypted with the key "+queue.KMSKey+", whose policy was not checked",
			"Give events.amazonaws.com kms:GenerateDataKey and kms:Decrypt on that key, and dnsd kms:Decrypt")
	}
}

func (e *examination) checkRedrive(document string) {
	var redrive struct {
		DeadLetterTargetArn string
		MaxReceiveCount     json.Number
	}
	if json.Unmarshal([]byte(document), &redrive) != nil || redrive.DeadLetterTargetArn == "" {
		e.add(Queue, Warning, "it has no dead-letter queue, so an unreadable message comes back until it expires",
			"Give it a RedrivePolicy with a maxReceiveCount of 5")
		return
	}
	e.add(Queue, OK, "unreadable messages go to "+redrive.DeadLetterTargetArn, "")
	if redrive.MaxReceiveCount == "1" {
		e.add(Queue, Warning, "its maxReceiveCount is 1, so a restart of dnsd sends good messages there too", "Raise it to 5")
	}
}

// checkQueuePolicy only warns: a sender that uses a role needs no policy, and
// the conditions are not evaluated.
func (e *examination) checkQueuePolicy(document string) {
	const remedy = "Allow sqs:SendMessage to the service events.amazonaws.com, with the rule's ARN as aws:SourceArn"
	var policy struct{ Statement oneOrMany[statement] }
	if document != "" && json.Unmarshal([]byte(document), &policy) != nil {
		e.add(Queue, Note, "its policy has a form that doctor cannot read", "")
		return
	}
	var senders []string
	for _, s := range policy.Statement {
		if !s.sends() {
			continue
		}
		for _, service := range []string{"events.amazonaws.com", "sns.amazonaws.com"} {
			switch applies := s.Principal.anyone || slices.Contains(s.Principal.services, service); {
			case applies && s.Effect == "Allow":
				senders = append(senders, service)
			case applies && len(s.Condition) == 0:
				e.add(Queue, Warning, "its policy denies sqs:SendMessage to "+service, "Remove that statement, if the events come from there")
			}
		}
		if s.Effect == "Allow" && s.Principal.anyone && len(s.Condition) == 0 {
			e.add(Queue, Warning, "its policy lets anyone send to it", remedy)
		}
	}
	if len(senders) == 0 {
		e.add(Queue, Warning, "its policy lets neither EventBridge nor SNS send to it, so only a sender with a role can", remedy)
		return
	}
	slices.Sort(senders)
	e.add(Queue, OK, "its policy allows sqs:SendMessage to "+strings.Join(slices.Compact(senders), " and "), "")
}

// statement is as much of an IAM policy's statement as the check needs.
type statement struct {
	Effect    string
	Principal principal
	Action    oneOrMany[string]
	Condition map[string]json.RawMessage
}

func (s statement) sends() bool {
	return slices.ContainsFunc(s.Action, func(pattern string) bool {
		matched, _ := path.Match(strings.ToLower(pattern), "sqs:sendmessage") // a malformed pattern matches nothing
		return matched
	})
}

type principal struct {
	anyone   bool
	services []string
}

func (p *principal) UnmarshalJSON(data []byte) error {
	if p.anyone = string(data) == `"*"`; p.anyone {
		return nil
	}
	var named struct{ AWS, Service oneOrMany[string] }
	err := json.Unmarshal(data, &named)
	p.anyone, p.services = slices.Contains(named.AWS, "*"), named.Service
	return err
}

// oneOrMany is a list in a policy, where one element needs no brackets.
type oneOrMany[T any] []T

func (l *oneOrMany[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]T)(l))
}

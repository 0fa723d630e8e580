// Package events turns SQS messages into hints of where to look.
package events

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"dnsd/internal/model"
)

const (
	spotWarning = "EC2 Spot Instance Interruption Warning"
	// EC2 has no call that confirms this warning, so it leads only to a look at the instance.
	reservationWarning = "EC2 Capacity Reservation Instance Interruption Warning"
)

// DetailTypes lists, by source, the EventBridge events that a rule should send to dnsd.
var DetailTypes = map[string][]string{
	"aws.autoscaling": {
		"EC2 Instance-launch Lifecycle Action", "EC2 Instance-terminate Lifecycle Action",
		"EC2 Instance Launch Successful", "EC2 Instance Launch Unsuccessful",
		"EC2 Instance Terminate Successful", "EC2 Instance Terminate Unsuccessful",
		"EC2 Instance Detach Successful", "EC2 Instance Detach Unsuccessful",
	},
	"aws.ec2": {"EC2 Instance State-change Notification", spotWarning, reservationWarning},
}

// expectations holds event types, and the events and transitions of direct messages.
var expectations = map[string]model.Expectation{
	"EC2 Instance-launch Lifecycle Action": model.Arrival, "EC2 Instance Launch Successful": model.Arrival,
	"autoscaling:EC2_INSTANCE_LAUNCHING": model.Arrival, "autoscaling:EC2_INSTANCE_LAUNCH": model.Arrival,
	"EC2 Instance-terminate Lifecycle Action": model.Departure, "EC2 Instance Terminate Successful": model.Departure,
	"autoscaling:EC2_INSTANCE_TERMINATING": model.Departure, "autoscaling:EC2_INSTANCE_TERMINATE": model.Departure,
	"EC2 Instance Detach Successful": model.Departure,
}

// subject is how Auto Scaling names what a message is about, both in an
// event's detail and at the top of a direct message.
type subject struct {
	Group    string `json:"AutoScalingGroupName"`
	Instance string `json:"EC2InstanceId"`
}

// message has the fields of all the forms that are read.
type message struct {
	subject
	Event      string `json:"Event"`
	Transition string `json:"LifecycleTransition"`

	// An EventBridge event.
	Source     string          `json:"source"`
	DetailType string          `json:"detail-type"`
	Detail     json.RawMessage `json:"detail"`

	// An SNS envelope.
	Type    string `json:"Type"`
	Message string `json:"Message"`
}

type detail struct {
	subject
	EC2Instance string `json:"instance-id"`
}

// Parse reads a message body. A message that is well formed but concerns no
// group or instance gives the zero Hint.
func Parse(body string) (model.Hint, error) {
	var m message
	err := decode(body, &m)
	if err == nil && m.Type == "Notification" {
		inner := m.Message
		m = message{}
		err = decode(inner, &m)
	}
	switch {
	case err != nil:
		return model.Hint{}, err
	case m.Source != "" && m.DetailType != "":
		return m.eventHint()
	case m.Event == "autoscaling:TEST_NOTIFICATION":
		return model.Hint{}, nil
	case m.Group != "":
		return checked(model.Hint{Group: m.Group, Instance: m.Instance, Expects: expectations[cmp.Or(m.Event, m.Transition)]})
	}
	return model.Hint{}, errors.New("it is not an EventBridge event or an Auto Scaling notification")
}

// IsScheduled reports whether a message asks for a pass: it is a scheduled event,
// or as empty as what an invocation by hand or a schedule without input sends.
func IsScheduled(body string) bool {
	var m message
	switch strings.Join(strings.Fields(strings.TrimPrefix(body, "\uFEFF")), "") {
	case "", "{}", "null":
		return true
	}
	return decode(body, &m) == nil && m.DetailType == "Scheduled Event"
}

func decode(body string, m *message) error {
	if json.Unmarshal([]byte(strings.TrimPrefix(body, "\uFEFF")), m) != nil {
		return errors.New("it is not a JSON object of a known form")
	}
	return nil
}

func (m *message) eventHint() (model.Hint, error) {
	// Any of Auto Scaling's events is worth a look at its group.
	if m.Source != "aws.autoscaling" && !slices.Contains(DetailTypes[m.Source], m.DetailType) {
		return model.Hint{}, nil
	}
	var d detail
	if json.Unmarshal(m.Detail, &d) != nil {
		return model.Hint{}, errors.New("its detail is not what the event's type calls for")
	}
	return checked(model.Hint{Group: d.Group, Instance: cmp.Or(d.Instance, d.EC2Instance), Spot: m.DetailType == spotWarning, Expects: expectations[m.DetailType]})
}

// checked refuses what AWS would never send.
func checked(hint model.Hint) (model.Hint, error) {
	const maxGroupName = 255
	switch {
	case len(hint.Group) > maxGroupName:
		return model.Hint{}, errors.New("its group name is too long")
	case hint.Instance != "" && !model.IsInstanceID(hint.Instance):
		return model.Hint{}, errors.New("its instance id is malformed")
	}
	return hint, nil
}

package events

import (
	"strconv"
	"strings"
	"testing"

	"dnsd/internal/model"
)

const hookFields = `"AutoScalingGroupName":"web","LifecycleHookName":"dns","EC2InstanceId":"i-0aaa","LifecycleTransition":"autoscaling:EC2_INSTANCE_LAUNCHING"`

func event(source, detailType, detail string) string {
	return `{"version":"0","detail-type":"` + detailType + `","source":"` + source + `","resources":[],"detail":` + detail + `}`
}

func viaSNS(message string) string {
	return `{"Type":"Notification","TopicArn":"arn:aws:sns:eu-west-1:111122223333:t","Message":` + strconv.Quote(message) + `}`
}

var (
	arrival  = model.Hint{Group: "web", Instance: "i-0aaa", Expects: model.Arrival}
	readable = map[string]model.Hint{
		event("aws.autoscaling", "EC2 Instance-launch Lifecycle Action", "{"+hookFields+"}"):                                      arrival,
		event("aws.autoscaling", "EC2 Instance Launch Unsuccessful", `{"AutoScalingGroupName":"web","EC2InstanceId":""}`):         {Group: "web"},
		event("aws.autoscaling", "EC2 Auto Scaling Instance Refresh Started", `{"AutoScalingGroupName":"web"}`):                   {Group: "web"},
		event("aws.ec2", "EC2 Instance State-change Notification", `{"instance-id":"i-0aaa","state":"running"}`):                  {Instance: "i-0aaa"},
		event("aws.ec2", spotWarning, `{"instance-id":"i-0aaa","instance-action":"terminate"}`):                                   {Instance: "i-0aaa", Spot: true},
		event("aws.ec2", reservationWarning, `{"instance-id":"i-0aaa"}`):                                                          {Instance: "i-0aaa"},
		event("aws.ec2", "EBS Volume Notification", `{}`):                                                                         {},
		event("aws.s3", "Object Created", `"anything"`):                                                                           {},
		`{"Service":"AWS Auto Scaling",` + hookFields + `}`:                                                                       arrival,
		"\uFEFF {" + hookFields + "}\r\n":                                                                                         arrival,
		`{"Service":"AWS Auto Scaling","Event":"autoscaling:TEST_NOTIFICATION","AutoScalingGroupName":"web"}`:                     {},
		viaSNS("{" + hookFields + "}"):                                                                                            arrival,
		viaSNS(`{"Event":"autoscaling:EC2_INSTANCE_LAUNCH","Progress":50,"AutoScalingGroupName":"web","EC2InstanceId":"i-0aaa"}`): arrival,
		viaSNS(event("aws.autoscaling", "EC2 Instance Terminate Successful", "{"+hookFields+"}")):                                 {Group: "web", Instance: "i-0aaa", Expects: model.Departure},
	}
	unreadable = []string{
		"", "null", "7", "[]", "{}", `{"AutoScalingGroupName":7}`, viaSNS("Service: AWS Auto Scaling"), viaSNS(viaSNS("{}")),
		`{"Type":"SubscriptionConfirmation","Message":"You have chosen"}`,
		`{"AutoScalingGroupName":"web","EC2InstanceId":"i-*"}`,
		`{"AutoScalingGroupName":"` + strings.Repeat("w", 256) + `"}`,
		event("aws.autoscaling", "EC2 Instance Launch Successful", "[]"),
	}
)

func TestParse(t *testing.T) {
	for body, want := range readable {
		if got, err := Parse(body); got != want || err != nil {
			t.Errorf("%s: %+v, %v; want %+v", body, got, err, want)
		}
	}
	for _, body := range unreadable {
		if got, err := Parse(body); err == nil {
			t.Errorf("%s: %+v, want an error", body, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for body := range readable {
		f.Add(body)
	}
	for _, body := range unreadable {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		hint, err := Parse(body)
		if err != nil && hint != (model.Hint{}) || len(hint.Group) > 255 || len(hint.Instance) > 42 || strings.ContainsAny(hint.Instance, `*?\`) {
			t.Errorf("%+v, %v", hint, err)
		}
	})
}

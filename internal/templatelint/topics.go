package templatelint

import (
	"slices"
	"strings"

	"dnsd/internal/templatelint/cfn"
)

const topicType = "AWS::SNS::Topic"

// checkTopicOrder finds groups that can notify a topic before it can deliver.
func checkTopicOrder(t *cfn.Template) []Finding {
	var findings []Finding
	for _, group := range t.OfType(groupType) {
		for _, topic := range t.Mentioned(group.Get("Properties")) {
			if topic.Type != topicType {
				continue
			}
			hears := func(s *cfn.Scenario) (launches, terminations bool) { return notifies(s, group, topic) }
			endpoints := t.Mentioned(topic.Property("Subscription"))
			for _, subscription := range distinct(attachedTo(t, topic, "AWS::SNS::Subscription", "TopicArn")) {
				// Mail and text messages wait for a person to confirm the subscription anyway.
				if protocol := subscription.Property("Protocol").String(); !strings.HasPrefix(protocol, "email") && protocol != "sms" {
					endpoints = append(endpoints, t.Mentioned(subscription.Property("Endpoint"))...)
					findings = append(findings, checkWait(t, wait{
						group: group, sender: topic, prerequisite: subscription, hears: hears, check: subscriptionOrder,
						role: nameOf(subscription) + ", which subscribes to topic " + nameOf(topic),
					})...)
				}
			}
			for _, permission := range permissionsOf(t, topic, endpoints, "sns") {
				findings = append(findings, checkWait(t, wait{
					group: group, sender: topic, prerequisite: permission, hears: hears, check: permissionOrder,
					role: nameOf(permission) + ", which lets topic " + nameOf(topic) + " deliver", because: ": SNS does not retry a refused delivery",
				})...)
			}
		}
	}
	return findings
}

// notifies reports what a group sends to a topic, by its notifications and its own hooks.
func notifies(s *cfn.Scenario, group, topic *cfn.Resource) (launches, terminations bool) {
	isTopic := func(n *cfn.Node) bool {
		return n.String() == cfn.Unknown(topic.ID) || n.String() == cfn.Unknown(topic.ID+".TopicArn")
	}
	var kinds []string
	for _, n := range slices.Concat(s.Elements(group.Property("NotificationConfigurations")), s.Elements(group.Property("NotificationConfiguration"))) {
		if slices.ContainsFunc(s.Elements(n, "TopicARN"), isTopic) {
			kinds = append(kinds, s.Strings(n, "NotificationTypes")...)
		}
	}
	for _, hook := range inlineHooks(s, group) {
		if isTopic(s.Get(hook, "NotificationTargetARN")) {
			kinds = append(kinds, s.Get(hook, "LifecycleTransition").String())
		}
	}
	return slices.Contains(kinds, "autoscaling:EC2_INSTANCE_LAUNCH") || slices.Contains(kinds, launching),
		slices.Contains(kinds, "autoscaling:EC2_INSTANCE_TERMINATE") || slices.Contains(kinds, terminating)
}

// distinct drops repeats and keeps the order.
func distinct(resources []*cfn.Resource) []*cfn.Resource {
	seen := map[*cfn.Resource]bool{}
	return slices.DeleteFunc(resources, func(r *cfn.Resource) bool {
		repeated := seen[r]
		seen[r] = true
		return repeated
	})
}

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
			hears := func(s *cfn.Scenario) (launches, terminations bool) { return notifies(s, group, topic, nil) }
			endpoints := t.Mentioned(topic.Property("Subscription"))
			for _, subscription := range cfn.Distinct(attachedTo(t, topic, "AWS::SNS::Subscription", "TopicArn")) {
				endpoints = append(endpoints, t.Mentioned(subscription.Property("Endpoint"))...)
				findings = append(findings, checkWait(t, wait{
					group: group, sender: topic, prerequisite: subscription, check: subscriptionOrder,
					role:  nameOf(subscription) + ", which subscribes to topic " + nameOf(topic),
					hears: func(s *cfn.Scenario) (launches, terminations bool) { return delivers(s, group, topic, subscription) },
				})...)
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

// delivers reports what a subscription passes on at once, of what a group sends to its topic.
func delivers(s *cfn.Scenario, group, topic, subscription *cfn.Resource) (launches, terminations bool) {
	protocol, policy := s.Get(subscription.Property("Protocol")).String(), s.Get(subscription.Property("FilterPolicy"))
	switch {
	case !cfn.Known(protocol), strings.HasPrefix(protocol, "email"), protocol == "sms":
		// Mail and text messages wait for a person to confirm the subscription anyway.
		return false, false
	case policy != nil && (policy.Kind != cfn.Map || s.Get(subscription.Property("FilterPolicyScope")).String() != "MessageBody"):
		return false, false
	}
	return notifies(s, group, topic, policy)
}

// notifies reports what a group sends to a topic that passes some filters, by its notifications and its own hooks.
func notifies(s *cfn.Scenario, group, topic *cfn.Resource, filters *cfn.Node) (launches, terminations bool) {
	isTopic := func(n *cfn.Node) bool {
		return n.String() == cfn.Unknown(topic.ID) || n.String() == cfn.Unknown(topic.ID+".TopicArn")
	}
	var kinds []string
	send := func(kind string, message ...field) {
		if filters == nil || passes(s, filters, append(message, has("AutoScalingGroupName", groupNames(s, group)...))) {
			kinds = append(kinds, kind)
		}
	}
	for _, n := range slices.Concat(s.Elements(group.Property("NotificationConfigurations")), s.Elements(group.Property("NotificationConfiguration"))) {
		if slices.ContainsFunc(s.Elements(n, "TopicARN"), isTopic) {
			for _, kind := range s.Strings(n, "NotificationTypes") {
				send(kind, has("Event", kind))
			}
		}
	}
	for _, hook := range inlineHooks(s, group) {
		if isTopic(s.Get(hook, "NotificationTargetARN")) {
			kind := s.Get(hook, "LifecycleTransition").String()
			send(kind, has("LifecycleTransition", kind), has("LifecycleHookName", s.Get(hook, "LifecycleHookName").String()))
		}
	}
	return slices.Contains(kinds, "autoscaling:EC2_INSTANCE_LAUNCH") || slices.Contains(kinds, launching),
		slices.Contains(kinds, "autoscaling:EC2_INSTANCE_TERMINATE") || slices.Contains(kinds, terminating)
}

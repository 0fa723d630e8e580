package cfn

// expandEvents puts the resources that SAM makes of a function's Events in their
// place, under the logical ids that SAM gives them. It knows only the events that
// Auto Scaling can send.
func expandEvents(resources *Node) {
	// What is added goes behind these.
	for i := range len(resources.Keys) {
		id, source := resources.Keys[i], resources.Items[i]
		kind, events := source.Get("Type").String(), source.Get("Properties", "Events")
		if events == nil || kind != "AWS::Serverless::Function" && kind != "AWS::Serverless::StateMachine" {
			continue
		}
		for name, event := range events.Fields() {
			for madeID, made := range madeOf(id, id+name, event, kind == "AWS::Serverless::Function").Fields() {
				for _, key := range []string{"Condition", "DependsOn"} {
					if inherited := source.Get(key); inherited != nil {
						made.set(key, inherited)
					}
				}
				if resources.Get(madeID) == nil {
					resources.set(madeID, made)
				}
			}
		}
		// The function itself does not wait for what its events refer to. Aliases may share the nodes.
		resources.Items[i] = source.with("Properties", source.Get("Properties").with("Events", &Node{}))
	}
}

// madeOf returns the resources of one event, by logical id.
func madeOf(target, id string, event *Node, needsPermission bool) *Node {
	text := func(text string) *Node { return scalar(event, text) }
	object := func(key string, value *Node) *Node { return (&Node{Kind: Map, Line: event.Line}).with(key, value) }
	resource := func(kind string, properties *Node) *Node {
		return object("Type", text(kind)).with("Properties", properties)
	}
	arn := func(id string) *Node { return object("Fn::GetAtt", text(id+".Arn")) }

	given, permission := event.Get("Properties"), object("FunctionName", object("Ref", text(target)))
	var made *Node
	switch event.Get("Type").String() {
	case "CloudWatchEvent", "EventBridgeRule":
		rule := object("Targets", object("Arn", arn(target))).with("EventPattern", given.Get("Pattern"))
		rule = rule.with("EventBusName", given.Get("EventBusName")).with("State", given.Get("State"))
		if given.Get("Enabled").String() == "false" {
			rule = rule.with("State", text("DISABLED"))
		}
		made = object(id, resource("AWS::Events::Rule", rule))
		permission = permission.with("Principal", text("events.amazonaws.com")).with("SourceArn", arn(id))
	case "SNS":
		if queue := given.Get("SqsSubscription"); queue != nil && queue.String() != "false" {
			return nil
		}
		subscription := object("Protocol", text("lambda")).with("Endpoint", arn(target)).with("TopicArn", given.Get("Topic"))
		subscription = subscription.with("FilterPolicy", given.Get("FilterPolicy")).with("FilterPolicyScope", given.Get("FilterPolicyScope"))
		made = object(id, resource("AWS::SNS::Subscription", subscription))
		permission = permission.with("Principal", text("sns.amazonaws.com")).with("SourceArn", given.Get("Topic"))
	default:
		return nil
	}
	if needsPermission {
		made.set(id+"Permission", resource("AWS::Lambda::Permission", permission))
	}
	return made
}

// with returns a copy of a map with one more field, unless the value is absent.
func (n *Node) with(key string, value *Node) *Node {
	copied := &Node{Kind: Map, Line: n.Line}
	for name, field := range n.Fields() {
		copied.set(name, field)
	}
	if value != nil {
		copied.set(key, value)
	}
	return copied
}

# What a group loses depends on whether it starts with members, and on what the rule hears.
Parameters:
  Size: {Type: Number, Default: 0, AllowedValues: [0, 1]}
Resources:
  Empty:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {AutoScalingGroupName: launch-empty, MinSize: "0"}
  MayStart: # want rule-order
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {AutoScalingGroupName: launch-some, MinSize: 0, DesiredCapacity: !Ref Size}
  Accepted:
    Type: AWS::AutoScaling::AutoScalingGroup
    Metadata:
      dnsd-lint: {config: {ignore_checks: [Rule-Order]}}
    Properties: {AutoScalingGroupName: launch-accepted, MinSize: 1}
  AcceptsAnother: # want rule-order
    Type: AWS::AutoScaling::AutoScalingGroup
    Metadata:
      dnsd-lint: {config: {ignore_checks: [tag, rule-ordr]}} # want metadata(note)
    Properties: {AutoScalingGroupName: launch-another, MinSize: 1}
  Launches:
    Type: AWS::Events::Rule
    Metadata:
      dnsd-lint: {ignore: all} # want metadata(note)
    Properties:
      EventPattern:
        detail-type: [EC2 Instance Launch Successful]
        detail: {AutoScalingGroupName: [{prefix: launch-}]}

  EmptyAtFirst: # want rule-order(note)
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {AutoScalingGroupName: all, MinSize: 0}
  Everything:
    Type: AWS::Events::Rule
    Properties:
      EventPattern: {source: [aws.autoscaling], detail: {AutoScalingGroupName: [all]}}

  Drained: # want rule-order(note) rule-order(note) rule-order
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      AutoScalingGroupName: hooked
      MinSize: 1
      LifecycleHookSpecificationList:
        - {LifecycleHookName: drain, LifecycleTransition: "autoscaling:EC2_INSTANCE_TERMINATING"}
        - {LifecycleHookName: warm, LifecycleTransition: "autoscaling:EC2_INSTANCE_LAUNCHING"}
  WithoutHooks:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {AutoScalingGroupName: bare, MinSize: 1}
  ByTransition:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.autoscaling]
        detail: {AutoScalingGroupName: [hooked], LifecycleTransition: ["autoscaling:EC2_INSTANCE_TERMINATING"]}
  ByHookName:
    Type: AWS::Events::Rule
    Properties:
      EventPattern: {source: [aws.autoscaling], detail: {AutoScalingGroupName: [hooked], LifecycleHookName: [drain]}}
  LaunchActions:
    Type: AWS::Events::Rule
    Properties:
      EventPattern: {detail-type: [EC2 Instance-launch Lifecycle Action], detail: {AutoScalingGroupName: [hooked, bare]}}

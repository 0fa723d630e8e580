Resources:
  Group:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {AutoScalingGroupName: web, MinSize: 1, MaxSize: 2}
  Empty:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {MinSize: 0, MaxSize: 2}
  ByRef: # want launch-hook
    Type: AWS::AutoScaling::LifecycleHook
    Properties: &launch
      AutoScalingGroupName: !Ref Group
      LifecycleTransition: autoscaling:EC2_INSTANCE_LAUNCHING
  ByName: # want launch-hook
    Type: AWS::AutoScaling::LifecycleHook
    Properties: {AutoScalingGroupName: web, <<: *launch}
  NoFirstInstances:
    Type: AWS::AutoScaling::LifecycleHook
    Properties: {<<: *launch, AutoScalingGroupName: !Ref Empty}
  GroupElsewhere:
    Type: AWS::AutoScaling::LifecycleHook
    Properties: {<<: *launch, AutoScalingGroupName: !ImportValue group}
  Terminate: # want terminate-hook(note)
    Type: AWS::AutoScaling::LifecycleHook
    Properties: {<<: *launch, LifecycleTransition: "autoscaling:EC2_INSTANCE_TERMINATING"}
  OfDnsd:
    Type: AWS::AutoScaling::LifecycleHook
    Properties: {<<: *launch, AutoScalingGroupName: !Ref Empty, LifecycleHookName: dnsd-launch} # want hook-default
  Inline:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      LifecycleHookSpecificationList:
        - {LifecycleHookName: dnsd-a, LifecycleTransition: "autoscaling:EC2_INSTANCE_LAUNCHING", DefaultResult: ABANDON} # want hook-default
        - {LifecycleHookName: dnsd-b, LifecycleTransition: "autoscaling:EC2_INSTANCE_LAUNCHING", DefaultResult: CONTINUE}
        - {LifecycleHookName: dnsd-c, LifecycleTransition: "autoscaling:EC2_INSTANCE_TERMINATING"}
        - {LifecycleHookName: warm, LifecycleTransition: "autoscaling:EC2_INSTANCE_LAUNCHING"}

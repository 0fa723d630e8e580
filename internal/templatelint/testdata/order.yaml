Parameters:
  Dns: {Type: String, AllowedValues: ["on", "off"], Default: "on"}
  Size: {Type: String, Default: small}
Conditions:
  Dns: !Equals [!Ref Dns, "on"]
  Large: !Equals [!Ref Size, large]
Resources:
  Queue: {Type: AWS::SQS::Queue}
  Rule:
    Type: AWS::Events::Rule
    Condition: Dns
    Properties:
      EventPattern:
        source: [aws.autoscaling]
        detail:
          AutoScalingGroupName: [{prefix: !Sub "${AWS::StackName}-"}, fixed]
      Targets: [{Id: q, Arn: !GetAtt Queue.Arn}]
  Policy:
    Type: AWS::SQS::QueuePolicy
    Condition: Dns
    Properties:
      Queues: [!Ref Queue]
      PolicyDocument:
        Statement:
          - {Effect: Allow, Principal: {Service: events.amazonaws.com}, Action: sqs:SendMessage}
  OnlyTLS:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref Queue]
      PolicyDocument:
        Statement:
          - {Effect: Deny, Principal: "*", Action: "sqs:*"}
  Both:
    Type: AWS::CloudFormation::WaitConditionHandle
    Condition: Dns
    DependsOn: [Rule, Policy]

  WaitsForBoth:
    Type: AWS::AutoScaling::AutoScalingGroup
    Metadata:
      After: !If [Dns, !Sub "${Rule} ${Policy}", ""]
  WaitsThroughAnother:
    Type: AWS::AutoScaling::AutoScalingGroup
    Metadata:
      After: !If [Dns, !Ref Both, ""]
  WaitsForRuleAlone: # want permission-order
    Type: AWS::AutoScaling::AutoScalingGroup
    Metadata:
      After: !If [Dns, !Ref Rule, ""]
    Properties:
      AutoScalingGroupName: !Join ["-", [!Ref "AWS::StackName", asg]]
  WaitsInWrongBranch: # want rule-order permission-order
    Type: AWS::AutoScaling::AutoScalingGroup
    Metadata:
      After: !If [Dns, "", !Ref Both]
    Properties: {AutoScalingGroupName: fixed}
  WaitsOnlyWhenSmall: # want rule-order permission-order
    Type: AWS::AutoScaling::AutoScalingGroup
    Metadata:
      After: !If [Large, "", !If [Dns, !Ref Both, ""]]
  EscapedVariable: # want rule-order permission-order
    Type: AWS::AutoScaling::AutoScalingGroup
    Metadata:
      After: !Sub "${!Both}"
  Unrelated:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {AutoScalingGroupName: other}
  NameUnknown:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {AutoScalingGroupName: !ImportValue name}

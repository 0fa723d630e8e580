Resources:
  Handler: {Type: AWS::Lambda::Function}
  Topic: {Type: AWS::SNS::Topic}
  Subscription:
    Type: AWS::SNS::Subscription
    Properties: {TopicArn: !Ref Topic, Protocol: lambda, Endpoint: !GetAtt Handler.Arn}
  Mail:
    Type: AWS::SNS::Subscription
    Properties: {TopicArn: !Ref Topic, Protocol: email, Endpoint: ops@example.com}
  Permission:
    Type: AWS::Lambda::Permission
    Properties: {FunctionName: !Ref Handler, Principal: sns.amazonaws.com, SourceArn: !Ref Topic}
  Queue: {Type: AWS::SQS::Queue}
  Inline:
    Type: AWS::SNS::Topic
    Properties:
      Subscription: [{Protocol: sqs, Endpoint: !GetAtt Queue.Arn}]
  QueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref Queue]
      PolicyDocument:
        Statement: [{Effect: Allow, Principal: {Service: sns.amazonaws.com}, Action: sqs:SendMessage}]

  Late: # want subscription-order permission-order
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: &notifies
      MinSize: 1
      NotificationConfigurations: [{TopicARN: !Ref Topic, NotificationTypes: ["autoscaling:EC2_INSTANCE_LAUNCH"]}]
  Waits:
    Type: AWS::AutoScaling::AutoScalingGroup
    DependsOn: [Subscription, Permission]
    Properties: *notifies
  Empty:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {<<: *notifies, MinSize: 0}
  OnlyErrors:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      MinSize: 1
      NotificationConfigurations: [{TopicARN: !Ref Topic, NotificationTypes: ["autoscaling:EC2_INSTANCE_LAUNCH_ERROR"]}]
  ByHook: # want permission-order(note)
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      MinSize: 1
      LifecycleHookSpecificationList:
        - {LifecycleHookName: drain, LifecycleTransition: "autoscaling:EC2_INSTANCE_TERMINATING", NotificationTargetARN: !Ref Inline}

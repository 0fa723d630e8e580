Transform: AWS::Serverless-2016-10-31
Resources:
  Late: # want rule-order permission-order
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {MinSize: 1}
  WaitsForTheFunctionAlone: # want rule-order permission-order
    Type: AWS::AutoScaling::AutoScalingGroup
    DependsOn: Handler
    Properties: {AutoScalingGroupName: a, MinSize: 1}
  Waits:
    Type: AWS::AutoScaling::AutoScalingGroup
    DependsOn: HandlerLaunchedPermission
    Properties: {AutoScalingGroupName: b, MinSize: 1}
  Notifies: # want subscription-order permission-order
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      AutoScalingGroupName: c
      MinSize: 1
      NotificationConfigurations: [{TopicARN: !Ref Topic, NotificationTypes: ["autoscaling:EC2_INSTANCE_LAUNCH"]}]
  Topic: {Type: AWS::SNS::Topic}
  Handler:
    Type: AWS::Serverless::Function
    Properties:
      Events:
        Launched:
          Type: EventBridgeRule
          Properties:
            Pattern: {source: [aws.autoscaling], detail: {AutoScalingGroupName: [!Ref Late, a, b]}}
        Off:
          Type: CloudWatchEvent
          Properties: {Enabled: false, Pattern: {source: [aws.autoscaling]}}
        Told:
          Type: SNS
          Properties: {Topic: !Ref Topic}
        Hourly: {Type: Schedule}
        Broken: ~

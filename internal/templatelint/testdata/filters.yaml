Parameters:
  Protocol: {Type: String, Default: email, AllowedValues: [email, sms]}
Resources:
  Group: # want rule-order subscription-order
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      MinSize: 1
      NotificationConfigurations: [{TopicARN: !Ref Topic, NotificationTypes: ["autoscaling:EC2_INSTANCE_LAUNCH"]}]
  IntoService:
    Type: AWS::Events::Rule
    Properties:
      EventPattern: {source: [aws.autoscaling], account: [!Ref "AWS::AccountId"], detail: {Destination: [AutoScalingGroup]}}
  Topic: {Type: AWS::SNS::Topic}
  ToAPerson:
    Type: AWS::SNS::Subscription
    Properties: {TopicArn: !Ref Topic, Protocol: !Ref Protocol}
  Launches:
    Type: AWS::SNS::Subscription
    Properties: &filtered
      TopicArn: !Ref Topic
      Protocol: sqs
      FilterPolicyScope: MessageBody
      FilterPolicy: {Event: ["autoscaling:EC2_INSTANCE_LAUNCH"]}
  Terminations:
    Type: AWS::SNS::Subscription
    Properties: {<<: *filtered, FilterPolicy: {Event: ["autoscaling:EC2_INSTANCE_TERMINATE"]}}
  ByAttribute:
    Type: AWS::SNS::Subscription
    Properties: {<<: *filtered, FilterPolicyScope: MessageAttributes}

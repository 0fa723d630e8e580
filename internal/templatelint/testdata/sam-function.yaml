Transform: AWS::Serverless-2016-10-31
Resources:
  Handler:
    Type: AWS::Serverless::Function
    Properties:
      Tags: {"dnsd:name": "web-{n}.example.com"} # want tag-braces
      Events:
        Told: {Type: SNS, Properties: {Topic: !Ref Topic, SqsSubscription: false}}
  Topic: {Type: AWS::SNS::Topic}
  Group: # want subscription-order permission-order
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      MinSize: 1
      NotificationConfigurations: [{TopicARN: !Ref Topic, NotificationTypes: ["autoscaling:EC2_INSTANCE_LAUNCH"]}]

# A rule that filters on the group's Ref, with a Lambda function as its target.
Parameters:
  Zone: {Type: String, Default: ""}
Conditions:
  Dns: !Not [!Equals [!Ref Zone, ""]]
Resources:
  Group: # want rule-order permission-order
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {MinSize: 1, MaxSize: 1}
  Handler:
    Type: AWS::Lambda::Function
    Condition: Dns
  Rule:
    Type: AWS::Events::Rule
    Condition: Dns
    Properties:
      EventPattern:
        source: [aws.autoscaling]
        detail-type: [EC2 Instance Launch Successful]
        detail:
          AutoScalingGroupName: [!Ref Group]
      Targets:
        - {Id: dns, Arn: !GetAtt Handler.Arn}
  Permission:
    Type: AWS::Lambda::Permission
    Condition: Dns
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref Handler
      Principal: events.amazonaws.com
      SourceArn: !GetAtt [Rule, Arn]

Resources:
  Group: # want rule-order rule-order(note) rule-order
    Type: AWS::AutoScaling::AutoScalingGroup
  AsText:
    Type: AWS::Events::Rule
    Properties:
      EventPattern: !Sub '{"source": ["aws.autoscaling"], "detail": {"AutoScalingGroupName": ["${Group}"]}}'
  Terminations:
    Type: AWS::Events::Rule
    Properties:
      EventPattern: {detail-type: [EC2 Instance Terminate Successful]}
  ByArn:
    Type: AWS::Events::Rule
    Properties:
      EventPattern: {source: [aws.autoscaling], resources: [!GetAtt Group.AutoScalingGroupARN]}

  Schedule:
    Type: AWS::Events::Rule
    Properties: {ScheduleExpression: rate(1 hour)}
  OtherSource:
    Type: AWS::Events::Rule
    Properties:
      EventPattern: {source: [aws.ec2]}
  Refreshes:
    Type: AWS::Events::Rule
    Properties:
      EventPattern: {source: [aws.autoscaling], detail-type: [EC2 Auto Scaling Instance Refresh Failed]}
  Disabled:
    Type: AWS::Events::Rule
    Properties:
      State: DISABLED
      EventPattern: {source: [aws.autoscaling]}
  OtherBus:
    Type: AWS::Events::Rule
    Properties:
      EventBusName: central
      EventPattern: {source: [aws.autoscaling]}
  OperatorNotEvaluated:
    Type: AWS::Events::Rule
    Properties:
      EventPattern: {source: [aws.autoscaling], detail: {AutoScalingGroupName: [{anything-but: [a]}]}}
  CallsToTheAPI:
    Type: AWS::Events::Rule
    Properties:
      EventPattern: {source: [aws.autoscaling], detail: {eventName: [DeleteAutoScalingGroup]}}
  Failures:
    Type: AWS::Events::Rule
    Properties:
      EventPattern: {source: [aws.autoscaling], detail: {StatusCode: [Failed]}}
  FromTheWarmPool:
    Type: AWS::Events::Rule
    Properties:
      EventPattern: {source: [aws.autoscaling], detail: {Origin: [WarmPool]}}
  SomeAccount:
    Type: AWS::Events::Rule
    Properties:
      EventPattern: {source: [aws.autoscaling], account: ["111122223333"]}
  StateNotKnown:
    Type: AWS::Events::Rule
    Properties:
      State: "{{resolve:ssm:/rule/state}}"
      EventPattern: {source: [aws.autoscaling]}

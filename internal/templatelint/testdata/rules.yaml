Parameters:
  Stage: {Type: String, Default: test, AllowedValues: [test, prod]}
  Max: {Type: Number, Default: 1, AllowedValues: [1, 2, 4]}
Rules:
  RoomInProduction:
    RuleCondition: !Equals [!Ref Stage, prod]
    Assertions: [{Assert: !Contains [["2", "4"], !Ref Max]}]
Conditions:
  Production: !Equals [!Ref Stage, prod]
Resources:
  OnlyWhenRefused:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {MaxSize: !Ref Max}
    UpdatePolicy:
      AutoScalingRollingUpdate: {MinInstancesInService: !If [Production, 1, 0]}
  AlsoWhenAllowed:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {MaxSize: !Ref Max}
    UpdatePolicy:
      AutoScalingRollingUpdate: {MinInstancesInService: !If [Production, 2, 0]} # want min-in-service
  Replaced:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {MaxSize: 1}
    UpdatePolicy:
      AutoScalingReplacingUpdate: {WillReplace: true}
      AutoScalingRollingUpdate: {MinInstancesInService: 1}

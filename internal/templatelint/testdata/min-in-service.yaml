Parameters:
  Max: {Type: Number, Default: 1}
  Required: {Type: Number}
  FromSSM: {Type: "AWS::SSM::Parameter::Value<String>", Default: "1"}
  Market: {Type: String, Default: spot}
  Stage: {Type: String, AllowedValues: [prod, test], Default: prod}
  Sizes: {Type: CommaDelimitedList, Default: "2, 2"}
  Choice: {Type: Number, Default: 4, AllowedValues: [1, 4]}
Mappings:
  Stages:
    prod: {Max: 4}
    test: {Max: 1}
  Regions:
    eu-west-1: {Max: 4}
    us-east-1: {Max: 1}
Conditions:
  Spot: !Equals [!Ref Market, spot]
  Single: !Equals [!Ref Max, 1]
  Several: !Not [!Condition Single]
  SpotOrSingle: !Or [!Condition Spot, !Condition Single]
Resources:
  Literal:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {MaxSize: "2"}
    UpdatePolicy:
      AutoScalingRollingUpdate:
        MinInstancesInService: 2 # want min-in-service
  Default:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {MaxSize: !Ref Max}
    UpdatePolicy:
      AutoScalingRollingUpdate:
        MinInstancesInService: !If [Spot, 0, 1] # want min-in-service
  ByStage:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {MaxSize: !FindInMap [Stages, !Ref Stage, Max]}
    UpdatePolicy:
      AutoScalingRollingUpdate: {MinInstancesInService: 1} # want min-in-service
  ByRegion:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {MaxSize: !FindInMap [Regions, !Ref "AWS::Region", Max]}
    UpdatePolicy:
      AutoScalingRollingUpdate: {MinInstancesInService: 1} # want min-in-service
  ByFallback:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {MaxSize: !FindInMap [Stages, prod, Missing, {DefaultValue: 1}]}
    UpdatePolicy:
      AutoScalingRollingUpdate: {MinInstancesInService: 1} # want min-in-service
  FromList:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {MaxSize: !Select [1, !Ref Sizes]}
    UpdatePolicy:
      AutoScalingRollingUpdate: {MinInstancesInService: !Select [0, !Split [":", "3:4"]]} # want min-in-service
  ByAllowedValue:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {MaxSize: !Ref Choice}
    UpdatePolicy:
      AutoScalingRollingUpdate: {MinInstancesInService: 1} # want min-in-service

  Guarded:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {MaxSize: !Ref Max}
    UpdatePolicy:
      AutoScalingRollingUpdate: {MinInstancesInService: !If [SpotOrSingle, 0, 1]}
  SameCondition:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {MaxSize: !If [Spot, 1, 3]}
    UpdatePolicy:
      AutoScalingRollingUpdate: {MinInstancesInService: !If [Spot, 0, 2]}
  NotCreatedWhenSingle:
    Type: AWS::AutoScaling::AutoScalingGroup
    Condition: Several
    Properties: {MaxSize: !Ref Max}
    UpdatePolicy:
      AutoScalingRollingUpdate: {MinInstancesInService: 1}
  NoDefault:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {MaxSize: !Ref Required}
    UpdatePolicy:
      AutoScalingRollingUpdate: {MinInstancesInService: 1}
  KnownToSSM:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {MaxSize: !Ref FromSSM}
    UpdatePolicy:
      AutoScalingRollingUpdate: {MinInstancesInService: 1}

Parameters:
  Market: {Type: String, Default: spot}
Conditions:
  Spot: !Equals [!Ref Market, spot]
Resources:
  WholePolicy:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {MinSize: "1", MaxSize: "1"}
    UpdatePolicy: !If # want cdk-update-policy(note)
      - Spot
      - !Ref AWS::NoValue
      - AutoScalingRollingUpdate:
          MinInstancesInService: 1 # want min-in-service
  Section:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {MinSize: "1", MaxSize: "2"}
    UpdatePolicy:
      AutoScalingRollingUpdate: !If [Spot, {MaxBatchSize: 2}, !Ref "AWS::NoValue"] # want cdk-update-policy(note)
  Replacing:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {MinSize: "1", MaxSize: "2"}
    UpdatePolicy:
      AutoScalingReplacingUpdate: !Ref AWS::NoValue # want cdk-update-policy(note)
  Refresh:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {MinSize: "1", MaxSize: "2"}
    UpdatePolicy:
      AutoScalingInstanceRefresh:
        Strategy: Rolling
        Preferences: !If [Spot, {BakeTime: 60}, {BakeTime: 0}] # want cdk-update-policy(note)
  SingleValues:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {MinSize: "1", MaxSize: "2"}
    UpdatePolicy:
      AutoScalingRollingUpdate:
        MinActiveInstancesPercent: !If [Spot, 50, 100]
        SuspendProcesses: !If [Spot, [AZRebalance], !Ref "AWS::NoValue"]

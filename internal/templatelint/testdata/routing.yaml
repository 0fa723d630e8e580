Parameters:
  Name: {Type: String}
  Weight: {Type: Number}
Resources:
  Main:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      Tags:
        - {Key: "dnsd:name", Value: !Sub "${Name} {id}.${Name}"}
  Canary:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      Tags:
        - {Key: "dnsd:name", Value: !Ref Name}
        - {Key: "dnsd:weight", Value: !Ref Weight}
        - {Key: "dnsd:health-check", Value: abcdef11-2222-3333-4444-555555fedcba}
  Disagrees:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      Tags:
        - {Key: "dnsd:name", Value: !Ref Name}
        - {Key: "dnsd:routing", Value: latency} # want routing
  InAnotherZone:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      Tags:
        - {Key: "dnsd:name", Value: !Ref Name}
        - {Key: "dnsd:zone", Value: private}
        - {Key: "dnsd:routing", Value: az}
  Mistakes:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      Tags:
        - {Key: "dnsd:name", Value: other.example.com}
        - {Key: "dnsd:weight", Value: 5%} # want tag
        - {Key: "dnsd:ready", Value: "true"} # want tag
  Near:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      Tags: [{Key: "dnsd:name", Value: second.example.com}, {Key: "dnsd:routing", Value: latency}]
  SecondDisagreement:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      Tags: [{Key: "dnsd:name", Value: second.example.com}, {Key: "dnsd:routing", Value: az}] # want routing

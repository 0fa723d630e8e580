Parameters:
  Domain: {Type: String}
  TTL: {Type: String, Default: soon}
  Name: {Type: String, Default: ""}
Conditions:
  Named: !Not [!Equals [!Ref Name, ""]]
Resources:
  Mistakes:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      Tags:
        - {Key: "dnsd:name", Value: !Sub "{instance}.${Domain}"} # want tag
        - {Key: "dnsd:ttl", Value: !Ref TTL} # want tag
        - {Key: "dnsd:zoen", Value: !Ref Domain} # want tag
        - !If [Named, {Key: "dnsd:address", Value: elastic}, !Ref "AWS::NoValue"] # want tag
        - {Key: !Sub "cluster/${Domain}", Value: owned}
  NotEvaluated:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      Tags:
        - {Key: "dnsd:name", Value: !Ref Domain}
        - {Key: "dnsd:ptr", Value: true}
        - {Key: "dnsd:ttl", Value: "{{resolve:ssm:ttl}}"}
        - {Key: "dnsd:zone", Value: !ImportValue zone}
        - {Key: "dnsd:a:name", Value: !Sub "{tag:${Domain}}.example.com"}
        - !If [Named, {Key: "dnsd:b:name", Value: !Sub "*.${Name}. web-${Name}"}, !Ref "AWS::NoValue"]
  KeyNotEvaluated:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      Tags:
        - {Key: !Ref Domain, Value: web.example.com}
        - {Key: "dnsd:ttl", Value: 60}
  Role:
    Type: AWS::IAM::Role
    Properties:
      Tags:
        - {Key: "dnsd:zone", Value: "{{resolve:ssm:zone}}"}
        - {Key: "dnsd:name", Value: !Sub "{id}.${Domain}"} # want tag-braces
  Parameter:
    Type: AWS::SSM::Parameter
    Properties:
      Tags: {"dnsd:name": "{id}.example.com"} # want tag-braces
  WithoutBraces:
    Type: AWS::IAM::Role
    Properties:
      Tags: [{Key: "dnsd:name", Value: !Sub "web.${Domain}"}]
  AllowsBraces:
    Type: AWS::EC2::SecurityGroup
    Properties:
      Tags: [{Key: "dnsd:name", Value: "{id}.example.com"}]

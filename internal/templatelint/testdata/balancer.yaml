Parameters:
  Scheme: {Type: String, Default: internal}
  Fixed: {Type: String, AllowedValues: [internal], Default: internal}
Conditions:
  Public: !Equals [!Ref Scheme, internet-facing]
Resources:
  Direct:
    Type: AWS::ElasticLoadBalancingV2::LoadBalancer
    Properties: {Scheme: !Ref Scheme}
  DirectListener:
    Type: AWS::ElasticLoadBalancingV2::Listener
    Properties:
      LoadBalancerArn: !Ref Direct
      DefaultActions:
        - ForwardConfig:
            TargetGroups: [{TargetGroupArn: !Ref Stays}, {TargetGroupArn: !Ref NamedAfterId}, {TargetGroupArn: !Ref NamedAfterScheme}]
  Stays: # want target-group(note)
    Type: AWS::ElasticLoadBalancingV2::TargetGroup
    DependsOn: Direct
  NamedAfterId:
    Type: AWS::ElasticLoadBalancingV2::TargetGroup
    Properties:
      Name: !Sub ['tg-${Id}', {Id: !Select [3, !Split ['/', !Ref Direct]]}]
  NamedAfterScheme:
    Type: AWS::ElasticLoadBalancingV2::TargetGroup
    Properties: {Name: !If [Public, public, private]}

  ByCondition:
    Type: AWS::ElasticLoadBalancingV2::LoadBalancer
    Properties: {Name: !If [Public, outer, inner]}
  ByConditionListener:
    Type: AWS::ElasticLoadBalancingV2::Listener
    Properties: {LoadBalancerArn: !Ref ByCondition}
  ByConditionRule:
    Type: AWS::ElasticLoadBalancingV2::ListenerRule
    Properties:
      ListenerArn: !Ref ByConditionListener
      Actions: [{TargetGroupArn: !Ref BehindRule}, !If [Public, {TargetGroupArn: !Ref OnlyWhenPublic}, !Ref "AWS::NoValue"]]
  BehindRule: # want target-group(note)
    Type: AWS::ElasticLoadBalancingV2::TargetGroup
  OnlyWhenPublic:
    Type: AWS::ElasticLoadBalancingV2::TargetGroup
    Condition: Public

  Constant:
    Type: AWS::ElasticLoadBalancingV2::LoadBalancer
    Properties: {Name: !Sub "${AWS::StackName}-lb", Scheme: !Ref Fixed}
  ConstantListener:
    Type: AWS::ElasticLoadBalancingV2::Listener
    Properties:
      LoadBalancerArn: !Ref Constant
      DefaultActions: [{TargetGroupArn: !Ref NeverShared}]
  NeverShared:
    Type: AWS::ElasticLoadBalancingV2::TargetGroup

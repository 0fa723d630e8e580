AWSTemplateFormatVersion: "2010-09-09"
Description: An example pool for a central dnsd, with a shared name, a name per instance and an optional load balancer.

Parameters:
  HostedZoneId:
    Type: String
    Description: One of the zones given to dnsd.
    AllowedPattern: "Z[A-Z0-9]+"
    ConstraintDescription: must be a hosted zone id such as Z0123456789ABC, without /hostedzone/
  PoolName:
    Type: String
    Description: Such as web.example.com. Instances become <id>.web.example.com, and the balancer lb.web.example.com.
    AllowedPattern: '[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)+\.?'
    ConstraintDescription: must be a DNS name
  Address:
    Type: String
    Description: The address to publish. public also gives each instance one.
    AllowedValues: [private, public]
    Default: private
  Owner:
    Type: String
    Description: The Owner of the dnsd that manages this pool.
    MinLength: 1
    Default: default
  VpcId:
    Type: AWS::EC2::VPC::Id
  SubnetIds:
    Type: List<AWS::EC2::Subnet::Id>
  Market:
    Type: String
    AllowedValues: [OnDemand, Spot]
    Default: OnDemand
  # Strings of one spelling per number, since Fn::Equals compares text.
  MinSize:
    Type: String
    AllowedPattern: "0|[1-9][0-9]*"
    ConstraintDescription: must be a whole number
    Default: "2"
  MaxSize:
    Type: String
    AllowedPattern: "[1-9][0-9]*"
    ConstraintDescription: must be a whole number above 0
    Default: "4"
  InstanceType:
    Type: String
    Default: t3.micro
  ImageId:
    Type: AWS::SSM::Parameter::Value<AWS::EC2::Image::Id>
    Default: /aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64
  BootScript:
    Type: String
    Description: Shell commands that start your service. They run as root.
    Default: ""
  Port:
    Type: Number
    Description: The TCP port of your service.
    MinValue: 1
    MaxValue: 65535
    Default: 80
  AllowedCidr:
    Type: String
    Description: Who may reach that port.
    AllowedPattern: '([0-9]{1,3}\.){3}[0-9]{1,3}/[0-9]{1,2}'
    ConstraintDescription: must be an IPv4 range such as 10.0.0.0/8
    Default: 10.0.0.0/8
  Balancer:
    Type: String
    Description: The scheme of a network load balancer, or none. Its alias record needs the zone to be in this account.
    AllowedValues: [none, internal, internet-facing]
    Default: none
  BalancerSubnetIds:
    Type: CommaDelimitedList
    Description: The balancer's subnets, if not those of the instances.
    Default: ""

Conditions:
  UseSpot: !Equals [!Ref Market, Spot]
  IsPublic: !Equals [!Ref Address, public]
  HasBalancer: !Not [!Equals [!Ref Balancer, none]]
  BalancerSharesSubnets: !Equals [!Join ["", !Ref BalancerSubnetIds], ""]
  # Auto Scaling refuses a MinSize above MaxSize, so one that differs is below it.
  # Spot keeps no minimum: the extra instance that takes may not be on offer.
  KeepMinSizeInService: !And [!Not [!Condition UseSpot], !Not [!Equals [!Ref MinSize, !Ref MaxSize]]]

Resources:
  SecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: Instances of the pool.
      VpcId: !Ref VpcId
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: !Ref Port, ToPort: !Ref Port, CidrIp: !Ref AllowedCidr}
        - !If
          - HasBalancer
          - {IpProtocol: tcp, FromPort: !Ref Port, ToPort: !Ref Port, SourceSecurityGroupId: !Ref BalancerSecurityGroup}
          - !Ref AWS::NoValue

  LaunchTemplate:
    Type: AWS::EC2::LaunchTemplate
    Properties:
      LaunchTemplateData:
        ImageId: !Ref ImageId
        InstanceType: !Ref InstanceType
        InstanceMarketOptions: !If [UseSpot, {MarketType: spot}, !Ref AWS::NoValue]
        NetworkInterfaces:
          - DeviceIndex: 0
            AssociatePublicIpAddress: !If [IsPublic, true, !Ref AWS::NoValue]
            Groups: [!Ref SecurityGroup]
        MetadataOptions:
          HttpTokens: required
        UserData:
          Fn::Base64: !Sub |
            #!/bin/bash
            ${BootScript}

  Group:
    Type: AWS::AutoScaling::AutoScalingGroup
    # Fn::If stands on single values: CDK's CfnInclude garbles it around a section.
    UpdatePolicy:
      AutoScalingRollingUpdate:
        MaxBatchSize: 1
        MinInstancesInService: !If [KeepMinSizeInService, !Ref MinSize, 0]
        MinActiveInstancesPercent: !If [UseSpot, 50, 100]
        SuspendProcesses: [AlarmNotification, AZRebalance, ScheduledActions]
    Properties:
      MinSize: !Ref MinSize
      MaxSize: !Ref MaxSize
      VPCZoneIdentifier: !Ref SubnetIds
      LaunchTemplate:
        LaunchTemplateId: !Ref LaunchTemplate
        Version: !GetAtt LaunchTemplate.LatestVersionNumber
      TargetGroupARNs: !If [HasBalancer, [!Ref TargetGroup], !Ref AWS::NoValue]
      # Inline hooks exist before the first launch and as long as the group. With
      # CONTINUE, an absent dnsd costs two minutes and never an instance.
      LifecycleHookSpecificationList:
        - LifecycleHookName: dnsd-launch
          LifecycleTransition: autoscaling:EC2_INSTANCE_LAUNCHING
          HeartbeatTimeout: 120
          DefaultResult: CONTINUE
        - LifecycleHookName: dnsd-drain
          LifecycleTransition: autoscaling:EC2_INSTANCE_TERMINATING
          HeartbeatTimeout: 120
          DefaultResult: CONTINUE
      Tags:
        - {Key: Name, Value: !Ref AWS::StackName, PropagateAtLaunch: true}
        - {Key: "dnsd:name", Value: !Sub "${PoolName} {id}.${PoolName}", PropagateAtLaunch: false}
        - {Key: "dnsd:zone", Value: !Ref HostedZoneId, PropagateAtLaunch: false}
        - {Key: "dnsd:address", Value: !Ref Address, PropagateAtLaunch: false}
        - {Key: "dnsd:owner", Value: !Ref Owner, PropagateAtLaunch: false}

  BalancerSecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Condition: HasBalancer
    Properties:
      GroupDescription: Load balancer of the pool.
      VpcId: !Ref VpcId
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: !Ref Port, ToPort: !Ref Port, CidrIp: !Ref AllowedCidr}

  LoadBalancer:
    Type: AWS::ElasticLoadBalancingV2::LoadBalancer
    Condition: HasBalancer
    Properties:
      Type: network
      Scheme: !Ref Balancer
      Subnets: !If [BalancerSharesSubnets, !Ref SubnetIds, !Ref BalancerSubnetIds]
      SecurityGroups: [!Ref BalancerSecurityGroup]

  TargetGroup:
    Type: AWS::ElasticLoadBalancingV2::TargetGroup
    Condition: HasBalancer
    Properties:
      # A target group cannot serve two balancers, so it is named after the
      # balancer's id and replaced with it. A new port replaces it too, and a
      # replacement needs a new name.
      Name: !Sub
        - tg-${Id}-${Port}
        - Id: !Select [3, !Split ["/", !Ref LoadBalancer]]
      VpcId: !Ref VpcId
      Protocol: TCP
      Port: !Ref Port

  Listener:
    Type: AWS::ElasticLoadBalancingV2::Listener
    Condition: HasBalancer
    Properties:
      LoadBalancerArn: !Ref LoadBalancer
      Protocol: TCP
      Port: !Ref Port
      DefaultActions:
        - {Type: forward, TargetGroupArn: !Ref TargetGroup}

  BalancerRecord:
    Type: AWS::Route53::RecordSet
    Condition: HasBalancer
    # The name moves to a new balancer only once that has a listener and targets.
    DependsOn: [Listener, Group]
    Properties:
      HostedZoneId: !Ref HostedZoneId
      Name: !Sub lb.${PoolName}
      Type: A
      AliasTarget:
        DNSName: !GetAtt LoadBalancer.DNSName
        HostedZoneId: !GetAtt LoadBalancer.CanonicalHostedZoneID

Outputs:
  GroupName:
    Value: !Ref Group
  BalancerName:
    Condition: HasBalancer
    Value: !Ref BalancerRecord

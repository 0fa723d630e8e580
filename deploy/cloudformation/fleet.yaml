AWSTemplateFormatVersion: "2010-09-09"
Description: An example pool for a central dnsd, with a shared name, a name per instance and an optional load balancer.

# Instances are replaced one at a time, each when the last has signalled that it serves.
Parameters:
  HostedZoneId:
    Type: String
    Description: One of the zones given to dnsd. A change keeps the instances.
    AllowedPattern: "Z[A-Z0-9]+"
    ConstraintDescription: must be a hosted zone id such as Z0123456789ABC, without /hostedzone/
  PoolName:
    Type: String
    Description: >-
      Such as web.example.com. Instances become <id>.web.example.com, and the balancer lb.web.example.com.
      A change keeps the instances.
    AllowedPattern: '[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)+\.?'
    ConstraintDescription: must be a DNS name
  Address:
    Type: String
    Description: The address to publish. public also gives each instance one. A change replaces the instances.
    AllowedValues: [private, public]
    Default: private
  Owner:
    Type: String
    Description: The Owner of the dnsd that manages this pool. A change keeps the instances.
    MinLength: 1
    Default: default
  VpcId:
    Type: AWS::EC2::VPC::Id
    Description: A change replaces the instances.
  SubnetIds:
    Type: List<AWS::EC2::Subnet::Id>
    Description: A change replaces the instances.
  Market:
    Type: String
    Description: A change replaces the instances.
    AllowedValues: [OnDemand, Spot]
    Default: OnDemand
  # Strings of one spelling per number, since Fn::Equals compares text.
  MinSize:
    Type: String
    Description: A change keeps the instances.
    AllowedPattern: "0|[1-9][0-9]*"
    ConstraintDescription: must be a whole number
    Default: "2"
  MaxSize:
    Type: String
    Description: Above MinSize, it lets an update of on-demand instances keep MinSize in service. With 1, an update is an outage. A change keeps the instances that fit.
    AllowedPattern: "[1-9][0-9]*"
    ConstraintDescription: must be a whole number above 0
    Default: "4"
  InstanceType:
    Type: String
    Description: A change replaces the instances.
    Default: t3.micro
  ImageId:
    Type: String
    Description: >-
      The SSM parameter that names the image, which is read at each launch. The image needs cfn-signal, as Amazon Linux has.
      A change replaces the instances; a new image in that parameter does not.
    AllowedPattern: "(/|arn:).+"
    ConstraintDescription: must be the name of an SSM parameter, beginning with /
    Default: /aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64
  BootScript:
    Type: String
    Description: >-
      Shell commands that start your service. They run as root. If they fail, or Port does not open in time,
      the stack rolls back. A change replaces the instances.
    Default: ""
  BootMinutes:
    Type: String
    Description: >-
      How long an instance has to open Port and tell CloudFormation so. 0 waits for nothing, which instances need
      that cannot reach CloudFormation. A change keeps the instances.
    AllowedPattern: "0|[1-9]|[1-5][0-9]|60"
    ConstraintDescription: must be a whole number from 0 to 60
    Default: "10"
  Port:
    Type: Number
    Description: The TCP port of your service. A change replaces the instances.
    MinValue: 1
    MaxValue: 65535
    Default: 80
  AllowedCidr:
    Type: String
    Description: Who may reach that port. A change keeps the instances.
    AllowedPattern: '([0-9]{1,3}\.){3}[0-9]{1,3}/[0-9]{1,2}'
    ConstraintDescription: must be an IPv4 range such as 10.0.0.0/8
    Default: 10.0.0.0/8
  Balancer:
    Type: String
    Description: >-
      The scheme of a network load balancer, or none. Its alias record needs the zone to be in this account.
      A change keeps the instances, but a new scheme leaves the name without targets for minutes.
      To avoid that, first set SecondBalancer and wait until its targets are healthy; then set NameLeadsTo.
    AllowedValues: [none, internal, internet-facing]
    Default: none
  BalancerSubnetIds:
    Type: CommaDelimitedList
    Description: The balancer's subnets, if not those of the instances. A change keeps the instances.
    Default: ""
  SecondBalancer:
    Type: String
    Description: The scheme of another balancer with the same targets, to move the name to. A change keeps the instances.
    AllowedValues: [none, internal, internet-facing]
    Default: none
  SecondBalancerSubnetIds:
    Type: CommaDelimitedList
    Description: Its subnets, if not those of the instances. A change keeps the instances.
    Default: ""
  NameLeadsTo:
    Type: String
    Description: >-
      The balancer that the alias points at, if there are two. A minute after a change, the other can be set to none.
      A change keeps the instances.
    AllowedValues: [Balancer, SecondBalancer]
    Default: Balancer

Conditions:
  UseSpot: !Equals [!Ref Market, Spot]
  IsPublic: !Equals [!Ref Address, public]
  WaitsForSignals: !Not [!Equals [!Ref BootMinutes, "0"]]
  HasBalancer: !Not [!Equals [!Ref Balancer, none]]
  HasSecondBalancer: !Not [!Equals [!Ref SecondBalancer, none]]
  HasAnyBalancer: !Or [!Condition HasBalancer, !Condition HasSecondBalancer]
  LeadsToSecond: !And [!Condition HasSecondBalancer, !Or [!Equals [!Ref NameLeadsTo, SecondBalancer], !Not [!Condition HasBalancer]]]
  BalancerSharesSubnets: !Equals [!Join ["", !Ref BalancerSubnetIds], ""]
  SecondSharesSubnets: !Equals [!Join ["", !Ref SecondBalancerSubnetIds], ""]
  # What is kept in service must be below MaxSize. Auto Scaling refuses a
  # MinSize above that, so one that differs is below it.
  KeepsMinSize: !And [!Not [!Equals [!Ref MinSize, "0"]], !Not [!Equals [!Ref MinSize, !Ref MaxSize]]]
  # CloudFormation has refused any minimum on Spot, where the extra instance may not be on offer.
  CanKeepOne: !And [!Not [!Condition UseSpot], !Not [!Equals [!Ref MaxSize, "1"]]]

Resources:
  SecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: Instances of the pool.
      VpcId: !Ref VpcId
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: !Ref Port, ToPort: !Ref Port, CidrIp: !Ref AllowedCidr}
        - !If
          - HasAnyBalancer
          - {IpProtocol: tcp, FromPort: !Ref Port, ToPort: !Ref Port, SourceSecurityGroupId: !Ref BalancerSecurityGroup}
          - !Ref AWS::NoValue

  LaunchTemplate:
    Type: AWS::EC2::LaunchTemplate
    Properties:
      LaunchTemplateData:
        ImageId: !Sub resolve:ssm:${ImageId}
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
            work=$(mktemp -d)
            cat >"$work/boot.sh" <<'END_OF_BOOT_SCRIPT'
            ${BootScript}
            END_OF_BOOT_SCRIPT
            # It may stay in the foreground, as the service itself.
            (bash "$work/boot.sh" || touch "$work/failed") &
            read -r address _ < <(hostname -I)
            until ! grep -q . "$work/boot.sh" || [[ -e $work/failed ]] || timeout 2 bash -c ": </dev/tcp/$address/${Port}" 2>/dev/null; do
              sleep 1
            done
            status=0
            [[ ! -e $work/failed ]] || status=1
            # Outside a stack's creation or update nobody is waiting, and this fails.
            PATH=$PATH:/opt/aws/bin cfn-signal --exit-code "$status" --stack '${AWS::StackName}' --resource Group --region '${AWS::Region}' || true

  Group:
    Type: AWS::AutoScaling::AutoScalingGroup
    # Fn::If stands on single values: CDK's CfnInclude garbles it around a section.
    CreationPolicy:
      ResourceSignal:
        Count: !If [WaitsForSignals, !Ref MinSize, 0]
        Timeout: !If [WaitsForSignals, !Sub "PT${BootMinutes}M", PT5M]
    UpdatePolicy:
      AutoScalingRollingUpdate:
        MaxBatchSize: 1
        MinInstancesInService: !If [CanKeepOne, !If [KeepsMinSize, !Ref MinSize, 1], 0]
        WaitOnResourceSignals: !If [WaitsForSignals, true, false]
        PauseTime: !If [WaitsForSignals, !Sub "PT${BootMinutes}M", PT0S]
        SuspendProcesses: [AlarmNotification, AZRebalance, ScheduledActions]
    Properties:
      MinSize: !Ref MinSize
      MaxSize: !Ref MaxSize
      VPCZoneIdentifier: !Ref SubnetIds
      LaunchTemplate:
        LaunchTemplateId: !Ref LaunchTemplate
        Version: !GetAtt LaunchTemplate.LatestVersionNumber
      TargetGroupARNs: !If
        - HasAnyBalancer
        - - !If [HasBalancer, !Ref TargetGroup, !Ref AWS::NoValue]
          - !If [HasSecondBalancer, !Ref SecondTargetGroup, !Ref AWS::NoValue]
        - !Ref AWS::NoValue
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
    Condition: HasAnyBalancer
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

  SecondLoadBalancer:
    Type: AWS::ElasticLoadBalancingV2::LoadBalancer
    Condition: HasSecondBalancer
    Properties:
      Type: network
      Scheme: !Ref SecondBalancer
      Subnets: !If [SecondSharesSubnets, !Ref SubnetIds, !Ref SecondBalancerSubnetIds]
      SecurityGroups: [!Ref BalancerSecurityGroup]

  SecondTargetGroup:
    Type: AWS::ElasticLoadBalancingV2::TargetGroup
    Condition: HasSecondBalancer
    Properties:
      Name: !Sub
        - tg-${Id}-${Port}
        - Id: !Select [3, !Split ["/", !Ref SecondLoadBalancer]]
      VpcId: !Ref VpcId
      Protocol: TCP
      Port: !Ref Port

  SecondListener:
    Type: AWS::ElasticLoadBalancingV2::Listener
    Condition: HasSecondBalancer
    Properties:
      LoadBalancerArn: !Ref SecondLoadBalancer
      Protocol: TCP
      Port: !Ref Port
      DefaultActions:
        - {Type: forward, TargetGroupArn: !Ref SecondTargetGroup}

  BalancerRecord:
    Type: AWS::Route53::RecordSet
    Condition: HasAnyBalancer
    # The name moves to a new balancer only once that has a listener and targets.
    DependsOn: Group
    Metadata:
      AfterListener: !If [LeadsToSecond, !Ref SecondListener, !If [HasBalancer, !Ref Listener, ""]]
    Properties:
      HostedZoneId: !Ref HostedZoneId
      Name: !Sub lb.${PoolName}
      Type: A
      AliasTarget:
        DNSName: !If [LeadsToSecond, !GetAtt SecondLoadBalancer.DNSName, !GetAtt LoadBalancer.DNSName]
        HostedZoneId: !If [LeadsToSecond, !GetAtt SecondLoadBalancer.CanonicalHostedZoneID, !GetAtt LoadBalancer.CanonicalHostedZoneID]

Outputs:
  GroupName:
    Value: !Ref Group
  BalancerName:
    Condition: HasAnyBalancer
    Value: !Ref BalancerRecord

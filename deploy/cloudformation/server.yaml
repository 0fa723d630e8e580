AWSTemplateFormatVersion: "2010-09-09"
Description: One Spot or on-demand server that can be stopped by a parameter, with an optional DNS name that follows it.

Parameters:
  State:
    Type: String
    Description: Stopped terminates the instance, its disk included, and parks the name.
    AllowedValues: [Running, Stopped]
    Default: Running
  Market:
    Type: String
    AllowedValues: [Spot, OnDemand]
    Default: Spot
  InstanceType:
    Type: String
    Default: t3.small
  ImageId:
    Type: AWS::SSM::Parameter::Value<AWS::EC2::Image::Id>
    Description: The SSM parameter that names the image. It needs rpm, systemd and the AWS CLI, as Amazon Linux 2023 has.
    Default: /aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64
  BootScript:
    Type: String
    Description: Shell commands that start your service. They run as root, after dnsd has started.
    Default: ""
  Port:
    Type: Number
    Description: The TCP port of your service.
    MinValue: 1
    MaxValue: 65535
    Default: 443
  AllowedCidr:
    Type: String
    Description: Who may reach that port; 0.0.0.0/0 for everyone.
    AllowedPattern: '([0-9]{1,3}\.){3}[0-9]{1,3}/[0-9]{1,2}'
    ConstraintDescription: must be an IPv4 range such as 203.0.113.0/24
  HostedZoneId:
    Type: String
    Description: A public hosted zone. Leave this and RecordName empty for no DNS.
    AllowedPattern: "(Z[A-Z0-9]+)?"
    ConstraintDescription: must be a hosted zone id such as Z0123456789ABC, without /hostedzone/
    Default: ""
  RecordName:
    Type: String
    Description: The server's name, such as play.example.com. dnsd on the server takes over an existing A record of that name.
    # IAM compares names in this form.
    AllowedPattern: '([a-z0-9_-]+(\.[a-z0-9_-]+)+)?'
    ConstraintDescription: must be a name in lower case, without a trailing dot
    Default: ""
  CentralOwner:
    Type: String
    Description: To leave the name to a central dnsd, its Owner (usually "default"). Empty runs dnsd on the server.
    Default: ""
  ArtifactBucket:
    Type: String
    Description: For dnsd on the server. `make upload-packages` prints this and the next two.
    AllowedPattern: "[a-z0-9.-]*"
    Default: ""
  ArtifactKey:
    Type: String
    Description: The key of dnsd's .rpm for the image's architecture.
    AllowedPattern: '([A-Za-z0-9/._+~-]+\.rpm)?'
    ConstraintDescription: must be the key of an .rpm file
    Default: ""
  ArtifactSha256:
    Type: String
    Description: The checksum of that file. The server installs nothing else.
    AllowedPattern: "([0-9a-f]{64})?"
    ConstraintDescription: must be 64 hexadecimal digits
    Default: ""

Rules:
  ZoneGoesWithName:
    Assertions:
      - Assert: !Or
          - !And [!Equals [!Ref HostedZoneId, ""], !Equals [!Ref RecordName, ""]]
          - !And [!Not [!Equals [!Ref HostedZoneId, ""]], !Not [!Equals [!Ref RecordName, ""]]]
        AssertDescription: Set both HostedZoneId and RecordName, or neither.
  ServerNeedsArtifact:
    RuleCondition: !And [!Not [!Equals [!Ref RecordName, ""]], !Equals [!Ref CentralOwner, ""]]
    Assertions:
      - Assert: !And
          - !Not [!Equals [!Ref ArtifactBucket, ""]]
          - !Not [!Equals [!Ref ArtifactKey, ""]]
          - !Not [!Equals [!Ref ArtifactSha256, ""]]
        AssertDescription: To run dnsd on the server set ArtifactBucket, ArtifactKey and ArtifactSha256; to use a central dnsd set CentralOwner.

Conditions:
  IsRunning: !Equals [!Ref State, Running]
  UseSpot: !Equals [!Ref Market, Spot]
  DnsConfigEnabled: !And [!Not [!Equals [!Ref HostedZoneId, ""]], !Not [!Equals [!Ref RecordName, ""]]]
  DnsdOnServer: !And [!Condition DnsConfigEnabled, !Equals [!Ref CentralOwner, ""]]

Resources:
  Vpc:
    Type: AWS::EC2::VPC
    Properties:
      CidrBlock: 10.100.0.0/24

  SubnetA:
    Type: AWS::EC2::Subnet
    Properties:
      VpcId: !Ref Vpc
      CidrBlock: 10.100.0.0/25
      AvailabilityZone: !Select [0, !GetAZs ""]
      MapPublicIpOnLaunch: true

  SubnetB:
    Type: AWS::EC2::Subnet
    Properties:
      VpcId: !Ref Vpc
      CidrBlock: 10.100.0.128/25
      AvailabilityZone: !Select [1, !GetAZs ""]
      MapPublicIpOnLaunch: true

  Gateway:
    Type: AWS::EC2::InternetGateway

  GatewayAttachment:
    Type: AWS::EC2::VPCGatewayAttachment
    Properties:
      VpcId: !Ref Vpc
      InternetGatewayId: !Ref Gateway

  RouteTable:
    Type: AWS::EC2::RouteTable
    Properties:
      VpcId: !Ref Vpc

  Route:
    Type: AWS::EC2::Route
    DependsOn: GatewayAttachment
    Properties:
      RouteTableId: !Ref RouteTable
      DestinationCidrBlock: 0.0.0.0/0
      GatewayId: !Ref Gateway

  SubnetARoutes:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Properties:
      SubnetId: !Ref SubnetA
      RouteTableId: !Ref RouteTable

  SubnetBRoutes:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Properties:
      SubnetId: !Ref SubnetB
      RouteTableId: !Ref RouteTable

  SecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: The one open port of the server.
      VpcId: !Ref Vpc
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: !Ref Port, ToPort: !Ref Port, CidrIp: !Ref AllowedCidr}

  Queue:
    Type: AWS::SQS::Queue
    Condition: DnsdOnServer
    Properties:
      SqsManagedSseEnabled: true
      # dnsd reads the whole group when it starts, so older events tell it nothing.
      MessageRetentionPeriod: 300

  Rule:
    Type: AWS::Events::Rule
    Condition: DnsdOnServer
    Properties:
      EventPattern:
        source: [aws.autoscaling]
        detail-type:
          - prefix: EC2 Instance
        detail:
          # The same string as the group's name. `!Ref Group` would create this
          # rule after the group, too late for the first launch.
          AutoScalingGroupName: [!Sub "${AWS::StackName}-server"]
      Targets:
        - Id: dnsd
          Arn: !GetAtt Queue.Arn

  QueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: DnsdOnServer
    Properties:
      Queues: [!Ref Queue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt Queue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn: !GetAtt Rule.Arn

  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: ec2.amazonaws.com}
            Action: sts:AssumeRole
      # Inline, so that they exist before the server boots and until it is gone.
      Policies:
        - PolicyName: session-manager
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - ssm:UpdateInstanceInformation
                  - ssmmessages:CreateControlChannel
                  - ssmmessages:CreateDataChannel
                  - ssmmessages:OpenControlChannel
                  - ssmmessages:OpenDataChannel
                Resource: "*"
        - !If
          - DnsdOnServer
          - PolicyName: artifact
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action: s3:GetObject
                  Resource: !Sub arn:${AWS::Partition}:s3:::${ArtifactBucket}/${ArtifactKey}
          - !Ref AWS::NoValue
        - !If
          - DnsdOnServer
          - PolicyName: dnsd
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Sid: ReadFleet
                  Effect: Allow
                  Action:
                    - autoscaling:DescribeAutoScalingGroups
                    - autoscaling:DescribeLifecycleHooks
                    - autoscaling:DescribeScalingActivities
                    - ec2:DescribeInstances
                    - ec2:DescribeSpotInstanceRequests
                  Resource: "*" # These actions take no narrower resource.
                - Sid: Hooks
                  Effect: Allow
                  Action: [autoscaling:CompleteLifecycleAction, autoscaling:RecordLifecycleActionHeartbeat]
                  Resource: !Sub arn:${AWS::Partition}:autoscaling:${AWS::Region}:${AWS::AccountId}:autoScalingGroup:*:autoScalingGroupName/${AWS::StackName}-server
                - Sid: Queue
                  Effect: Allow
                  Action: [sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ReceiveMessage]
                  Resource: !GetAtt Queue.Arn
                - Sid: ReadZone
                  Effect: Allow
                  Action: [route53:GetHostedZone, route53:GetHostedZoneLimit, route53:ListResourceRecordSets]
                  Resource: !Sub arn:${AWS::Partition}:route53:::hostedzone/${HostedZoneId}
                # Whoever breaks into the server gets this role, so it can write
                # the server's own name and no other.
                - Sid: WriteRecords
                  Effect: Allow
                  Action: route53:ChangeResourceRecordSets
                  Resource: !Sub arn:${AWS::Partition}:route53:::hostedzone/${HostedZoneId}
                  Condition:
                    ForAllValues:StringEquals:
                      route53:ChangeResourceRecordSetsActions: [CREATE, DELETE]
                      route53:ChangeResourceRecordSetsRecordTypes: [A, TXT]
                      route53:ChangeResourceRecordSetsNormalizedRecordNames:
                        - !Ref RecordName
                        - !Sub _dnsd.${RecordName}
                - Sid: FollowChanges
                  Effect: Allow
                  Action: route53:GetChange
                  Resource: !Sub arn:${AWS::Partition}:route53:::change/*
          - !Ref AWS::NoValue

  InstanceProfile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      Roles: [!Ref Role]

  LaunchTemplate:
    Type: AWS::EC2::LaunchTemplate
    Properties:
      LaunchTemplateData:
        ImageId: !Ref ImageId
        InstanceType: !Ref InstanceType
        InstanceMarketOptions: !If [UseSpot, {MarketType: spot}, !Ref AWS::NoValue]
        IamInstanceProfile:
          Arn: !GetAtt InstanceProfile.Arn
        SecurityGroupIds: [!Ref SecurityGroup]
        MetadataOptions:
          HttpTokens: required
        UserData:
          Fn::Base64: !Join
            - "\n"
            - - "#!/bin/bash"
              - !If
                - DnsdOnServer
                - !Sub |
                  # In a subshell, so that the service starts even if dnsd cannot.
                  (
                    set -euo pipefail
                    cd "$(mktemp -d)"
                    aws s3 cp --region '${AWS::Region}' 's3://${ArtifactBucket}/${ArtifactKey}' dnsd.rpm
                    echo '${ArtifactSha256}  dnsd.rpm' | sha256sum --check
                    # Unlike rpm, dnf waits for other installs during boot.
                    dnf install --assumeyes --disablerepo='*' ./dnsd.rpm
                    cat >/etc/dnsd/dnsd.env <<'END'
                  AWS_REGION=${AWS::Region}
                  DNSD_ZONE=${HostedZoneId}
                  DNSD_QUEUE=${Queue}
                  DNSD_OWNER=${AWS::StackName}
                  DNSD_ADOPT=${RecordName}
                  END
                    systemctl enable --now --no-block dnsd
                  )
                - ""
              - !Ref BootScript

  Group:
    Type: AWS::AutoScaling::AutoScalingGroup
    # The server needs the internet from its first boot to its last DNS write.
    DependsOn: [Route, SubnetARoutes, SubnetBRoutes]
    # DependsOn cannot be conditional, but a reference under Fn::If can. The rule
    # alone is not enough: EventBridge drops an event that the queue refuses.
    Metadata:
      AfterRule: !If [DnsdOnServer, !Ref Rule, ""]
      AfterQueuePolicy: !If [DnsdOnServer, !Ref QueuePolicy, ""]
    UpdatePolicy:
      AutoScalingRollingUpdate:
        MinInstancesInService: 0
        MaxBatchSize: 1
    Properties:
      AutoScalingGroupName: !Sub ${AWS::StackName}-server
      MinSize: "0"
      MaxSize: "1"
      DesiredCapacity: !If [IsRunning, "1", "0"]
      VPCZoneIdentifier: [!Ref SubnetA, !Ref SubnetB]
      LaunchTemplate:
        LaunchTemplateId: !Ref LaunchTemplate
        Version: !GetAtt LaunchTemplate.LatestVersionNumber
      # Keeps the server alive until its name is parked and caches have expired.
      LifecycleHookSpecificationList: !If
        - DnsConfigEnabled
        - - LifecycleHookName: dnsd-drain
            LifecycleTransition: autoscaling:EC2_INSTANCE_TERMINATING
            HeartbeatTimeout: 120
            DefaultResult: CONTINUE
        - !Ref AWS::NoValue
      Tags:
        - {Key: Name, Value: !Ref AWS::StackName, PropagateAtLaunch: true}
        - !If [DnsConfigEnabled, {Key: "dnsd:name", Value: !Ref RecordName, PropagateAtLaunch: false}, !Ref AWS::NoValue]
        - !If [DnsConfigEnabled, {Key: "dnsd:zone", Value: !Ref HostedZoneId, PropagateAtLaunch: false}, !Ref AWS::NoValue]
        - !If [DnsConfigEnabled, {Key: "dnsd:empty", Value: park, PropagateAtLaunch: false}, !Ref AWS::NoValue]
        - !If
          - DnsConfigEnabled
          - Key: dnsd:owner
            Value: !If [DnsdOnServer, !Ref AWS::StackName, !Ref CentralOwner]
            PropagateAtLaunch: false
          - !Ref AWS::NoValue

Outputs:
  GroupName:
    Value: !Ref Group
  PurgeCommand:
    Condition: DnsdOnServer
    Description: Deleting the stack leaves the name and its marker in the zone. This removes them.
    Value: !Sub AWS_REGION=${AWS::Region} dnsd purge --zone ${HostedZoneId} --owner ${AWS::StackName}

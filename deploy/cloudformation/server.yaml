AWSTemplateFormatVersion: "2010-09-09"
Description: One Spot or on-demand server that can be stopped by a parameter, with an optional DNS name that follows it.

# Replacing the server terminates it with its disk, and launches another.
Parameters:
  State:
    Type: String
    Description: Stopped terminates the server, its disk included, and parks the name.
    AllowedValues: [Running, Stopped]
    Default: Running
  Market:
    Type: String
    Description: A change replaces the server.
    AllowedValues: [Spot, OnDemand]
    Default: Spot
  InstanceType:
    Type: String
    Description: A change replaces the server.
    Default: t3.small
  ImageId:
    Type: String
    Description: >-
      The SSM parameter that names the image, which is read at each launch.
      A change replaces the server; a new image in that parameter does not.
    AllowedPattern: "(/|arn:).+"
    ConstraintDescription: must be the name of an SSM parameter, beginning with /
    Default: /aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64
  BootScript:
    Type: String
    Description: Shell commands that start your service. They run as root. A change replaces the server.
    Default: ""
  Volume:
    Type: String
    Description: >-
      An EFS volume at /data that outlives the server and the stack: "new", or the output VolumeId
      of a stack that has been deleted. A change replaces the server, and deletes no volume.
    AllowedPattern: "none|new|fs-[0-9a-f]+"
    ConstraintDescription: must be none, new or a file system id such as fs-0123456789abcdef0
    Default: none
  Port:
    Type: Number
    Description: The port of your service. A change keeps the server.
    MinValue: 1
    MaxValue: 65535
    Default: 443
  Protocol:
    Type: String
    Description: What that port is open for. A change keeps the server.
    AllowedValues: [tcp, udp, both]
    Default: tcp
  AllowedCidr:
    Type: String
    Description: Who may reach that port; 0.0.0.0/0 for everyone. A change keeps the server.
    AllowedPattern: '([0-9]{1,3}\.){3}[0-9]{1,3}/[0-9]{1,2}'
    ConstraintDescription: must be an IPv4 range such as 203.0.113.0/24
  HostedZoneId:
    Type: String
    Description: A public hosted zone. Leave this and RecordName empty for no DNS. A change keeps the server.
    AllowedPattern: "(Z[A-Z0-9]+)?"
    ConstraintDescription: must be a hosted zone id such as Z0123456789ABC, without /hostedzone/
    Default: ""
  RecordName:
    Type: String
    Description: >-
      The server's name, such as play.example.com. Without CentralOwner, an existing A record
      of that name is taken over. A change keeps the server.
    AllowedPattern: '([A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)+\.?)?'
    ConstraintDescription: must be a DNS name
    Default: ""
  Ttl:
    Type: Number
    Description: How many seconds resolvers keep the address. A change keeps the server.
    MinValue: 1
    MaxValue: 3600
    Default: 60
  CentralOwner:
    Type: String
    Description: >-
      To leave the name to a central dnsd, its Owner (usually "default"). Empty gives the stack a function of its own.
      A change keeps the server; clear HostedZoneId and RecordName first, so that the name's present owner removes it.
    Default: ""
  ArtifactBucket:
    Type: String
    Description: For the stack's own function. `make upload` prints this and the next. A change keeps the server.
    AllowedPattern: "[a-z0-9.-]*"
    Default: ""
  ArtifactKey:
    Type: String
    Description: The key of the function's zip. A new one upgrades dnsd, and keeps the server.
    AllowedPattern: '([A-Za-z0-9/._+~-]+\.zip)?'
    ConstraintDescription: must be the key of the .zip file that make upload prints
    Default: ""
  AlarmTopicArn:
    Type: String
    Description: An SNS topic to notify if the stack's function fails. A change keeps the server.
    Default: ""

Rules:
  ZoneGoesWithName:
    Assertions:
      - Assert: !Or
          - !And [!Equals [!Ref HostedZoneId, ""], !Equals [!Ref RecordName, ""]]
          - !And [!Not [!Equals [!Ref HostedZoneId, ""]], !Not [!Equals [!Ref RecordName, ""]]]
        AssertDescription: Set both HostedZoneId and RecordName, or neither.
  FunctionNeedsArtifact:
    RuleCondition: !And [!Not [!Equals [!Ref RecordName, ""]], !Equals [!Ref CentralOwner, ""]]
    Assertions:
      - Assert: !And [!Not [!Equals [!Ref ArtifactBucket, ""]], !Not [!Equals [!Ref ArtifactKey, ""]]]
        AssertDescription: Set ArtifactBucket and ArtifactKey as make upload prints them, or CentralOwner to use a central dnsd.

Conditions:
  IsRunning: !Equals [!Ref State, Running]
  UseSpot: !Equals [!Ref Market, Spot]
  OpensTcp: !Not [!Equals [!Ref Protocol, udp]]
  OpensUdp: !Not [!Equals [!Ref Protocol, tcp]]
  HasVolume: !Not [!Equals [!Ref Volume, none]]
  MakesVolume: !Equals [!Ref Volume, new]
  DnsConfigEnabled: !And [!Not [!Equals [!Ref HostedZoneId, ""]], !Not [!Equals [!Ref RecordName, ""]]]
  IsCentral: !Not [!Equals [!Ref CentralOwner, ""]]
  HasFunction: !And [!Condition DnsConfigEnabled, !Not [!Condition IsCentral]]

Resources:
  Vpc:
    Type: AWS::EC2::VPC
    Properties:
      CidrBlock: 10.100.0.0/24
      # The volume is mounted by name.
      EnableDnsHostnames: true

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
        - !If [OpensTcp, {IpProtocol: tcp, FromPort: !Ref Port, ToPort: !Ref Port, CidrIp: !Ref AllowedCidr}, !Ref AWS::NoValue]
        - !If [OpensUdp, {IpProtocol: udp, FromPort: !Ref Port, ToPort: !Ref Port, CidrIp: !Ref AllowedCidr}, !Ref AWS::NoValue]

  FileSystem:
    Type: AWS::EFS::FileSystem
    Condition: MakesVolume
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Encrypted: true
      FileSystemTags:
        - {Key: Name, Value: !Ref AWS::StackName}

  VolumeSecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Condition: HasVolume
    Properties:
      GroupDescription: Only the server reaches the volume.
      VpcId: !Ref Vpc
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: 2049, ToPort: 2049, SourceSecurityGroupId: !Ref SecurityGroup}

  MountTargetA:
    Type: AWS::EFS::MountTarget
    Condition: HasVolume
    Properties:
      FileSystemId: !If [MakesVolume, !Ref FileSystem, !Ref Volume]
      SubnetId: !Ref SubnetA
      SecurityGroups: [!Ref VolumeSecurityGroup]

  MountTargetB:
    Type: AWS::EFS::MountTarget
    Condition: HasVolume
    Properties:
      FileSystemId: !If [MakesVolume, !Ref FileSystem, !Ref Volume]
      SubnetId: !Ref SubnetB
      SecurityGroups: [!Ref VolumeSecurityGroup]

  Dnsd:
    Type: AWS::CloudFormation::Stack
    Condition: HasFunction
    Properties:
      # `make upload` puts function.yaml beside the zip.
      TemplateURL: !Sub https://s3.${AWS::Region}.${AWS::URLSuffix}/${ArtifactBucket}/${ArtifactKey}.yaml
      Parameters:
        ArtifactBucket: !Ref ArtifactBucket
        ArtifactKey: !Ref ArtifactKey
        ZoneIds: !Ref HostedZoneId
        Owner: !Ref AWS::StackName
        Adopt: !Ref RecordName
        Events: Direct
        AlarmTopicArn: !Ref AlarmTopicArn

  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: ec2.amazonaws.com}
            Action: sts:AssumeRole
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

  InstanceProfile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      Roles: [!Ref Role]

  LaunchTemplate:
    Type: AWS::EC2::LaunchTemplate
    Properties:
      LaunchTemplateData:
        ImageId: !Sub resolve:ssm:${ImageId}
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
                - HasVolume
                - !Sub
                  - |
                    rpm --query nfs-utils || dnf install --assumeyes nfs-utils
                    mkdir -p /data
                    echo '${Id}.efs.${AWS::Region}.${AWS::URLSuffix}:/ /data nfs4 nfsvers=4.1,hard,timeo=600,retrans=2,noresvport,_netdev 0 0' >>/etc/fstab
                    # A new volume's name takes a while to resolve. Without it, the service would write to the disk.
                    until mount /data; do sleep 5; done
                  - Id: !If [MakesVolume, !Ref FileSystem, !Ref Volume]
                - ""
              - !Ref BootScript

  Group:
    Type: AWS::AutoScaling::AutoScalingGroup
    # The server needs the internet from its first boot.
    DependsOn: [Route, SubnetARoutes, SubnetBRoutes]
    # DependsOn cannot be conditional, but a reference under Fn::If can.
    Metadata:
      AfterVolume: !If [HasVolume, [!Ref MountTargetA, !Ref MountTargetB], ""]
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
        - !If [DnsConfigEnabled, {Key: "dnsd:ttl", Value: !Ref Ttl, PropagateAtLaunch: false}, !Ref AWS::NoValue]
        # The reference makes the group wait for the function. The tag stays
        # without DNS, as only a group's owner removes a name that was cleared.
        - Key: dnsd:owner
          Value: !If [HasFunction, !GetAtt Dnsd.Outputs.Owner, !If [IsCentral, !Ref CentralOwner, !Ref AWS::StackName]]
          PropagateAtLaunch: false

  # The stack is complete only when the name is published.
  Published:
    Type: Custom::Dnsd
    Condition: HasFunction
    Properties:
      ServiceToken: !GetAtt Dnsd.Outputs.FunctionArn
      ServiceTimeout: 600
      Group: !Ref Group
      # A change in any of these has CloudFormation ask again.
      Watches: [!Ref State, !Ref HostedZoneId, !Ref RecordName, !Ref Ttl, !GetAtt LaunchTemplate.LatestVersionNumber]

Outputs:
  GroupName:
    Value: !Ref Group
  VolumeId:
    Condition: HasVolume
    Description: Deleting the stack leaves this volume, and its cost. Give it to a later stack as Volume.
    Value: !If [MakesVolume, !Ref FileSystem, !Ref Volume]

AWSTemplateFormatVersion: "2010-09-09"
Description: dnsd on ECS Fargate, with its queue, event rules, logs and alarms. It serves every tagged group in this account and region.

Parameters:
  Image:
    Type: String
    Description: The dnsd image in your ECR repository, with its tag, as `make upload-image` prints it.
    MinLength: 1
  ZoneIds:
    Type: CommaDelimitedList
    Description: Ids of the hosted zones that dnsd may read and write.
    AllowedPattern: "Z[A-Z0-9]+"
    ConstraintDescription: must be hosted zone ids such as Z0123456789ABC, without /hostedzone/
  VpcId:
    Type: AWS::EC2::VPC::Id
  SubnetIds:
    Type: List<AWS::EC2::Subnet::Id>
    Description: Subnets from which the AWS APIs can be reached.
  AssignPublicIp:
    Type: String
    Description: ENABLED for public subnets, DISABLED behind a NAT gateway. No inbound traffic is allowed either way.
    AllowedValues: [DISABLED, ENABLED]
    Default: DISABLED
  Tasks:
    Type: Number
    Description: Replicas. They need no leader.
    MinValue: 1
    Default: 1
  Architecture:
    Type: String
    AllowedValues: [ARM64, X86_64]
    Default: ARM64
  Owner:
    Type: String
    Description: dnsd manages the groups whose dnsd:owner tag has this value.
    MinLength: 1
    Default: default
  Adopt:
    Type: String
    Description: Existing names to take over, separated by commas.
    Default: ""
  Hooks:
    Type: String
    Description: Lifecycle hooks to complete besides dnsd*, as patterns separated by commas.
    Default: ""
  MeltwaterTags:
    Type: String
    Description: Also read the tag asg:hostname_pattern.
    AllowedValues: ["false", "true"]
    Default: "false"
  StatusChecks:
    Type: String
    Description: Let dnsd read EC2's application status checks, for groups with the tag dnsd:ready = checks.
    AllowedValues: ["false", "true"]
    Default: "false"
  Route53RoleArn:
    Type: String
    Description: For zones in another account, the RoleArn output of zone-role.yaml.
    Default: ""
  Route53ExternalId:
    Type: String
    Description: The ExternalId given to zone-role.yaml, if any.
    Default: ""
  AlarmTopicArn:
    Type: String
    Description: An SNS topic to notify of alarms.
    Default: ""

Conditions:
  ReadsStatusChecks: !Equals [!Ref StatusChecks, "true"]
  ZonesAreHere: !Equals [!Ref Route53RoleArn, ""]
  HasExternalId: !Not [!Equals [!Ref Route53ExternalId, ""]]
  HasAdopt: !Not [!Equals [!Ref Adopt, ""]]
  HasHooks: !Not [!Equals [!Ref Hooks, ""]]
  HasAlarmTopic: !Not [!Equals [!Ref AlarmTopicArn, ""]]
  InChina: !Equals [!Ref AWS::Partition, aws-cn]
  InGovCloud: !Equals [!Ref AWS::Partition, aws-us-gov]
  InSovereignCloud: !Equals [!Ref AWS::Partition, aws-eusc]

Resources:
  DeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  Queue:
    Type: AWS::SQS::Queue
    Properties:
      # EventBridge cannot use the key alias/aws/sqs, and would deliver nothing.
      SqsManagedSseEnabled: true
      VisibilityTimeout: 60
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn
        maxReceiveCount: 5

  GroupRule:
    Type: AWS::Events::Rule
    Properties:
      Description: Tells dnsd which Auto Scaling group to look at.
      EventPattern:
        source: [aws.autoscaling]
        detail-type:
          - prefix: EC2 Instance
      Targets:
        - Id: dnsd
          Arn: !GetAtt Queue.Arn

  InstanceRule:
    Type: AWS::Events::Rule
    Properties:
      Description: Tells dnsd which instance to look at.
      EventPattern:
        source: [aws.ec2]
        detail-type:
          - EC2 Instance State-change Notification
          - EC2 Spot Instance Interruption Warning
          - EC2 Capacity Reservation Instance Interruption Warning
      Targets:
        - Id: dnsd
          Arn: !GetAtt Queue.Arn

  QueuePolicy:
    Type: AWS::SQS::QueuePolicy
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
                aws:SourceArn: [!GetAtt GroupRule.Arn, !GetAtt InstanceRule.Arn]

  TaskRole:
    Type: AWS::IAM::Role
    Properties:
      # zone-role.yaml trusts this path, so it can be deployed before this role exists.
      Path: !Sub /dnsd/${AWS::StackName}/
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: ecs-tasks.amazonaws.com}
            Action: sts:AssumeRole
            Condition:
              StringEquals:
                aws:SourceAccount: !Ref AWS::AccountId
      Policies:
        - PolicyName: fleet
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: ReadFleet
                Effect: Allow
                Action:
                  - autoscaling:DescribeAutoScalingGroups
                  - autoscaling:DescribeLifecycleHooks
                  - autoscaling:DescribeScalingActivities
                  - autoscaling:DescribeWarmPool
                  - ec2:DescribeInstances
                  - ec2:DescribeSpotInstanceRequests
                  - !If [ReadsStatusChecks, "ec2:DescribeApplicationStatus", !Ref AWS::NoValue]
                Resource: "*" # These actions take no narrower resource.
              - Sid: Hooks
                Effect: Allow
                Action:
                  - autoscaling:CompleteLifecycleAction
                  - autoscaling:DeleteLifecycleHook
                  - autoscaling:PutLifecycleHook
                  - autoscaling:RecordLifecycleActionHeartbeat
                Resource: !Sub arn:${AWS::Partition}:autoscaling:${AWS::Region}:${AWS::AccountId}:autoScalingGroup:*:autoScalingGroupName/*
              - Sid: Queue
                Effect: Allow
                Action: [sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ReceiveMessage]
                Resource: !GetAtt Queue.Arn
        - !If
          - ZonesAreHere
          - PolicyName: zones
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Sid: Zones
                  Effect: Allow
                  Action:
                    - route53:ChangeResourceRecordSets
                    - route53:GetHostedZone
                    - route53:GetHostedZoneLimit
                    - route53:ListResourceRecordSets
                  # Fn::Join takes only a literal separator, and IAM no wildcard for the partition.
                  Resource: !Split
                    - ","
                    - !Sub
                      - arn:${AWS::Partition}:route53:::hostedzone/${Rest}
                      - Rest: !If
                          - InChina
                          - !Join [",arn:aws-cn:route53:::hostedzone/", !Ref ZoneIds]
                          - !If
                            - InGovCloud
                            - !Join [",arn:aws-us-gov:route53:::hostedzone/", !Ref ZoneIds]
                            - !If
                              - InSovereignCloud
                              - !Join [",arn:aws-eusc:route53:::hostedzone/", !Ref ZoneIds]
                              - !Join [",arn:aws:route53:::hostedzone/", !Ref ZoneIds]
                  # Reads have none of these keys, and so pass.
                  Condition:
                    ForAllValues:StringEquals:
                      route53:ChangeResourceRecordSetsActions: [CREATE, DELETE]
                      route53:ChangeResourceRecordSetsRecordTypes: [A, AAAA, PTR, SRV, TXT]
                - Sid: FollowChanges
                  Effect: Allow
                  Action: route53:GetChange
                  Resource: !Sub arn:${AWS::Partition}:route53:::change/*
          - PolicyName: zones
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action: sts:AssumeRole
                  Resource: !Ref Route53RoleArn

  ExecutionRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: ecs-tasks.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: start-task
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ecr:GetAuthorizationToken
                Resource: "*"
              - Effect: Allow
                Action: [ecr:BatchCheckLayerAvailability, ecr:BatchGetImage, ecr:GetDownloadUrlForLayer]
                Resource: !Sub arn:${AWS::Partition}:ecr:*:*:repository/*
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt LogGroup.Arn

  LogGroup:
    Type: AWS::Logs::LogGroup
    # The log says why a stack rolled back, and is the record of all DNS writes.
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      RetentionInDays: 90

  SecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: dnsd calls the AWS APIs and accepts nothing.
      VpcId: !Ref VpcId
      SecurityGroupEgress:
        - {IpProtocol: tcp, FromPort: 443, ToPort: 443, CidrIp: 0.0.0.0/0}
        # Security groups let Amazon's resolver pass, but not DNS servers of the VPC's own.
        - {IpProtocol: udp, FromPort: 53, ToPort: 53, CidrIp: 0.0.0.0/0}
        - {IpProtocol: tcp, FromPort: 53, ToPort: 53, CidrIp: 0.0.0.0/0}

  Cluster:
    Type: AWS::ECS::Cluster

  TaskDefinition:
    Type: AWS::ECS::TaskDefinition
    Properties:
      RequiresCompatibilities: [FARGATE]
      NetworkMode: awsvpc
      Cpu: "256"
      Memory: "512"
      RuntimePlatform:
        OperatingSystemFamily: LINUX
        CpuArchitecture: !Ref Architecture
      TaskRoleArn: !GetAtt TaskRole.Arn
      ExecutionRoleArn: !GetAtt ExecutionRole.Arn
      ContainerDefinitions:
        - Name: dnsd
          Image: !Ref Image
          Command: [run]
          Environment:
            - {Name: AWS_REGION, Value: !Ref AWS::Region}
            - {Name: DNSD_ZONE, Value: !Join [",", !Ref ZoneIds]}
            - {Name: DNSD_QUEUE, Value: !Ref Queue}
            - {Name: DNSD_OWNER, Value: !Ref Owner}
            - {Name: DNSD_MELTWATER_TAGS, Value: !Ref MeltwaterTags}
            - {Name: DNSD_LOG_FORMAT, Value: json}
            - !If [HasAdopt, {Name: DNSD_ADOPT, Value: !Ref Adopt}, !Ref AWS::NoValue]
            - !If [HasHooks, {Name: DNSD_HOOK, Value: !Ref Hooks}, !Ref AWS::NoValue]
            - !If [ZonesAreHere, !Ref AWS::NoValue, {Name: DNSD_ROUTE53_ROLE, Value: !Ref Route53RoleArn}]
            - !If [HasExternalId, {Name: DNSD_ROUTE53_EXTERNAL_ID, Value: !Ref Route53ExternalId}, !Ref AWS::NoValue]
          User: "65532:65532"
          ReadonlyRootFilesystem: true
          LinuxParameters:
            Capabilities:
              Drop: [ALL]
          HealthCheck:
            Command: [CMD, /usr/bin/dnsd, health]
            Interval: 15
            StartPeriod: 15
          LogConfiguration:
            LogDriver: awslogs
            Options:
              awslogs-group: !Ref LogGroup
              awslogs-region: !Ref AWS::Region
              awslogs-stream-prefix: dnsd

  Service:
    Type: AWS::ECS::Service
    Properties:
      Cluster: !Ref Cluster
      TaskDefinition: !Ref TaskDefinition
      LaunchType: FARGATE
      DesiredCount: !Ref Tasks
      DeploymentConfiguration:
        MinimumHealthyPercent: 100
        MaximumPercent: 200
        DeploymentCircuitBreaker: {Enable: true, Rollback: true}
      NetworkConfiguration:
        AwsvpcConfiguration:
          Subnets: !Ref SubnetIds
          SecurityGroups: [!Ref SecurityGroup]
          AssignPublicIp: !Ref AssignPublicIp

  StuckQueueAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: An event has waited ten minutes. dnsd is down or cannot read its queue; see the service's tasks and logs.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions:
        - {Name: QueueName, Value: !GetAtt Queue.QueueName}
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      # Longer than an unreadable message takes to reach the dead-letter queue.
      Threshold: 600
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  ProblemsMetric:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref LogGroup
      FilterPattern: '{ $.msg = "problems remain" }'
      MetricTransformations:
        - MetricNamespace: !Sub dnsd/${AWS::StackName}
          MetricName: Problems
          MetricValue: $.count

  LastingProblemsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: dnsd has been unable to publish some name for more than ten minutes. `dnsd status` gives the cause and the remedy.
      Namespace: !Sub dnsd/${AWS::StackName}
      MetricName: Problems
      Statistic: Maximum
      # dnsd logs the count every five minutes, so no period of ten misses it.
      Period: 600
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

Outputs:
  QueueUrl:
    Value: !Ref Queue
  DeadLetterQueueUrl:
    Value: !Ref DeadLetterQueue
  LogGroup:
    Value: !Ref LogGroup

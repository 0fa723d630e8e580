AWSTemplateFormatVersion: "2010-09-09"
Description: dnsd as a Lambda function, with its event rules, schedule, log and alarms. It can stand alone or be nested.

Parameters:
  ArtifactBucket:
    Type: String
    Description: The bucket that holds the function's zip, in this region. `make upload` prints this and the next.
    MinLength: 3
  ArtifactKey:
    Type: String
    Description: The key of the zip. A new one upgrades dnsd.
    MinLength: 1
  Architecture:
    Type: String
    Description: What the zip was built for.
    AllowedValues: [arm64, x86_64]
    Default: arm64
  ZoneIds:
    Type: CommaDelimitedList
    Description: Ids of the hosted zones that dnsd may read and write. One that is dropped loses the names that no tag asks for.
    AllowedPattern: "Z[A-Z0-9]+"
    ConstraintDescription: must be hosted zone ids such as Z0123456789ABC, without /hostedzone/
  Owner:
    Type: String
    Description: >-
      dnsd manages the groups whose dnsd:owner tag has this value; "default" also covers those without the tag.
      A nested stack needs one of its own. After a change, run dnsd sync --adopt for the names that exist.
    MinLength: 1
    Default: default
  Events:
    Type: String
    Description: >-
      Queued takes events in batches, as a fleet needs. Direct saves the queue's polling, and suits a few instances.
    AllowedValues: [Queued, Direct]
    Default: Queued
  MemorySize:
    Type: Number
    Description: In MB. Lambda gives CPU in proportion, so raise it for more than a few hundred instances.
    MinValue: 128
    MaxValue: 10240
    Default: 128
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
  IsQueued: !Equals [!Ref Events, Queued]
  IsDirect: !Not [!Condition IsQueued]
  ReadsStatusChecks: !Equals [!Ref StatusChecks, "true"]
  ZonesAreHere: !Equals [!Ref Route53RoleArn, ""]
  HasAlarmTopic: !Not [!Equals [!Ref AlarmTopicArn, ""]]
  InChina: !Equals [!Ref AWS::Partition, aws-cn]
  InGovCloud: !Equals [!Ref AWS::Partition, aws-us-gov]
  InSovereignCloud: !Equals [!Ref AWS::Partition, aws-eusc]

Resources:
  # It has no fixed name, and the role may not create one. So a late log line
  # cannot bring it back after the stack is deleted.
  LogGroup:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: 90

  Queue:
    Type: AWS::SQS::Queue
    Condition: IsQueued
    Properties:
      # EventBridge cannot use the key alias/aws/sqs, and would deliver nothing.
      SqsManagedSseEnabled: true
      # Lambda requires at least the function's timeout.
      VisibilityTimeout: 180
      # The passes have seen to anything older.
      MessageRetentionPeriod: 300

  Role:
    Type: AWS::IAM::Role
    Properties:
      # zone-role.yaml trusts this path, so it can be deployed before this role exists.
      Path: !Sub /dnsd/${AWS::StackName}/
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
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
              - Sid: Log
                Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt LogGroup.Arn
              - !If
                - IsQueued
                - Sid: Queue
                  Effect: Allow
                  Action: [sqs:ChangeMessageVisibility, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ReceiveMessage]
                  Resource: !GetAtt Queue.Arn
                - !Ref AWS::NoValue

  ZonePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      # A new description replaces the policy. The old one then lasts until
      # Cleanup has emptied the zones that were dropped.
      Description: !Sub
        - "dnsd's zones: ${Ids}"
        - Ids: !Join [" ", !Ref ZoneIds]
      Roles: [!Ref Role]
      PolicyDocument:
        Version: "2012-10-17"
        Statement: !If
          - ZonesAreHere
          - - Sid: Zones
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
          - - Sid: ZonesElsewhere
              Effect: Allow
              Action: sts:AssumeRole
              Resource: !Ref Route53RoleArn

  # It reserves no concurrency, which a new account has too little of.
  Function:
    Type: AWS::Lambda::Function
    Properties:
      Description: Keeps Route 53 names pointed at Auto Scaling groups.
      Runtime: provided.al2023
      Handler: bootstrap
      Architectures: [!Ref Architecture]
      Code:
        S3Bucket: !Ref ArtifactBucket
        S3Key: !Ref ArtifactKey
      MemorySize: !Ref MemorySize
      Timeout: 180
      Role: !GetAtt Role.Arn
      LoggingConfig:
        LogGroup: !Ref LogGroup
      Environment:
        Variables:
          DNSD_ZONE: !Join [",", !Ref ZoneIds]
          DNSD_QUEUE: !If [IsQueued, !Ref Queue, ""]
          DNSD_OWNER: !Ref Owner
          DNSD_ADOPT: !Ref Adopt
          DNSD_HOOK: !Ref Hooks
          DNSD_MELTWATER_TAGS: !Ref MeltwaterTags
          DNSD_ROUTE53_ROLE: !Ref Route53RoleArn
          DNSD_ROUTE53_EXTERNAL_ID: !Ref Route53ExternalId

  Schedule:
    Type: AWS::Events::Rule
    Properties:
      Description: Has dnsd read all groups and zones.
      ScheduleExpression: rate(1 minute)
      Targets:
        - Id: dnsd
          Arn: !GetAtt Function.Arn

  SchedulePermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref Function
      Action: lambda:InvokeFunction
      Principal: events.amazonaws.com
      SourceArn: !GetAtt Schedule.Arn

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
          Arn: !If [IsQueued, !GetAtt Queue.Arn, !GetAtt Function.Arn]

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
          Arn: !If [IsQueued, !GetAtt Queue.Arn, !GetAtt Function.Arn]

  GroupPermission:
    Type: AWS::Lambda::Permission
    Condition: IsDirect
    Properties:
      FunctionName: !Ref Function
      Action: lambda:InvokeFunction
      Principal: events.amazonaws.com
      SourceArn: !GetAtt GroupRule.Arn

  InstancePermission:
    Type: AWS::Lambda::Permission
    Condition: IsDirect
    Properties:
      FunctionName: !Ref Function
      Action: lambda:InvokeFunction
      Principal: events.amazonaws.com
      SourceArn: !GetAtt InstanceRule.Arn

  QueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: IsQueued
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

  Mapping:
    Type: AWS::Lambda::EventSourceMapping
    Condition: IsQueued
    DependsOn: ZonePolicy
    Properties:
      EventSourceArn: !GetAtt Queue.Arn
      FunctionName: !Ref Function
      # A larger batch needs a window, which can hold a lone event for 20 s.
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      # Route 53 takes one write to a zone at a time. Lambda allows no less than this.
      ScalingConfig:
        MaximumConcurrency: 2

  # Its creation shows that the function works. Its deletion removes the names
  # of the groups that are gone.
  Cleanup:
    Type: Custom::Dnsd
    DependsOn: ZonePolicy
    Properties:
      ServiceToken: !GetAtt Function.Arn
      ServiceTimeout: 600
      ZoneIds: !Ref ZoneIds
      Version: !Ref ArtifactKey

  FailuresAlarm:
    Type: AWS::CloudWatch::Alarm
    # Until the function has run once, the alarm would take the silence for a failure.
    DependsOn: Cleanup
    Properties:
      AlarmDescription: dnsd has failed, or has not run, for a quarter of an hour. Its log has the cause.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions:
        - {Name: FunctionName, Value: !Ref Function}
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: breaching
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
      AlarmDescription: dnsd has been unable to publish some name for ten minutes. `dnsd status` gives the cause and the remedy.
      Namespace: !Sub dnsd/${AWS::StackName}
      MetricName: Problems
      Statistic: Maximum
      # Each pass logs the count. One that stays for a drain does so late.
      Period: 60
      EvaluationPeriods: 15
      DatapointsToAlarm: 10
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

Outputs:
  Owner:
    Description: The value of dnsd:owner. A group that takes it from here waits for this stack, and is deleted before it.
    Value: !Ref Owner
  FunctionArn:
    Description: The ServiceToken of a Custom::Dnsd.
    Value: !GetAtt Function.Arn
  LogGroup:
    Value: !Ref LogGroup

AWSTemplateFormatVersion: "2010-09-09"
Description: Lets dnsd in another account write to hosted zones in this one. Deploy it first, and delete it last.

Parameters:
  ZoneIds:
    Type: CommaDelimitedList
    Description: Ids of the hosted zones that dnsd may read and write.
    AllowedPattern: "Z[A-Z0-9]+"
    ConstraintDescription: must be hosted zone ids such as Z0123456789ABC, without /hostedzone/
  ServiceAccountId:
    Type: String
    Description: The account in which dnsd runs.
    AllowedPattern: "[0-9]{12}"
    ConstraintDescription: must be twelve digits
  ServiceStackName:
    Type: String
    Description: >-
      The name that the stack of function.yaml or service.yaml has there, or will have.
      For a function that is nested in the stack web as the resource Dnsd, give web-Dnsd-*.
    AllowedPattern: '[A-Za-z][A-Za-z0-9-]*\*?'
    Default: dnsd
  OperatorArns:
    Type: String
    Description: >-
      Roles or users of that account, separated by commas, that may run dnsd status, doctor, sync and purge
      on these zones. A * stands for any text, as in a role of IAM Identity Center.
    AllowedPattern: '(arn:[a-z-]+:iam::[0-9]{12}:(role|user)/[^,\s]+(,arn:[a-z-]+:iam::[0-9]{12}:(role|user)/[^,\s]+)*)?'
    ConstraintDescription: must be ARNs of IAM roles or users, not of assumed-role sessions, with commas and no spaces between them
    Default: ""
  ExternalId:
    Type: String
    Description: If set, dnsd must present it (Route53ExternalId, or --route53-external-id).
    Default: ""

Conditions:
  HasOperators: !Not [!Equals [!Ref OperatorArns, ""]]
  HasExternalId: !Not [!Equals [!Ref ExternalId, ""]]
  InChina: !Equals [!Ref AWS::Partition, aws-cn]
  InGovCloud: !Equals [!Ref AWS::Partition, aws-us-gov]
  InSovereignCloud: !Equals [!Ref AWS::Partition, aws-eusc]

Resources:
  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            # IAM refuses a principal that does not exist yet, so the condition
            # narrows the account down to dnsd's role and the operators.
            Principal:
              AWS: !Sub arn:${AWS::Partition}:iam::${ServiceAccountId}:root
            Action: sts:AssumeRole
            Condition:
              ArnLike:
                aws:PrincipalArn: !Split
                  - ","
                  - !Sub
                    - arn:${AWS::Partition}:iam::${ServiceAccountId}:role/dnsd/${ServiceStackName}/*${More}
                    - More: !If [HasOperators, !Sub ",${OperatorArns}", ""]
              StringEquals: !If [HasExternalId, {"sts:ExternalId": !Ref ExternalId}, !Ref AWS::NoValue]
      Policies:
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

Outputs:
  RoleArn:
    Description: Route53RoleArn for dnsd's stack, and --route53-role for the operators.
    Value: !GetAtt Role.Arn

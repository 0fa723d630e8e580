# What dnsd may do in its zones, for a policy in either account. It makes no resource.

terraform {
  required_providers {
    aws = {
      source = "hashicorp/aws"
    }
  }
}

variable "zone_ids" {
  description = "Ids of the hosted zones."
  type        = list(string)
}

data "aws_partition" "current" {}

output "statements" {
  description = "Statements of an IAM policy."
  value = [
    {
      Sid    = "Zones"
      Effect = "Allow"
      Action = [
        "route53:ChangeResourceRecordSets",
        "route53:GetHostedZone",
        "route53:GetHostedZoneLimit",
        "route53:ListResourceRecordSets",
      ]
      Resource = [for id in var.zone_ids : "arn:${data.aws_partition.current.partition}:route53:::hostedzone/${id}"]
      # Reads have none of these keys, and so pass.
      Condition = {
        "ForAllValues:StringEquals" = {
          "route53:ChangeResourceRecordSetsActions"     = ["CREATE", "DELETE"]
          "route53:ChangeResourceRecordSetsRecordTypes" = ["A", "AAAA", "PTR", "SRV", "TXT"]
        }
      }
    },
    {
      Sid      = "FollowChanges"
      Effect   = "Allow"
      Action   = ["route53:GetChange"]
      Resource = "arn:${data.aws_partition.current.partition}:route53:::change/*"
    },
  ]
}

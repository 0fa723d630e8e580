# Lets dnsd in other accounts write to hosted zones in this one.

terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = ">= 6.0"
    }
  }
}

variable "zone_ids" {
  description = "Ids of the hosted zones that dnsd may read and write."
  type        = list(string)
}

variable "account_ids" {
  description = "The accounts in which dnsd runs."
  type        = list(string)
}

variable "name" {
  description = "The name that the module dnsd has there. A * stands for any text."
  type        = string
  default     = "dnsd"
}

variable "trusted_arns" {
  description = "More roles or users of those accounts: operators, or the role that a daemon runs as. A * stands for any text."
  type        = list(string)
  default     = []
}

variable "external_id" {
  description = "If set, dnsd must present it."
  type        = string
  default     = ""
}

data "aws_partition" "current" {}

locals {
  accounts = [for id in var.account_ids : "arn:${data.aws_partition.current.partition}:iam::${id}"]
}

module "zones" {
  source   = "../zone-statements"
  zone_ids = var.zone_ids
}

resource "aws_iam_role" "zones" {
  name_prefix = "dnsd-zones-"
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect = "Allow"
      # IAM refuses a principal that does not exist yet, so the condition narrows the accounts down.
      Principal = { AWS = [for account in local.accounts : "${account}:root"] }
      Action    = "sts:AssumeRole"
      Condition = merge(
        { ArnLike = { "aws:PrincipalArn" = concat([for account in local.accounts : "${account}:role/dnsd/${var.name}/*"], var.trusted_arns) } },
        [for id in compact([var.external_id]) : { StringEquals = { "sts:ExternalId" = id } }]...
      )
    }]
  })
}

resource "aws_iam_role_policy" "zones" {
  role   = aws_iam_role.zones.id
  policy = jsonencode({ Version = "2012-10-17", Statement = module.zones.statements })
}

output "role_arn" {
  description = "route53_role_arn for the module dnsd, and --route53-role for the operators."
  value       = aws_iam_role.zones.arn
  # The function needs the policy until it has removed its records.
  depends_on = [aws_iam_role_policy.zones]
}

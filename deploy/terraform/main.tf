data "aws_caller_identity" "current" {}
data "aws_partition" "current" {}
data "aws_region" "current" {}

locals {
  arn          = "arn:${data.aws_partition.current.partition}"
  has_function = var.function_zip != ""

  environment = merge(
    { DNSD_QUEUE = aws_sqs_queue.events.url, DNSD_ZONE = join(",", var.zone_ids) },
    var.owner == "default" ? {} : { DNSD_OWNER = var.owner },
    var.route53_role_arn == "" ? {} : { DNSD_ROUTE53_ROLE = var.route53_role_arn },
    var.route53_external_id == "" ? {} : { DNSD_ROUTE53_EXTERNAL_ID = var.route53_external_id },
    var.settings,
  )

  event_patterns = {
    groups = jsonencode({
      source      = ["aws.autoscaling"]
      detail-type = [{ prefix = "EC2 Instance" }]
    })
    instances = jsonencode({
      source = ["aws.ec2"]
      detail-type = [
        "EC2 Instance State-change Notification",
        "EC2 Spot Instance Interruption Warning",
        "EC2 Capacity Reservation Instance Interruption Warning",
      ]
    })
  }
}

resource "aws_sqs_queue" "dead_letters" {
  name                      = "${var.name}-dead-letters"
  sqs_managed_sse_enabled   = true
  message_retention_seconds = 1209600
}

resource "aws_sqs_queue" "events" {
  name = var.name
  # EventBridge cannot use the key alias/aws/sqs, and would deliver nothing.
  sqs_managed_sse_enabled    = true
  visibility_timeout_seconds = local.has_function ? local.function_timeout : 60
  message_retention_seconds  = local.has_function ? 300 : 345600
  redrive_policy = jsonencode({
    deadLetterTargetArn = aws_sqs_queue.dead_letters.arn
    # The function has a message come back for as long as a hook is open.
    maxReceiveCount = local.has_function ? 1000 : 5
  })
}

resource "aws_cloudwatch_event_rule" "events" {
  for_each      = local.event_patterns
  name          = "${var.name}-${each.key}"
  event_pattern = each.value
}

resource "aws_cloudwatch_event_target" "queue" {
  for_each = aws_cloudwatch_event_rule.events
  rule     = each.value.name
  arn      = aws_sqs_queue.events.arn
}

resource "aws_sqs_queue_policy" "events" {
  queue_url = aws_sqs_queue.events.url
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { Service = "events.amazonaws.com" }
      Action    = "sqs:SendMessage"
      Resource  = aws_sqs_queue.events.arn
      Condition = { ArnEquals = { "aws:SourceArn" = [for rule in aws_cloudwatch_event_rule.events : rule.arn] } }
    }]
  })
}

resource "aws_iam_policy" "dnsd" {
  name_prefix = "${var.name}-"
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = concat([
      {
        Sid    = "ReadFleet"
        Effect = "Allow"
        Action = compact([
          "autoscaling:DescribeAutoScalingGroups",
          "autoscaling:DescribeLifecycleHooks",
          "autoscaling:DescribeScalingActivities",
          "autoscaling:DescribeWarmPool",
          "ec2:DescribeInstances",
          "ec2:DescribeSpotInstanceRequests",
          var.status_checks ? "ec2:DescribeApplicationStatus" : "",
        ])
        Resource = "*" # These actions take no narrower resource.
      },
      {
        Sid    = "Hooks"
        Effect = "Allow"
        Action = [
          "autoscaling:CompleteLifecycleAction",
          "autoscaling:DeleteLifecycleHook",
          "autoscaling:PutLifecycleHook",
          "autoscaling:RecordLifecycleActionHeartbeat",
        ]
        Resource = "${local.arn}:autoscaling:${data.aws_region.current.region}:${data.aws_caller_identity.current.account_id}:autoScalingGroup:*:autoScalingGroupName/*"
      },
      {
        Sid      = "Queue"
        Effect   = "Allow"
        Action   = ["sqs:DeleteMessage", "sqs:GetQueueAttributes", "sqs:ReceiveMessage"]
        Resource = aws_sqs_queue.events.arn
      },
      ],
      [for statement in module.zones.statements : statement if var.route53_role_arn == ""],
      [for arn in compact([var.route53_role_arn]) : { Sid = "ZonesElsewhere", Effect = "Allow", Action = ["sts:AssumeRole"], Resource = arn }],
    )
  })
}

module "zones" {
  source   = "./zone-statements"
  zone_ids = var.zone_ids
}

output "policy_arn" {
  description = "The policy to attach to the role that dnsd runs as."
  value       = aws_iam_policy.dnsd.arn
}

output "environment" {
  description = "The environment of `dnsd run`."
  value = {
    AWS_REGION = data.aws_region.current.region
    DNSD_QUEUE = aws_sqs_queue.events.url
    DNSD_ZONE  = join(",", var.zone_ids)
  }
}

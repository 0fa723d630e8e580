output "policy_arn" {
  description = "The policy to attach to the role that dnsd runs as."
  value       = aws_iam_policy.dnsd.arn
}

output "environment" {
  description = "The environment of `dnsd run`."
  value       = merge({ AWS_REGION = data.aws_region.current.region }, local.environment)
}

output "function_name" {
  description = "The function, if there is one."
  value       = one(aws_lambda_function.dnsd[*].function_name)
}

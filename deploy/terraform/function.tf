# dnsd as a Lambda function, if function_zip is given. It is function.yaml's counterpart.

locals {
  functions        = local.has_function ? 1 : 0
  function_timeout = 180
  alarm_actions    = compact([var.alarm_topic_arn])
}

# The role may not create a log group, so a late line cannot bring this one back.
resource "aws_cloudwatch_log_group" "dnsd" {
  count             = local.functions
  name_prefix       = "/dnsd/${var.name}-"
  retention_in_days = 90
}

resource "aws_iam_role" "function" {
  count       = local.functions
  name_prefix = "dnsd-"
  # The module zone-role trusts this path, so it can be applied before this role exists.
  path = "/dnsd/${var.name}/"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Principal = { Service = "lambda.amazonaws.com" }, Action = "sts:AssumeRole" }]
  })
}

resource "aws_iam_role_policy_attachment" "function" {
  count      = local.functions
  role       = aws_iam_role.function[0].name
  policy_arn = aws_iam_policy.dnsd.arn
}

resource "aws_iam_role_policy" "function" {
  count = local.functions
  role  = aws_iam_role.function[0].id
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      { Sid = "Log", Effect = "Allow", Action = ["logs:CreateLogStream", "logs:PutLogEvents"], Resource = "${aws_cloudwatch_log_group.dnsd[0].arn}:*" },
      { Sid = "Postpone", Effect = "Allow", Action = ["sqs:ChangeMessageVisibility"], Resource = aws_sqs_queue.events.arn },
    ]
  })
}

resource "aws_lambda_function" "dnsd" {
  count      = local.functions
  depends_on = [aws_iam_role_policy.function, aws_iam_role_policy_attachment.function]

  function_name    = var.name
  description      = "Keeps Route 53 names pointed at Auto Scaling groups."
  runtime          = "provided.al2023"
  handler          = "bootstrap"
  architectures    = [var.function_architecture]
  filename         = var.function_zip
  source_code_hash = filebase64sha256(var.function_zip)
  memory_size      = var.function_memory_size
  timeout          = local.function_timeout
  role             = aws_iam_role.function[0].arn

  logging_config {
    log_format = "Text"
    log_group  = aws_cloudwatch_log_group.dnsd[0].name
  }

  environment {
    variables = local.environment
  }
}

resource "aws_lambda_event_source_mapping" "queue" {
  count                   = local.functions
  event_source_arn        = aws_sqs_queue.events.arn
  function_name           = aws_lambda_function.dnsd[0].arn
  batch_size              = 10
  function_response_types = ["ReportBatchItemFailures"]

  scaling_config {
    maximum_concurrency = 2
  }
}

resource "aws_cloudwatch_event_rule" "schedule" {
  count               = local.functions
  name                = "${var.name}-schedule"
  schedule_expression = "rate(1 minute)"
}

resource "aws_cloudwatch_event_target" "schedule" {
  count = local.functions
  rule  = aws_cloudwatch_event_rule.schedule[0].name
  arn   = aws_lambda_function.dnsd[0].arn
}

resource "aws_lambda_permission" "schedule" {
  count         = local.functions
  function_name = aws_lambda_function.dnsd[0].function_name
  action        = "lambda:InvokeFunction"
  principal     = "events.amazonaws.com"
  source_arn    = aws_cloudwatch_event_rule.schedule[0].arn
}

# Its creation shows that the function works. Its destruction removes the names
# of the groups that are gone.
resource "aws_lambda_invocation" "cleanup" {
  count           = local.functions
  function_name   = aws_lambda_function.dnsd[0].function_name
  lifecycle_scope = "CRUD"
  input           = jsonencode({ ZoneIds = var.zone_ids, Version = aws_lambda_function.dnsd[0].source_code_hash })
}

resource "aws_cloudwatch_metric_alarm" "failures" {
  count = local.functions
  # Until the function has run once, the alarm would take the silence for a failure.
  depends_on = [aws_lambda_invocation.cleanup]

  alarm_name          = "${var.name}-failures"
  alarm_description   = "dnsd has failed, or has not run, for a quarter of an hour. Its log has the cause."
  namespace           = "AWS/Lambda"
  metric_name         = "Errors"
  dimensions          = { FunctionName = aws_lambda_function.dnsd[0].function_name }
  statistic           = "Sum"
  period              = 300
  evaluation_periods  = 3
  comparison_operator = "GreaterThanThreshold"
  threshold           = 0
  treat_missing_data  = "breaching"
  alarm_actions       = local.alarm_actions
}

resource "aws_cloudwatch_log_metric_filter" "problems" {
  count          = local.functions
  name           = "problems"
  log_group_name = aws_cloudwatch_log_group.dnsd[0].name
  pattern        = "{ $.msg = \"problems remain\" }"

  metric_transformation {
    namespace = "dnsd/${var.name}"
    name      = "Problems"
    value     = "$.count"
  }
}

resource "aws_cloudwatch_metric_alarm" "lasting_problems" {
  count               = local.functions
  alarm_name          = "${var.name}-lasting-problems"
  alarm_description   = "dnsd has been unable to publish some name for ten minutes. `dnsd status` gives the cause and the remedy."
  namespace           = "dnsd/${var.name}"
  metric_name         = "Problems"
  statistic           = "Maximum"
  period              = 60
  evaluation_periods  = 15
  datapoints_to_alarm = 10
  comparison_operator = "GreaterThanThreshold"
  threshold           = 0
  treat_missing_data  = "notBreaching"
  alarm_actions       = local.alarm_actions
}

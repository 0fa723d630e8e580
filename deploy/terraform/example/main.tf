terraform {
  required_providers {
    aws = {
      source = "hashicorp/aws"
    }
  }
}

variable "zone_id" {
  description = "A private hosted zone."
  type        = string
}

variable "pool_name" {
  description = "A name in that zone, such as web.example.com."
  type        = string
}

variable "subnet_ids" {
  description = "Subnets for the instances."
  type        = list(string)
}

variable "function_zip" {
  description = "The file that `make zip` builds, to run dnsd as a function. Empty leaves running it to you."
  type        = string
  default     = ""
}

module "dnsd" {
  source       = "./.."
  zone_ids     = [var.zone_id]
  function_zip = var.function_zip
}

resource "aws_launch_template" "web" {
  name_prefix   = "web-"
  image_id      = "resolve:ssm:/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64"
  instance_type = "t3.micro"
}

resource "aws_autoscaling_group" "web" {
  # The rules, their targets and the queue's policy must precede the first launch.
  # The function must outlast the group, to remove its records.
  depends_on = [module.dnsd]

  name_prefix         = "web-"
  min_size            = 2
  max_size            = 4
  vpc_zone_identifier = var.subnet_ids

  launch_template {
    id      = aws_launch_template.web.id
    version = aws_launch_template.web.latest_version
  }

  tag {
    key                 = "dnsd:name"
    value               = "${var.pool_name} {id}.${var.pool_name}"
    propagate_at_launch = false
  }

  # dnsd adds the terminate hook itself, and puts it back if an update drops it.
  tag {
    key                 = "dnsd:drain"
    value               = "true"
    propagate_at_launch = false
  }
}

output "dnsd" {
  description = "The policy and the environment to run dnsd with."
  value       = module.dnsd
}

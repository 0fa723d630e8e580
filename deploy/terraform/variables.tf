variable "name" {
  description = "Name of the queue, and prefix of the other resources."
  type        = string
  default     = "dnsd"
}

variable "zone_ids" {
  description = "Ids of the hosted zones that dnsd may read and write."
  type        = list(string)

  validation {
    condition     = length(var.zone_ids) > 0 && alltrue([for id in var.zone_ids : can(regex("^Z[A-Z0-9]+$", id))])
    error_message = "Give one or more hosted zone ids such as Z0123456789ABC, without /hostedzone/."
  }
}

variable "owner" {
  description = "dnsd manages the groups whose dnsd:owner tag has this value."
  type        = string
  default     = "default"
}

variable "route53_role_arn" {
  description = "For zones in another account, the role_arn output of the module zone-role."
  type        = string
  default     = ""
}

variable "route53_external_id" {
  description = "The external_id given to the module zone-role, if any."
  type        = string
  default     = ""
}

variable "function_zip" {
  description = "To run dnsd as a Lambda function, the path of the file that `make zip` builds."
  type        = string
  default     = ""
}

variable "function_architecture" {
  description = "What the zip was built for: arm64 or x86_64."
  type        = string
  default     = "arm64"
}

variable "function_memory_size" {
  description = "In MB. Lambda gives CPU in proportion, so raise it for more than a few hundred instances."
  type        = number
  default     = 128
}

variable "status_checks" {
  description = "Let dnsd read EC2's application status checks, for groups with the tag dnsd:ready = checks."
  type        = bool
  default     = false
}

variable "settings" {
  description = "More of dnsd's variables, such as { DNSD_ADOPT = \"web.example.com\" }."
  type        = map(string)
  default     = {}
}

variable "alarm_topic_arn" {
  description = "An SNS topic to notify of the function's alarms."
  type        = string
  default     = ""
}

variable "name" {
  description = "Name of the queue, and prefix of the other resources."
  type        = string
  default     = "dnsd"
}

variable "zone_ids" {
  description = "Ids of the hosted zones, in this account, that dnsd may read and write."
  type        = list(string)

  validation {
    condition     = length(var.zone_ids) > 0 && alltrue([for id in var.zone_ids : can(regex("^Z[A-Z0-9]+$", id))])
    error_message = "Give one or more hosted zone ids such as Z0123456789ABC, without /hostedzone/."
  }
}

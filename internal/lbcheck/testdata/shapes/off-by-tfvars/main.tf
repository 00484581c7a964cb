variable "with_entry" {
  default = false
}

variable "with_spare" {
  default = false
}

locals {
  entries = var.with_entry ? 1 : 0
}

resource "hcloud_load_balancer_service" "entry" {
  count            = local.entries
  destination_port = 6443
}

resource "hcloud_load_balancer_service" "spare" {
  for_each         = var.with_spare ? toset(["a"]) : toset([])
  destination_port = 6443
}

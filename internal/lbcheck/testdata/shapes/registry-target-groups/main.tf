module "older" {
  source        = "terraform-aws-modules/alb/aws"
  target_groups = [{ backend_protocol = "TCP", backend_port = 6443 }]
}

module "newer" {
  source = "terraform-aws-modules/alb/aws"
  target_groups = {
    api = { protocol = "TCP", port = 6443, health_check = { protocol = "HTTPS", path = "/readyz", interval = 10 } }
    web = { protocol = "TCP", port = 80 }
  }
}

module "nlb" {
  source = "example/nlb/aws"
  target_groups = {
    api = { port = 6443, protocol = "TCP" }
  }
}

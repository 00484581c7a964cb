resource "azurerm_lb_probe" "api" {
  protocol            = "Https"
  port                = 6443
  request_path        = "/readyz"
  interval_in_seconds = 15
  probe_threshold     = 3
}

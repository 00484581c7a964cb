resource "oci_network_load_balancer_backend_set" "planes" {
  name = "planes"

  health_checker {
    protocol = "TCP"
  }
}

resource "oci_network_load_balancer_backend" "one" {
  backend_set_name = oci_network_load_balancer_backend_set.planes.name
  port             = 6443
}

resource "oci_load_balancer_backend_set" "older" {
  name = "older"

  ssl_configuration {}

  health_checker {
    protocol = "HTTP"
    port     = 6443
    url_path = "/readyz"
  }
}

resource "digitalocean_loadbalancer" "door" {
  forwarding_rule {
    entry_port  = 6443
    target_port = 6443
  }
}

resource "digitalocean_firewall" "door" {
  inbound_rule {
    port_range = "6443"
  }
}

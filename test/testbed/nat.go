package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"sync"
)

// The site is a private network behind a NAT. Its machines reach each other and the hub, and nothing outside
// has a route to them or to their pods.
const siteOutside, siteInside = "10.200.0.2", "192.168.77.1"

// RouterNames lead to the hub, from the hub and from every machine.
var RouterNames = []string{"a.planes.test", "b.planes.test"}

// Worker returns a machine of the site, of a number from 1 to 24.
func (b Bed) Worker(number int) Node { return Node{bed: b, Number: number, behindNAT: true} }

var building sync.Mutex

// buildSite makes the site's router, unless it exists.
func (b Bed) buildSite() error {
	building.Lock()
	defer building.Unlock()
	if _, err := os.Stat(b.path("site")); err == nil {
		return nil
	}
	if err := plugIn("site", b.path("site"), ownNamespace); err != nil {
		return err
	}
	return b.onSiteRouter(`
ip address add ` + siteOutside + `/24 dev eth0
ip route add default via ` + HubAddress + `
ip link add hub type bridge
ip address add ` + siteInside + `/24 dev hub
ip link set hub up
nft -f - <<END
table ip site {
  chain translate { type nat hook postrouting priority srcnat; oifname eth0 masquerade; }
  chain memory { }
  chain firewall { }
  chain forward {
    type filter hook forward priority filter
    iifname eth0 ct state new drop
    jump memory
    oifname eth0 jump firewall
  }
}
END`)
}

func (b Bed) onSiteRouter(script string) error {
	_, err := output(exec.Command("nsenter", "--net="+b.path("site"), "sh", "-ec", script))
	return err
}

// ForgetConnections makes the NAT drop every packet of the connections that are open now, and tell no one.
// Each call needs another number above zero.
func (b Bed) ForgetConnections(number int) error {
	return b.onSiteRouter(fmt.Sprintf(`nft 'flush chain ip site memory;
add rule ip site memory ct state new tcp flags syn ct mark set %d;
add rule ip site memory ct mark != %[1]d drop'`, number))
}

// AllowOnlyPort lets the site's machines connect to one port of the hub alone. With zero they may connect anywhere.
func (b Bed) AllowOnlyPort(port int) error {
	rules := "flush chain ip site firewall"
	if port != 0 {
		rules += fmt.Sprintf("; add rule ip site firewall ip daddr %s tcp dport %d accept", HubAddress, port) +
			"; add rule ip site firewall drop"
	}
	if err := b.buildSite(); err != nil {
		return err
	}
	return b.onSiteRouter("nft '" + rules + "'")
}

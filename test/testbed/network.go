package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
)

// maxNodes is how many nodes the routes are laid for.
const maxNodes = 24

// Address is the node's own.
func (n Node) Address() string {
	if n.behindNAT {
		return fmt.Sprintf("192.168.77.%d", 10+n.Number)
	}
	return fmt.Sprintf("10.200.0.%d", 10+n.Number)
}

func (n Node) podRange() string {
	if n.behindNAT {
		return fmt.Sprintf("10.203.%d.0/24", n.Number)
	}
	return fmt.Sprintf("10.201.%d.0/24", n.Number)
}

// podRoutes leads to the pods of the other machines on a machine's network.
func (n Node) podRoutes() string {
	var routes strings.Builder
	for number := 1; number <= maxNodes; number++ {
		other := n
		if other.Number = number; number != n.Number {
			fmt.Fprintf(&routes, "ip route add %s via %s\n", other.podRange(), other.Address())
		}
	}
	return routes.String()
}

// commonHosts has the names that the hub and every machine know.
func commonHosts() string {
	return "127.0.0.1 localhost\n" + HubAddress + " " + strings.Join(RouterNames, " ") + "\n"
}

// hostsFile adds the machine's own name, which a kubelet looks up for each update of its Node. No name server can be
// reached, so without this each update would wait for a timeout, and then write a status that is out of date.
func (n Node) hostsFile() string {
	return commonHosts() + n.Address() + " " + n.Name() + "\n"
}

// makeHub gives this namespace the bridge. Its default route only lets packets for Services be made.
func (b Bed) makeHub() error {
	if links, err := output(exec.Command("ip", "-oneline", "address", "show", "up")); err != nil || links != "" {
		return fmt.Errorf("this is not a new network namespace: %s", fmt.Sprint(links, err))
	}
	if err := os.WriteFile(b.path("hosts"), []byte(commonHosts()), 0o644); err != nil {
		return err
	}
	return run("sh", "-ec", `
mount --bind "$0" /etc/hosts
ip link set lo up
ip link add hub address 02:00:00:00:00:01 type bridge
ip address add `+HubAddress+`/24 dev hub
ip link set hub up
ip route add default dev hub
`+b.Node(0).podRoutes(), b.path("hosts"))
}

// wire makes the node's network namespace, which outlasts a loss of power.
func (n Node) wire() error {
	gateway := HubAddress
	if n.behindNAT {
		if err := n.bed.buildSite(); err != nil {
			return err
		}
		gateway = siteInside
	}
	if err := plugIn(n.Name(), n.path("net"), n.switchNamespace()); err != nil {
		return err
	}
	return run("nsenter", "--net="+n.path("net"), "sh", "-ec", `
ip address add `+n.Address()+`/24 dev eth0
ip route add default via `+gateway+"\n"+n.podRoutes())
}

// switchNamespace is the network namespace with the bridge that the machine is plugged into.
func (n Node) switchNamespace() string {
	if n.behindNAT {
		return n.bed.path("site")
	}
	return ownNamespace
}

const ownNamespace = "/proc/self/ns/net"

// plugIn makes a network namespace at a path, with a cable from its eth0 to the bridge of another.
func plugIn(cable, path, switchNamespace string) error {
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return err
	}
	// The namespace is pinned by a mount, so its first process only has to last until then.
	holder := exec.Command("unshare", "--net", "sh", "-c", "echo; exec cat")
	stdin, err := holder.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := holder.StdoutPipe()
	if err == nil {
		err = holder.Start()
	}
	if err != nil {
		return err
	}
	defer func() { stdin.Close(); _ = holder.Wait() }()
	if _, err := stdout.Read(make([]byte, 1)); err != nil {
		return err
	}
	return run("sh", "-ec", `
mount --bind "/proc/$1/ns/net" "$2"
nsenter --net="$3" ip link add "$0" type veth peer name eth0 netns "$1"
nsenter --net="$3" ip link set "$0" master hub up
nsenter --net="$2" sh -ec 'ip link set lo up; ip link set eth0 up; echo 1 > /proc/sys/net/ipv4/ip_forward'`,
		cable, strconv.Itoa(holder.Process.Pid), path, switchNamespace)
}

// Partition cuts the node off. Its packets vanish, and nothing is told.
func (n Node) Partition() error {
	return run("nsenter", "--net="+n.switchNamespace(), "ip", "link", "set", n.Name(), "nomaster")
}

// Reconnect ends a partition.
func (n Node) Reconnect() error {
	return run("nsenter", "--net="+n.switchNamespace(), "ip", "link", "set", n.Name(), "master", "hub")
}

// SetPodNetwork takes the machine's CNI configuration away, or puts it back. Without it a node is not Ready.
func (n Node) SetPodNetwork(on bool) error {
	const inUse, aside = "/etc/cni/net.d/10-pods.conflist", "/etc/cni/pods.off"
	command := n.Command("mv", inUse, aside)
	if on {
		// containerd notices a file that is written, and not one that is moved into place.
		command = n.Command("cp", aside, inUse)
	}
	_, err := output(command)
	return err
}

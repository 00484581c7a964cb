package agent

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// HoldAddress gives the node an address that only the node and its pods use. It needs CAP_NET_ADMIN.
func HoldAddress(address netip.Addr) error {
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	// With this scope the kernel never chooses it as the source of other traffic.
	own := &netlink.Addr{IPNet: netlink.NewIPNet(address.AsSlice()), Scope: unix.RT_SCOPE_HOST}
	if err := netlink.AddrReplace(loopback, own); err != nil {
		return fmt.Errorf("cannot add the address %s to the node: %w", address, err)
	}
	return nil
}

func checkSameUser(conn *net.UnixConn) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var peer *unix.Ucred
	closed := raw.Control(func(fd uintptr) {
		peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	})
	if err := errors.Join(closed, err); err != nil {
		return err
	}
	if int(peer.Uid) != os.Geteuid() {
		return fmt.Errorf("the process at the other end runs as the user %d", peer.Uid)
	}
	return nil
}

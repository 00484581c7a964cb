//go:build !linux

package agent

import (
	"errors"
	"net"
	"net/netip"
)

var errOnlyLinux = errors.New("the agent runs only on Linux")

// HoldAddress fails, since nodes run Linux.
func HoldAddress(netip.Addr) error { return errOnlyLinux }

func checkSameUser(*net.UnixConn) error { return errOnlyLinux }

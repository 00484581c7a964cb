package gateway

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// connectAll dials ready backends until one accepts. No byte has been sent yet, so that is always safe.
func (o *loop) connectAll() {
	now := time.Now()
	o.unconnected = slices.DeleteFunc(o.unconnected, func(l *link) (settled bool) {
		if l.backend != nil && l.dialled.IsZero() {
			return true
		}
		if l.backend != nil && now.Sub(l.dialled) > o.Timing.Timeout {
			o.dialFailed(l)
		}
		if l.backend == nil && now.Sub(l.arrived) > o.Timing.Hold {
			o.metrics.turnedAway.Inc()
			o.closeEnd(&l.client)
			return true
		}
		for l.backend == nil && o.dial(l, now) {
		}
		return false
	})
}

// dial returns false if it is no use to try again at once.
func (o *loop) dial(l *link, now time.Time) bool {
	b, address := o.pool.reserve()
	if b == nil {
		return false
	}
	family, socketAddress := toSocketAddress(address)
	fd, err := newSocket(family)
	if err != nil {
		// It is this process that is short of something, not the backend.
		o.pool.release(b)
		return false
	}
	l.backend, l.dialled, l.server.fd = b, now, fd
	o.ends[fd] = &l.server
	err = unix.Connect(fd, socketAddress)
	failed := err != nil && !errors.Is(err, unix.EINPROGRESS)
	if failed || o.watch(&l.server, writable) != nil {
		o.dialFailed(l)
	}
	return true
}

func (o *loop) finishDial(l *link, ready events) (connected bool) {
	if ready&closing != 0 {
		if code, err := unix.GetsockoptInt(l.server.fd, unix.SOL_SOCKET, unix.SO_ERROR); code != 0 || err != nil {
			o.dialFailed(l)
			return false
		}
	}
	l.dialled, o.ends[l.client.fd] = time.Time{}, &l.client
	o.pool.connected(l.backend, l)
	return true
}

func (o *loop) dialFailed(l *link) {
	o.pool.dialFailed(l.backend)
	o.closeEnd(&l.server)
	l.backend = nil
}

func toSocketAddress(address netip.AddrPort) (family int, _ unix.Sockaddr) {
	ip, port := address.Addr().Unmap(), int(address.Port())
	if ip.Is4() {
		return unix.AF_INET, &unix.SockaddrInet4{Addr: ip.As4(), Port: port}
	}
	six := &unix.SockaddrInet6{Addr: ip.As16(), Port: port}
	if ip.Zone() != "" {
		if device, err := net.InterfaceByName(ip.Zone()); err == nil {
			six.ZoneId = uint32(device.Index)
		}
	}
	return unix.AF_INET6, six
}

// tune sends small writes at once, and finds peers that have vanished. Accepted sockets inherit it from their listener.
func tune(fd int) error {
	return errors.Join(
		unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1),
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_KEEPALIVE, 1),
	)
}

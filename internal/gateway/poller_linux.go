//go:build !portable

package gateway

import (
	"time"

	"golang.org/x/sys/unix"
)

// poller is level-triggered epoll.
type poller struct {
	fd    int
	ready [128]unix.EpollEvent
}

func newPoller() (*poller, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	return &poller{fd: fd}, err
}

func (p *poller) close() { unix.Close(p.fd) }

// change removes a socket of which nothing is wanted, since epoll would go on reporting its hang-up.
func (p *poller) change(fd int, was, wanted events) error {
	operation, event := unix.EPOLL_CTL_MOD, unix.EpollEvent{Fd: int32(fd)}
	switch {
	case was == 0:
		operation = unix.EPOLL_CTL_ADD
	case wanted == 0:
		operation = unix.EPOLL_CTL_DEL
	}
	if wanted&readable != 0 {
		event.Events |= unix.EPOLLIN | unix.EPOLLRDHUP
	}
	if wanted&writable != 0 {
		event.Events |= unix.EPOLLOUT
	}
	return unix.EpollCtl(p.fd, operation, fd, &event)
}

// wait has no limit if that is negative.
func (p *poller) wait(limit time.Duration, handle func(fd int, ready events)) {
	// The one error that a sound poller gives is that a signal came.
	n, _ := unix.EpollWait(p.fd, p.ready[:], milliseconds(limit))
	for _, event := range p.ready[:max(n, 0)] {
		has := func(flags uint32) bool { return event.Events&flags != 0 }
		handle(int(event.Fd), toEvents(has(unix.EPOLLIN), has(unix.EPOLLOUT), has(unix.EPOLLRDHUP),
			has(unix.EPOLLERR|unix.EPOLLHUP)))
	}
}

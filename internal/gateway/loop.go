package gateway

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	bufferSize = 256 << 10
	// retryInterval is how often links that have no backend yet are looked at.
	retryInterval = 5 * time.Millisecond
	sweepInterval = time.Second
	// acceptBatch keeps a flood of new clients from starving those that are connected.
	acceptBatch = 16
)

// loop carries many links on one thread. Two goroutines for each link cost a quarter more for a
// new connection, most of it in wake-ups, and hold buffers while they are idle.
type loop struct {
	*Gateway
	poller *poller
	ends   map[int]*end
	// unconnected are the links that wait for a backend, or for their dial.
	unconnected []*link
	// deserted has the time of the last event on each link whose backend has ended.
	deserted map[*link]time.Time
	swept    time.Time
	buffer   []byte

	listener end
	// acceptAfter is set while the process is out of file descriptors.
	acceptAfter time.Time

	// A byte written to alarm wakes the loop. The lock keeps it from being closed meanwhile.
	alarm   [2]int
	alarmMu sync.Mutex
}

// newLoop takes a copy of the listening socket.
func (g *Gateway) newLoop(listener uintptr) (_ *loop, err error) {
	o := &loop{
		Gateway: g, ends: map[int]*end{}, deserted: map[*link]time.Time{}, buffer: make([]byte, bufferSize),
		listener: end{fd: -1}, alarm: [2]int{-1, -1},
	}
	if o.poller, err = newPoller(); err != nil {
		return nil, err
	}
	if o.listener.fd, err = unix.FcntlInt(listener, unix.F_DUPFD_CLOEXEC, 0); err == nil {
		o.alarm, err = newAlarm()
	}
	if err = cmp.Or(err, o.poller.change(o.alarm[0], 0, readable), o.watch(&o.listener, readable)); err != nil {
		o.closeListener()
		o.close()
		return nil, err
	}
	return o, nil
}

// run accepts until ctx ends, calls unlistened, and returns when its links have ended too.
func (o *loop) run(ctx context.Context, unlistened func()) {
	defer o.close()
	defer context.AfterFunc(ctx, o.wake)()
	for o.listener.fd >= 0 || len(o.ends)+len(o.unconnected) > 0 {
		limit := time.Duration(-1)
		if len(o.unconnected) > 0 || !o.acceptAfter.IsZero() {
			limit = retryInterval
		} else if len(o.deserted) > 0 {
			limit = sweepInterval
		}
		var knocked bool
		o.poller.wait(limit, func(fd int, ready events) {
			switch e := o.ends[fd]; {
			case e != nil:
				o.serve(e, ready)
			case fd == o.listener.fd:
				knocked = true
			case fd == o.alarm[0]:
				o.attendToLinks()
			}
		})
		o.closeDeserted()
		// Sockets are opened only here, so no event above can be for an earlier one of the same number.
		if ctx.Err() != nil && o.listener.fd >= 0 {
			o.closeListener()
			unlistened()
		} else if knocked || !o.acceptAfter.IsZero() && time.Now().After(o.acceptAfter) {
			o.accept()
		}
		o.connectAll()
	}
}

func (o *loop) accept() {
	o.acceptAfter = time.Time{}
	err := o.watch(&o.listener, readable)
	for accepted := 0; err == nil && accepted < acceptBatch; accepted++ {
		var fd int
		if fd, err = accept(o.listener.fd); err == nil {
			l := &link{loop: o, arrived: time.Now()}
			l.client, l.server = end{link: l, fd: fd}, end{link: l, fd: -1}
			o.unconnected = append(o.unconnected, l)
		}
	}
	if err != nil && !isTemporary(err) && !errors.Is(err, unix.ECONNABORTED) {
		// Running out of file descriptors passes; it must not close the endpoint.
		o.Log.Warn("cannot accept a connection", "error", errors.Join(err, o.watch(&o.listener, 0)))
		o.acceptAfter = time.Now().Add(250 * time.Millisecond)
	}
}

func (o *loop) serve(e *end, ready events) {
	l := e.link
	if !l.dialled.IsZero() {
		if !o.finishDial(l, ready) {
			return
		}
		// The client has most likely spoken already.
		e, ready = &l.client, readable
	}
	e.serve(ready, o.buffer)
	o.settle(l)
}

// settle closes a link that has finished, and otherwise watches its sockets for what it needs next.
func (o *loop) settle(l *link) {
	if l.followStage(); !l.finished() {
		l.client.passOnEnd()
		l.server.passOnEnd()
	}
	switch {
	case l.finished():
		o.closeLink(l, l.failed)
	case cmp.Or(o.watch(&l.client, l.client.wants()), o.watch(&l.server, l.server.wants())) != nil:
		o.closeLink(l, true)
	case l.server.ended:
		o.deserted[l] = time.Now()
	}
}

// closeDeserted ends the links whose client says nothing and stays, long after the backend has left.
func (o *loop) closeDeserted() {
	if len(o.deserted) == 0 || time.Since(o.swept) < sweepInterval {
		return
	}
	o.swept = time.Now()
	for l, since := range o.deserted {
		if o.swept.Sub(since) > o.Timing.Drain {
			o.closeLink(l, l.failed || len(l.client.unsent) > 0)
		}
	}
}

func (o *loop) watch(e *end, wanted events) error {
	was := e.watched
	if was == wanted {
		return nil
	}
	e.watched = wanted
	return o.poller.change(e.fd, was, wanted)
}

// closeLink can reset both sides, so that neither mistakes a failure for an orderly end.
func (o *loop) closeLink(l *link, reset bool) {
	o.pool.disconnected(l.backend, l)
	delete(o.deserted, l)
	for _, e := range []*end{&l.client, &l.server} {
		if reset {
			// A side that has been reset already needs no more.
			_ = unix.SetsockoptLinger(e.fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1})
		}
		o.closeEnd(e)
	}
}

func (o *loop) closeEnd(e *end) {
	// Closing alone would leave it watched while a copy is open, as in a child between fork and exec.
	_ = o.watch(e, 0)
	delete(o.ends, e.fd)
	unix.Close(e.fd)
	e.fd = -1
}

func (o *loop) closeListener() {
	o.closeEnd(&o.listener)
	o.acceptAfter = time.Time{}
}

func (o *loop) wake() {
	o.alarmMu.Lock()
	defer o.alarmMu.Unlock()
	// If there is no room for the byte, the loop has been woken already.
	_, _ = unix.Write(o.alarm[1], []byte{0})
}

// attendToLinks acts on what other goroutines have decided about links and their backends.
func (o *loop) attendToLinks() {
	_, _ = unix.Read(o.alarm[0], o.buffer)
	for _, e := range o.ends {
		// A link's client is among the ends only once the link is connected.
		switch l := e.link; {
		case e != &l.client:
		case l.doomed.Load():
			o.closeLink(l, true)
		case l.stage != stage(l.backend.stage.Load()):
			o.settle(l)
		}
	}
}

func (o *loop) close() {
	o.alarmMu.Lock()
	defer o.alarmMu.Unlock()
	unix.Close(o.alarm[0])
	unix.Close(o.alarm[1])
	o.alarm[1] = -1
	o.poller.close()
}

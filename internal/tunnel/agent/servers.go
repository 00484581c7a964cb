package agent

import (
	"context"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/garboard/garboard/internal/sleep"
	"github.com/garboard/garboard/internal/tunnel/wire"
)

const (
	// A failed dial is repeated after firstPause, and then less and less often.
	firstPause, longestPause = 50 * time.Millisecond, time.Second
	// A relayed session depends on two servers. The agent tries for a direct one, at first after firstDirectTry.
	firstDirectTry, longestDirectTry = 2 * time.Second, time.Minute
	// rediscovery is how often the agent looks for other servers while none has a list of them.
	rediscovery = 5 * time.Second
)

// followAll keeps one goroutine for each server that there is.
func (a *Agent) followAll(ctx context.Context) {
	a.followers.Go(func() { a.discover(ctx) })
	for ctx.Err() == nil {
		changed := a.nextChange()
		for _, name := range a.unfollowed() {
			a.followers.Go(func() { a.follow(ctx, name) })
		}
		a.judgeReadiness()
		select {
		case <-changed:
		case <-time.After(wire.Heartbeat):
		case <-ctx.Done():
		}
	}
}

// wanted names the servers that there are, and says whether any of them has listed all. The caller holds the lock.
func (a *Agent) wanted() (names []string, complete bool) {
	for _, s := range a.sessions {
		names, complete = append(names, s.notice.Servers...), complete || len(s.notice.Servers) > 0
	}
	if !complete {
		names = slices.Clone(a.discovered)
	}
	return names, complete
}

// unfollowed returns the servers that have no goroutine yet, and counts them as followed.
func (a *Agent) unfollowed() (names []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	wanted, _ := a.wanted()
	for _, name := range wanted {
		if !a.followed[name] {
			a.followed[name], names = true, append(names, name)
		}
	}
	return names
}

// keepsFollowing gives a server up if it is no longer wanted.
func (a *Agent) keepsFollowing(name string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if wanted, _ := a.wanted(); !slices.Contains(wanted, name) {
		delete(a.followed, name)
	}
	return a.followed[name]
}

// discover asks whichever server answers for the names of all, whenever no session gives them.
func (a *Agent) discover(ctx context.Context) {
	var retry retrier
	for ctx.Err() == nil {
		a.mu.Lock()
		_, complete := a.wanted()
		changed := a.changed
		a.mu.Unlock()
		if complete {
			waitFor(ctx, changed)
			continue
		}
		conn, welcome, err := a.dial(ctx, wire.Purpose{})
		if err != nil {
			if retry.isWorthLogging() {
				a.log.Warn("cannot reach a tunnel server", "address", a.Server, "error", err)
			}
			retry.pause(ctx)
			continue
		}
		conn.Close()
		retry = retrier{}
		a.change(func() { a.discovered = slices.Concat(welcome.Servers, []string{welcome.Server}) })
		sleep.For(ctx, longestPause)
		if len(a.currentSessions()) > 0 {
			sleep.For(ctx, rediscovery)
		}
	}
}

func waitFor(ctx context.Context, event <-chan struct{}) {
	select {
	case <-event:
	case <-ctx.Done():
	}
}

// follow keeps a session with one server, for as long as that server exists.
func (a *Agent) follow(ctx context.Context, name string) {
	var retry retrier
	for ctx.Err() == nil && a.keepsFollowing(name) {
		s, err := a.open(ctx, wire.Purpose{Server: name})
		if err != nil {
			if retry.isWorthLogging() {
				a.log.Info("cannot connect yet", "server", name, "error", err)
			}
			retry.pause(ctx)
			continue
		}
		a.log.Info("connected", "server", name, "relayed", s.relayed)
		began := time.Now()
		if a.keep(ctx, s); ctx.Err() != nil {
			return
		}
		a.log.Info("disconnected", "server", name)
		a.change(func() { delete(a.sessions, name) })
		if time.Since(began) > longestPause {
			retry = retrier{}
		}
		retry.pause(ctx)
	}
}

// keep returns when a session and those that replace it have ended. It replaces a relayed session when
// a direct one can be had, and when any server leaves, since the agent cannot tell which one relays it.
func (a *Agent) keep(ctx context.Context, s *session) {
	directPause := firstDirectTry
	nextDirectTry := time.Now().Add(jittered(directPause))
	for !s.IsClosed() && ctx.Err() == nil {
		changed := a.nextChange()
		urgent := a.isEndangered(s)
		if s.relayed && (urgent || time.Now().After(nextDirectTry)) {
			if next, err := a.open(ctx, wire.Purpose{Server: s.server, DirectOnly: !urgent}); err == nil {
				s.moveCalls(next.resume)
				s.Close()
				s = next
			}
			directPause = min(2*directPause, longestDirectTry)
			nextDirectTry = time.Now().Add(jittered(directPause))
		}
		var again <-chan time.Time
		if s.relayed {
			again = time.After(time.Until(nextDirectTry))
		}
		if s.relayed && a.isEndangered(s) {
			again = time.After(2 * firstPause)
		}
		select {
		case <-changed:
		case <-again:
		case <-s.CloseChan():
		case <-ctx.Done():
		}
	}
}

// isEndangered says whether another server has begun to leave since a session was dialled.
func (a *Agent) isEndangered(s *session) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, other := range a.sessions {
		if other != s && !s.notice.Leaving && other.leavingSince.After(s.dialled) {
			return true
		}
	}
	return false
}

// judgeReadiness makes an agent ready once it reaches every server, and unready when it reaches none.
func (a *Agent) judgeReadiness() {
	a.mu.Lock()
	defer a.mu.Unlock()
	wanted, _ := a.wanted()
	missesOne := slices.ContainsFunc(wanted, func(name string) bool { return a.sessions[name] == nil })
	switch {
	case len(a.sessions) == 0:
		a.connectedSince = time.Time{}
	case a.connectedSince.IsZero():
		a.connectedSince = time.Now()
	}
	a.ready = len(a.sessions) > 0 && (a.ready || !missesOne || time.Since(a.connectedSince) > patience)
	if _, absent := os.Stat(a.ReadyFile); a.ReadyFile == "" || a.ready == (absent == nil) {
		return
	}
	err := os.RemoveAll(a.ReadyFile)
	if a.ready {
		err = os.WriteFile(a.ReadyFile, nil, 0o600)
	}
	if err != nil {
		a.log.Warn("cannot record whether the agent is ready", "error", err)
	}
}

// retrier paces a series of failures.
type retrier struct {
	lastPause time.Duration
	logged    time.Time
}

// isWorthLogging is true of the first failure, and then of one in a minute.
func (r *retrier) isWorthLogging() bool {
	if time.Since(r.logged) < time.Minute {
		return false
	}
	r.logged = time.Now()
	return true
}

func (r *retrier) pause(ctx context.Context) {
	r.lastPause = min(max(2*r.lastPause, firstPause), longestPause)
	sleep.For(ctx, jittered(r.lastPause))
}

// jittered keeps the agents of many nodes from dialling in step.
func jittered(pause time.Duration) time.Duration { return pause/2 + rand.N(pause/2) }

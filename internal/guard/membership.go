package guard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
)

// etcd's metrics port needs no certificate, and has no list of members. But a member measures its round trip to each
// other member every 30 s, whether or not that is reachable, and stops once that is removed from the cluster.
const (
	roundTrips = `etcd_network_peer_round_trip_time_seconds_count{To="`
	// removedAfter is how long a peer must have gone unmeasured to count as removed.
	removedAfter = 45 * time.Second
	// longestGap between two readings is less than a member takes to restart and measure its peers again.
	longestGap = 10 * time.Second

	membersPath = "/members"
)

// membership follows a member's metrics to learn how many members its cluster has.
type membership struct {
	peers map[string]peer
	// since and until span the readings that have had no gap.
	since, until time.Time
}

type peer struct {
	roundTrips string
	measured   time.Time
}

// read takes one reading of the metrics.
func (m *membership) read(metrics []byte, now time.Time) {
	present := map[string]string{}
	for line := range bytes.Lines(metrics) {
		if rest, found := bytes.CutPrefix(line, []byte(roundTrips)); found {
			id, count, _ := strings.Cut(string(rest), `"} `)
			present[id] = count
		}
	}
	// A series is missing only after the member has restarted.
	restarted := false
	for id := range m.peers {
		restarted = restarted || present[id] == ""
	}
	if restarted || now.Sub(m.until) > longestGap {
		m.peers, m.since = map[string]peer{}, now
	}
	for id, count := range present {
		if m.peers[id].roundTrips != count {
			m.peers[id] = peer{roundTrips: count, measured: now}
		}
	}
	m.until = now
}

// size counts the member and its peers. It is not known until the readings have spanned removedAfter.
func (m *membership) size(now time.Time) (members int, known bool) {
	if m.until.Sub(m.since) < removedAfter || now.Sub(m.until) > longestGap {
		return 0, false
	}
	members = 1
	for _, p := range m.peers {
		if m.until.Sub(p.measured) < removedAfter {
			members++
		}
	}
	return members, true
}

// sizeAsker asks the guard at an address how many members its member knows.
type sizeAsker func(ctx context.Context, address string) (int32, error)

// confirmedSize is the size of the quorum to remember. It falls to the number of members that are left only once
// each of them reports that number, since a member that is merely down still counts towards the majority.
func confirmedSize(ctx context.Context, s *cluster.Snapshot, g *v1alpha1.QuorumGuard, ask sizeAsker) int32 {
	q := quorumOf(s, g)
	if g.Spec.Members != 0 || q.mirrors == 0 || q.mirrors >= q.Size {
		return g.Status.Members
	}
	for _, seat := range q.Seats {
		if seat.Mirror == nil {
			continue
		}
		if !cluster.Ready(seat.Guard) {
			return g.Status.Members
		}
		size, err := ask(ctx, net.JoinHostPort(seat.Guard.Status.PodIP, fmt.Sprint(g.Spec.Port)))
		if err != nil || size != q.mirrors {
			return g.Status.Members
		}
	}
	return q.mirrors
}

// direct takes no proxy, since a guard is at its node's address.
var direct = http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 2 * time.Second}

func askSize(ctx context.Context, address string) (int32, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+membersPath, nil)
	if err != nil {
		return 0, err
	}
	response, err := direct.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return 0, errors.New(response.Status)
	}
	answer, err := io.ReadAll(io.LimitReader(response.Body, 16))
	size, unreadable := strconv.ParseInt(strings.TrimSpace(string(answer)), 10, 32)
	return int32(size), errors.Join(err, unreadable)
}

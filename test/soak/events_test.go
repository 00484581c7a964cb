package soak_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/garboard/garboard/test/harness"
)

type kind string

const (
	resize  kind = "resize"
	restart kind = "restart"
	upgrade kind = "upgrade"
	rotate  kind = "rotate"
	kill    kind = "kill"
	freeze  kind = "freeze"
	lose    kind = "lose"
	corrupt kind = "corrupt"
)

var kinds = []kind{resize, restart, upgrade, rotate, kill, freeze, lose, corrupt}

// harmsData says whether an event costs a member its copy.
func (k kind) harmsData() bool { return k == lose || k == corrupt }

// cards is how many of each kind a deck has. What takes long to recover from is rare.
var cards = map[kind]int{resize: 4, restart: 1, upgrade: 1, rotate: 1, kill: 12, freeze: 5, lose: 2, corrupt: 2}

// target is what the plane has been asked to be.
type target struct{ ha, upgraded bool }

func (t target) members() int {
	if t.ha {
		return 3
	}
	return 1
}

func (t target) availability() string {
	if t.ha {
		return "ha"
	}
	return "single"
}

const olderVersion, newerVersion, emulatedVersion = harness.OlderVersion, harness.Version, "1.33"

func (t target) version() string {
	if t.upgraded {
		return newerVersion
	}
	return olderVersion
}

var firstTarget = target{ha: true}

type event struct {
	kind kind
	// target holds from this event on.
	target target
	// wait has a change's command wait for its end.
	wait   bool
	victim harness.Victim
	// thaw is how long a freeze lasts. With none, the plane has to end the process.
	thaw time.Duration
	// killed has a member killed just before it loses its folder. It also makes a corruption one of
	// the write-ahead log, which shows at the next start, in place of one that etcd does not notice.
	killed bool
	// keys are those that a rotation replaces. With none, it finishes the earlier ones.
	keys string
	// pause follows the event, and varies the step of a change at which the next one lands.
	pause time.Duration
	// settle requires the plane to converge before the next event.
	settle bool
}

func (e event) String() string {
	switch {
	case e.kind == resize:
		return fmt.Sprintf("resize to %s, wait=%t", e.target.availability(), e.wait)
	case e.kind == upgrade:
		return fmt.Sprintf("upgrade to %s, wait=%t", e.target.version(), e.wait)
	case e.kind == restart:
		return fmt.Sprintf("restart, wait=%t", e.wait)
	case e.kind == rotate && e.keys == "":
		return "finish the rotation of keys"
	case e.kind == rotate:
		return "rotate " + e.keys
	case e.kind == lose && e.killed:
		return "kill the " + e.victim.Name + " and lose its folder"
	case e.kind == lose:
		return "lose the folder of the running " + e.victim.Name
	case e.kind == corrupt && e.killed:
		return "kill the " + e.victim.Name + " and damage its write-ahead log"
	case e.kind == corrupt:
		return "alter a value in the database of the running " + e.victim.Name
	case e.thaw > 0:
		return fmt.Sprintf("freeze the %s for %s", e.victim.Name, e.thaw)
	}
	return fmt.Sprintf("%s the %s", e.kind, e.victim.Name)
}

// deal returns a seed's first events. It never looks at a plane, so timing cannot change them.
// The first deck has one card of each kind, so that a short campaign has them all.
func deal(seed uint64, count int, allowed []kind) []event {
	random := rand.New(rand.NewPCG(seed, 0))
	shuffled := func(copies func(kind) int) (deck []kind) {
		for _, k := range allowed {
			deck = append(deck, slices.Repeat([]kind{k}, copies(k))...)
		}
		random.Shuffle(len(deck), func(a, b int) { deck[a], deck[b] = deck[b], deck[a] })
		return deck
	}
	deck, now, unsettled := shuffled(func(kind) int { return 1 }), firstTarget, 0
	// A lone member's data is the only copy, so the cards that harm data precede the first shrink.
	// Later they stay in the deck until the plane has grown.
	if shrink := slices.Index(deck, resize); shrink >= 0 {
		deck = append(slices.Delete(deck, shrink, shrink+1), resize)
	}
	playable := func(k kind) bool { return !k.harmsData() || now.ha }
	events, rotations := make([]event, count), 0
	for n := range events {
		if !slices.ContainsFunc(deck, playable) {
			deck = append(deck, shuffled(func(k kind) int { return cards[k] })...)
		}
		at := slices.IndexFunc(deck, playable)
		e := draw(random, deck[at], now)
		if e.kind == rotate {
			// The clients keep their kubeconfig, so the cluster's CA is never retired.
			e.keys = []string{"encryption", "", "etcd-ca,front-proxy-ca,service-account,encryption", ""}[rotations%4]
			rotations++
		}
		deck, now = slices.Delete(deck, at, at+1), e.target
		unsettled++
		if e.settle = unsettled >= 5+random.IntN(5); e.settle {
			unsettled = 0
		}
		events[n] = e
	}
	return events
}

// draw chooses the particulars of an event.
func draw(random *rand.Rand, k kind, now target) event {
	upTo := func(limit time.Duration) time.Duration {
		return time.Duration(1+random.Int64N(limit.Milliseconds())) * time.Millisecond
	}
	victims := slices.DeleteFunc(slices.Clone(harness.Victims), func(v harness.Victim) bool {
		return v.Name == "follower" && !now.ha || k.harmsData() && !isMember(v)
	})
	// Members have the data, so they are hit twice as often.
	members := slices.DeleteFunc(slices.Clone(victims), func(v harness.Victim) bool { return !isMember(v) })
	victims = append(victims, members...)
	e := event{kind: k, target: now, pause: upTo(2 * time.Second)}
	switch k {
	case resize, restart, upgrade:
		e.target = target{ha: now.ha != (k == resize), upgraded: now.upgraded != (k == upgrade)}
		e.wait, e.pause = random.IntN(5) == 0, upTo(4*time.Second)
	case kill, freeze, lose, corrupt:
		e.victim = victims[random.IntN(len(victims))]
		e.killed = k.harmsData() && random.IntN(2) == 0
		if k == freeze && random.IntN(3) > 0 {
			e.thaw = upTo(4 * time.Second)
		}
	}
	return e
}

func isMember(v harness.Victim) bool { return v.Name == "leader" || v.Name == "follower" }

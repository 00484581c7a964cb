package soak_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/garboard/garboard/test/harness"
)

// value is what a ConfigMap holds. None is written twice, so it stands for its resourceVersion too.
type value string

const absent value = ""

type verb string

const (
	get verb = "get"
	// put replaces whatever an existing ConfigMap holds.
	put verb = "put"
	// swap replaces one value. A swap from absent is a creation.
	swap verb = "swap"
)

type outcome string

const (
	done     outcome = "done"
	conflict outcome = "conflict"
	notFound outcome = "not found"
	unknown  outcome = "unknown"
)

type request struct {
	verb     verb
	from, to value
}

type reply struct {
	outcome outcome
	read    value
}

// operation records a request. One of unknown outcome never returns: it may take effect at any later
// time, and to take effect after all the others is the same as not at all.
func operation(client int, in request, out reply, called, returned time.Duration) porcupine.Operation {
	if out.outcome == unknown {
		returned = math.MaxInt64
	}
	return porcupine.Operation{ClientId: client, Input: in, Output: out, Call: int64(called), Return: int64(returned)}
}

// step is how one ConfigMap behaves.
func step(held value, in request, out reply) (possible bool, next value) {
	due, next := done, held
	switch {
	case held == absent && (in.verb != swap || in.from != absent):
		due = notFound
	case in.verb == get:
		return out == reply{done, held}, held
	case in.verb == swap && in.from != held:
		due = conflict
	default:
		next = in.to
	}
	return out.outcome == due || out.outcome == unknown, next
}

var model = porcupine.Model{
	Init: func() any { return absent },
	Step: func(held, in, out any) (bool, any) { return step(held.(value), in.(request), out.(reply)) },
	DescribeOperation: func(input, output any) string {
		switch in, out := input.(request), output.(reply); in.verb {
		case get:
			return fmt.Sprintf("get: %s %s", out.outcome, out.read)
		case put:
			return fmt.Sprintf("put %s: %s", in.to, out.outcome)
		default:
			return fmt.Sprintf("swap %q to %s: %s", in.from, in.to, out.outcome)
		}
	},
}

// history has the operations on each ConfigMap, by name.
type history map[string][]porcupine.Operation

// check returns the first verdict that is not Ok, with its ConfigMap. Each can be judged alone, since a
// history is linearizable if that of every object is.
func (h history) check() (verdict porcupine.CheckResult, name string, info porcupine.LinearizationInfo) {
	for _, name := range slices.Sorted(maps.Keys(h)) {
		verdict, info := porcupine.CheckOperationsVerbose(model, h[name], harness.Patience)
		if verdict != porcupine.Ok {
			return verdict, name, info
		}
	}
	return porcupine.Ok, "", info
}

func TestTheModelTellsValidHistoriesFromInvalid(t *testing.T) {
	type exchange struct {
		in  request
		out reply
	}
	read := func(v value) exchange { return exchange{request{verb: get}, reply{done, v}} }
	write := func(to value, o outcome) exchange { return exchange{request{put, absent, to}, reply{outcome: o}} }
	change := func(from, to value, o outcome) exchange { return exchange{request{swap, from, to}, reply{outcome: o}} }
	for _, test := range []struct {
		name string
		want porcupine.CheckResult
		// then follows the creation of the value a, one exchange at a time.
		then []exchange
	}{
		{
			"writes and reads", porcupine.Ok,
			[]exchange{write("b", done), change("a", "c", conflict), change("b", "d", done), read("d")},
		},
		{
			"an unknown write that lands late", porcupine.Ok,
			[]exchange{write("b", unknown), write("c", done), read("c"), read("b")},
		},
		{"an unknown write that never lands", porcupine.Ok, []exchange{write("b", unknown), read("a")}},
		{
			"an unknown swap that explains a conflict", porcupine.Ok,
			[]exchange{change("a", "b", unknown), change("a", "c", conflict)},
		},
		{"a stale read", porcupine.Illegal, []exchange{write("b", done), read("a"), read("b")}},
		{"a lost write", porcupine.Illegal, []exchange{write("b", done), read("b"), change("a", "c", done)}},
		{"a lost object", porcupine.Illegal, []exchange{{request{verb: get}, reply{outcome: notFound}}}},
		{"a second creation", porcupine.Illegal, []exchange{change(absent, "b", done)}},
		{"a conflict with no cause", porcupine.Illegal, []exchange{change("a", "b", conflict)}},
		{
			"an unknown write that is seen and then undone", porcupine.Illegal,
			[]exchange{write("b", unknown), read("b"), read("a")},
		},
		{
			"an unknown swap that lands on another value", porcupine.Illegal,
			[]exchange{write("b", done), change("a", "c", unknown), read("c")},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			h := history{}
			for at, e := range append([]exchange{change(absent, "a", done)}, test.then...) {
				called := time.Duration(at) * time.Second
				h["key"] = append(h["key"], operation(0, e.in, e.out, called, called+time.Millisecond))
			}
			if got, _, _ := h.check(); got != test.want {
				t.Errorf("want %s, got %s", test.want, got)
			}
		})
	}
}

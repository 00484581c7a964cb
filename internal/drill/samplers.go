package drill

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// AllSamplers is the name that chooses every sampler.
const AllSamplers = "all"

// verb is the right on ConfigMaps that a sampler's requests need.
type verb string

const (
	verbGet   verb = "get"
	verbList  verb = "list"
	verbPatch verb = "patch"
)

// samplerKind is one kind of request on one kind of connection.
type samplerKind struct {
	name string
	verb verb
	use  connectionUse
	// share is its part of the rate. A handshake or a list costs several times what a plain request does.
	share int
	// optional samplers run only when they are asked for.
	optional bool
}

var samplerKinds = []samplerKind{
	{name: "read-new", verb: verbGet, use: newEachTime, share: 1},
	{name: "read-reused", verb: verbGet, use: reused, share: 2},
	{name: "read-keepalive", verb: verbGet, use: keepAlive, share: 2, optional: true},
	{name: "list", verb: verbList, use: reused, share: 1, optional: true},
	{name: "write-new", verb: verbPatch, use: newEachTime, share: 1},
	{name: "write-reused", verb: verbPatch, use: reused, share: 2},
	{name: "write-keepalive", verb: verbPatch, use: keepAlive, share: 2, optional: true},
}

// SamplerNames lists the samplers that can be chosen.
func SamplerNames() []string {
	var names []string
	for _, kind := range samplerKinds {
		names = append(names, kind.name)
	}
	return names
}

// chooseSamplers returns the default ones if no name is given. A read-only drill lists only when
// that sampler is named, because it needs one more right.
func chooseSamplers(names []string, readOnly bool) ([]samplerKind, error) {
	for _, name := range names {
		if name != AllSamplers && !slices.Contains(SamplerNames(), name) {
			return nil, fmt.Errorf("--samplers: there is no sampler %q; use %s, or any of %s",
				name, AllSamplers, strings.Join(SamplerNames(), ", "))
		}
	}
	var chosen []samplerKind
	for _, kind := range samplerKinds {
		named := slices.Contains(names, kind.name)
		implied := slices.Contains(names, AllSamplers) || len(names) == 0 && !kind.optional
		switch {
		case named && readOnly && kind.verb == verbPatch:
			return nil, fmt.Errorf("--read-only does not allow the sampler %s", kind.name)
		case named, implied && (!readOnly || kind.verb == verbGet):
			chosen = append(chosen, kind)
		}
	}
	return chosen, nil
}

func (w *workload) sender(v verb) func(context.Context, *call) error {
	switch v {
	case verbList:
		return w.list
	case verbPatch:
		return w.write
	}
	return w.read
}

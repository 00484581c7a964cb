package leftover

import (
	"cmp"
	"encoding/json"
	"net/netip"
	"slices"
	"strings"

	"github.com/garboard/garboard/internal/cluster"
)

// maxCapacity is the largest whole number that every reader of JSON gets right.
const maxCapacity = 1 << 53

// bounds are what only the CNI's configuration knows of a range.
type bounds struct {
	Range   string   `json:"range"`
	Start   string   `json:"range_start"`
	End     string   `json:"range_end"`
	Exclude []string `json:"exclude"`
	network string
}

type cniConfig struct {
	Plugins []cniConfig `json:"plugins"`
	IPAM    struct {
		bounds
		Type    string   `json:"type"`
		Network string   `json:"network_name"`
		Ranges  []bounds `json:"ipRanges"`
	} `json:"ipam"`
}

// configuredBounds are by range.
func configuredBounds(s *cluster.Snapshot) map[netip.Prefix][]bounds {
	all := map[netip.Prefix][]bounds{}
	for _, definition := range s.NetworkDefinitions.All() {
		var config cniConfig
		if json.Unmarshal([]byte(definition.Spec.Config), &config) != nil {
			continue
		}
		for _, plugin := range append(config.Plugins, config) {
			for _, b := range append(plugin.IPAM.Ranges, plugin.IPAM.bounds) {
				if start, rest, spanned := strings.Cut(b.Range, "-"); spanned {
					b.Start, b.Range = start, rest
					b.End, _, _ = strings.Cut(rest, "/")
				}
				if prefix, err := netip.ParsePrefix(b.Range); err == nil && plugin.IPAM.Type == "whereabouts" {
					b.network = plugin.IPAM.Network
					all[prefix.Masked()] = append(all[prefix.Masked()], b)
				}
			}
		}
	}
	return all
}

// span is a run of offsets, with its end left out.
type span struct{ from, to int64 }

func size(prefix netip.Prefix) int64 { return 1 << min(prefix.Addr().BitLen()-prefix.Bits(), 53) }

// capacity counts the addresses that any of the pool's configurations can hand out. The first and the last address
// of a range are never handed out.
func (p *Pool) capacity(configured []bounds) (count int64, known bool) {
	whole := span{1, max(size(p.Range)-1, 1)}
	var spans []span
	for _, b := range configured {
		if !p.sliced && b.network == p.prefix {
			known, spans = true, append(spans, p.usable(b, whole)...)
		}
	}
	if !known {
		return whole.to - whole.from, p.sliced
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var reached int64
	for _, s := range spans {
		count, reached = count+max(s.to-max(s.from, reached), 0), max(reached, s.to)
	}
	return count, true
}

func (p *Pool) usable(b bounds, within span) []span {
	if start, err := netip.ParseAddr(b.Start); err == nil && p.Range.Contains(start) {
		within.from = max(within.from, p.offset(start))
	}
	if end, err := netip.ParseAddr(b.End); err == nil && p.Range.Contains(end) && p.offset(end) >= within.from {
		within.to = min(within.to, p.offset(end)+1)
	}
	spans := []span{within}
	for _, text := range b.Exclude {
		excluded, err := netip.ParsePrefix(text)
		if err != nil || !p.Range.Overlaps(excluded) {
			continue
		}
		hole := span{0, maxCapacity}
		if excluded.Bits() > p.Range.Bits() {
			hole.from = p.offset(excluded.Masked().Addr())
			hole.to = hole.from + size(excluded)
		}
		var rest []span
		for _, s := range spans {
			rest = append(rest, span{s.from, min(s.to, hole.from)}, span{max(s.from, hole.to), s.to})
		}
		spans = slices.DeleteFunc(rest, func(s span) bool { return s.from >= s.to })
	}
	return spans
}

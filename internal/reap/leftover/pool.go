package leftover

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"net/netip"
	"strconv"
	"strings"

	"github.com/garboard/garboard/internal/cluster"
)

// sharedLease is the CNI's lock for all pools that are not a node's slice.
const sharedLease = "whereabouts"

// Pool is an IPPool with what follows from its name. Dashes occur in every part of a name, so names
// are computed forwards and compared, never taken apart.
type Pool struct {
	*cluster.IPPool
	Range netip.Prefix
	// prefix is the network's name, and for a slice the node's after it.
	prefix string
	sliced bool
}

func newPool(s *cluster.Snapshot, object *cluster.IPPool) (*Pool, error) {
	parsed, err := netip.ParsePrefix(object.Spec.Range)
	if err != nil {
		return nil, fmt.Errorf("its range %q cannot be read", object.Spec.Range)
	}
	prefix, named := cutName(object.Name, strings.NewReplacer(":", "-", "/", "-").Replace(object.Spec.Range))
	if !named {
		return nil, fmt.Errorf("its name does not follow from its range %s", parsed)
	}
	// The slice of a node that has gone is in no NodeSlicePool, but the CNI has left a Lease of its name.
	hasLease := s.Leases.Get(object.Namespace, object.Name) != nil
	p := &Pool{IPPool: object, Range: parsed, prefix: prefix, sliced: hasLease}
	for _, network := range s.SlicePools.In(object.Namespace) {
		for _, slice := range network.Status.Allocations {
			namedForNode := slice.Node != "" && (prefix == slice.Node || prefix == network.Name+"-"+slice.Node)
			if namedForNode && slice.Range == object.Spec.Range {
				p.sliced = true
			}
		}
	}
	return p, nil
}

// cutName returns what comes before a last part and its dash.
func cutName(name, last string) (prefix string, found bool) {
	if name == last {
		return "", true
	}
	return strings.CutSuffix(name, "-"+last)
}

func (p *Pool) lease() string {
	if p.sliced {
		return p.Name
	}
	return sharedLease
}

// address refuses what the CNI would not have written, or cannot read back.
func (p *Pool) address(offset string) (netip.Addr, bool) {
	number, err := strconv.ParseInt(offset, 10, 64)
	if err != nil || number < 0 || strconv.FormatInt(number, 10) != offset {
		return netip.Addr{}, false
	}
	raw := p.Range.Addr().As16()
	low, carry := bits.Add64(binary.BigEndian.Uint64(raw[8:]), uint64(number), 0)
	binary.BigEndian.PutUint64(raw[8:], low)
	binary.BigEndian.PutUint64(raw[:8], binary.BigEndian.Uint64(raw[:8])+carry)
	address := netip.AddrFrom16(raw).Unmap()
	return address, p.Range.Contains(address)
}

// offset is the distance of an address in the range from its start, up to a limit that no pool reaches.
func (p *Pool) offset(address netip.Addr) int64 {
	first, raw := p.Range.Addr().As16(), address.As16()
	low, borrow := bits.Sub64(binary.BigEndian.Uint64(raw[8:]), binary.BigEndian.Uint64(first[8:]), 0)
	if high, _ := bits.Sub64(binary.BigEndian.Uint64(raw[:8]), binary.BigEndian.Uint64(first[:8]), borrow); high > 0 {
		return maxCapacity
	}
	return int64(min(low, maxCapacity))
}

func encoded(address netip.Addr) string {
	text := address.String()
	if strings.HasSuffix(text, ":") {
		text += "0"
	}
	return strings.ReplaceAll(text, ":", "-")
}

// reserves says whether a name is that of the reservation for one of the pool's addresses. It has the
// network's name and never the node's.
func (p *Pool) reserves(name string, address netip.Addr) bool {
	network, found := cutName(name, encoded(address))
	return found && p.inNetwork(network)
}

func (p *Pool) inNetwork(network string) bool {
	if p.sliced {
		return network == "" || strings.HasPrefix(p.prefix, network+"-")
	}
	return network == p.prefix
}

// addressesNamed lists every address whose reservation could have a name.
func addressesNamed(name string) (all []netip.Addr) {
	for more := true; more; _, name, more = strings.Cut(name, "-") {
		if address, err := netip.ParseAddr(strings.ReplaceAll(name, "-", ":")); err == nil && encoded(address) == name {
			all = append(all, address)
		}
	}
	return all
}

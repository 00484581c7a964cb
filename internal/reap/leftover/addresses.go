package leftover

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
)

// census is who has which address.
type census struct {
	*cluster.Snapshot
	*Findings
	filter Filter
	pools  []*Pool
	claims []*Claim
	// users are the pods that have not finished and show an address, and entries the claims on it in pools.
	users   map[netip.Addr][]*corev1.Pod
	entries map[netip.Addr][]*Claim
	// forced says why to keep the addresses of a pod that has gone, or with no pod's name of them all.
	forced map[string]string
}

func (f *Findings) findAddresses(s *cluster.Snapshot, filter Filter) {
	if len(s.Pools.All())+len(s.Reservations.All()) == 0 {
		f.lacks(s, v1alpha1.Addresses, cluster.Pool)
		return
	}
	c := &census{
		Snapshot: s, Findings: f, filter: filter,
		users: map[netip.Addr][]*corev1.Pod{}, entries: map[netip.Addr][]*Claim{}, forced: map[string]string{},
	}
	for _, kind := range []*cluster.Kind{cluster.Pool, cluster.Reservation, cluster.Pod, cluster.Node} {
		f.lacks(s, v1alpha1.Addresses, kind)
	}
	c.takeClaims()
	c.takeUsers()
	leaked := map[*Pool]int64{}
	for _, claim := range c.claims {
		if c.judge(claim) {
			leaked[claim.Pool]++
		}
	}
	c.findDuplicates()
	configured := configuredBounds(s)
	for _, pool := range c.pools {
		use := v1alpha1.PoolUse{
			Namespace: pool.Namespace, Name: pool.Name, Range: pool.Spec.Range,
			Used: int64(len(pool.Spec.Allocations)), Leaked: leaked[pool],
		}
		use.Capacity, use.CapacityKnown = pool.capacity(configured[pool.Range.Masked()])
		f.Pools = append(f.Pools, use)
	}
}

func (c *census) takeClaims() {
	type holder struct{ namespace, pod string }
	unpaired, paired := map[holder][]*cluster.IPReservation{}, map[*cluster.IPReservation]bool{}
	for _, r := range c.Reservations.All() {
		unpaired[holder{r.Namespace, r.Spec.Pod}] = append(unpaired[holder{r.Namespace, r.Spec.Pod}], r)
	}
	for _, object := range c.Snapshot.Pools.All() {
		pool, err := newPool(c.Snapshot, object)
		if err != nil {
			c.add(Leftover{Class: UnreadableEntry, Object: cluster.Pool.Ref(object), Reason: err.Error()})
			continue
		}
		c.pools = append(c.pools, pool)
		for _, offset := range slices.SortedFunc(maps.Keys(object.Spec.Allocations), compareOffsets) {
			entry := object.Spec.Allocations[offset]
			address, valid := pool.address(offset)
			if !valid {
				c.add(Leftover{
					Class: UnreadableEntry, Object: cluster.Pool.Ref(pool), Pod: entry.Pod,
					Reason: fmt.Sprintf("%q is no offset in its range", offset),
				})
				continue
			}
			claim := &Claim{
				Pool: pool, In: cluster.Pool.Ref(pool), Offset: offset, Entry: entry, Address: address,
				Lease: types.NamespacedName{Namespace: pool.Namespace, Name: pool.lease()},
			}
			for _, r := range unpaired[holder{pool.Namespace, claim.Entry.Pod}] {
				if pool.reserves(r.Name, address) {
					claim.Reservation, paired[r] = r, true
				}
			}
			c.claims, c.entries[address] = append(c.claims, claim), append(c.entries[address], claim)
		}
	}
	for _, r := range c.Reservations.All() {
		if !paired[r] {
			c.claims = append(c.claims, c.loneReservation(r))
		}
	}
}

// compareOffsets orders decimal numbers without parsing them.
func compareOffsets(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) }

func (c *census) loneReservation(r *cluster.IPReservation) *Claim {
	claim := &Claim{
		Reservation: r, Entry: cluster.Allocation{Pod: r.Spec.Pod},
		Lease: types.NamespacedName{Namespace: r.Namespace, Name: sharedLease},
	}
	for _, address := range addressesNamed(r.Name) {
		for _, pool := range c.pools {
			if pool.Namespace == r.Namespace && pool.Range.Contains(address) && pool.reserves(r.Name, address) {
				claim.Address, claim.In, claim.Lease.Name = address, cluster.Pool.Ref(pool), pool.lease()
			}
		}
	}
	return claim
}

func (c *census) takeUsers() {
	for _, pod := range c.Pods.All() {
		// A finished pod goes on showing addresses that others have since been given.
		for _, address := range addressesOf(pod) {
			if !cluster.Finished(pod) && !slices.Contains(c.users[address], pod) {
				c.users[address] = append(c.users[address], pod)
			}
		}
	}
	for _, node := range c.Nodes.All() {
		for key, record := range cluster.ForcedFrom(node) {
			if !record.Ended(node) {
				release := plaintext.Kubectl("", "annotate", "node", node.Name, key+"-")
				c.forced[record.Pod] = fmt.Sprintf("a drain force-deleted %s from %s, where it may still run; "+
					"once it does not, reboot or fence the node, or run %s",
					cmp.Or(record.Pod, "a pod"), node.Name, release)
			}
		}
	}
}

// judge returns whether a claim is leaked, whatever the filter.
func (c *census) judge(claim *Claim) bool {
	l := Leftover{Class: LeakedAddress, Pod: claim.Entry.Pod, Claim: claim}
	var object *cluster.IPPool
	if claim.Pool != nil {
		object, l.Object, l.Address = claim.Pool.IPPool, cluster.Pool.Ref(claim.Pool), claim.Address.String()
	} else {
		l.Class, l.Object = LeakedReservation, cluster.Reservation.Ref(claim.Reservation)
	}
	name, valid := claim.PodName()
	if !valid {
		l.Class, l.Reason = UnreadableEntry, fmt.Sprintf("%q names no pod", claim.Entry.Pod)
		c.add(l)
		return false
	}
	pod := c.Pods.Get(name.Namespace, name.Name)
	l.Reason = claim.leak(pod, object)
	if refusal := c.refusalDespite(claim, pod); refusal != nil {
		claim.Refusal = occurrence(refusal)
		l.Reason = "an earlier pod of that name has left it, and the present one waits for an address"
	}
	if l.Reason == "" || pod == nil && !c.Pods.Absent(name.Namespace, name.Name) {
		return false
	}
	if user := c.otherUser(claim, pod); user != nil {
		l.Class = AddressHeld
		l.Reason += ", but " + cluster.Key(user) + " uses the address with no entry of its own; recreate that pod"
	} else if why := cmp.Or(c.forced[claim.Entry.Pod], c.forced[""]); why != "" {
		l.Class, l.Reason = AddressHeld, why
	} else if claim.Refusal != "" && c.mayStillRun() != "" {
		l.Class, l.Reason = AddressHeld, l.Reason+", but "+c.mayStillRun()
	}
	if pod != nil {
		claim.PodUID = pod.UID
	}
	if c.picks(claim, name, pod) {
		l.Identity = identity(claim)
		c.add(l)
	}
	return l.Class != AddressHeld
}

func identity(claim *Claim) string {
	if claim.Pool == nil {
		return fmt.Sprint(claim.Reservation.UID, " ", claim.Entry.Pod, " ", claim.PodUID)
	}
	return fmt.Sprint(claim.Pool.UID, " ", claim.Offset, claim.Entry, claim.PodUID)
}

func (c *census) picks(claim *Claim, name types.NamespacedName, pod *corev1.Pod) bool {
	switch {
	case claim.Pool != nil && Kept(claim.Pool), claim.Reservation != nil && Kept(claim.Reservation):
		return false
	case pod == nil:
		return c.filter.Selector == "" && c.filter.inNamespace(name.Namespace)
	}
	return c.filter.picks(pod)
}

// otherUser returns a live pod that would lose its address. A pod with its own entry in another network would not.
func (c *census) otherUser(claim *Claim, named *corev1.Pod) *corev1.Pod {
	addresses := []netip.Addr{claim.Address}
	if claim.Pool == nil && !claim.Address.IsValid() {
		addresses = addressesNamed(claim.Reservation.Name)
	}
	for _, address := range addresses {
		for _, user := range c.users[address] {
			elsewhere := func(own *Claim) bool {
				if own.Entry.Pod != cluster.Key(user) || own.Pool == claim.Pool {
					return false
				}
				return claim.Pool != nil || !own.Pool.reserves(claim.Reservation.Name, address)
			}
			if user != named && !slices.ContainsFunc(c.entries[address], elsewhere) {
				return user
			}
		}
	}
	return nil
}

// findDuplicates leaves out terminating pods, which show an address for a while after they have given it back.
func (c *census) findDuplicates() {
	for _, address := range slices.SortedFunc(maps.Keys(c.users), netip.Addr.Compare) {
		if len(c.users[address]) < 2 {
			continue
		}
		at := slices.IndexFunc(c.pools, func(pool *Pool) bool { return pool.Range.Contains(address) })
		byNetwork, sharing := map[string][]string{}, []string{}
		for _, pod := range c.users[address] {
			for network, addresses := range attachments(pod) {
				if pod.DeletionTimestamp == nil && slices.Contains(addresses, address) {
					byNetwork[network] = append(byNetwork[network], cluster.Key(pod))
				}
			}
		}
		for _, pods := range byNetwork {
			if len(pods) > 1 {
				sharing = append(sharing, pods...)
			}
		}
		slices.Sort(sharing)
		if at >= 0 && len(sharing) > 0 {
			c.add(Leftover{
				Class: DuplicateAddress, Object: cluster.Pool.Ref(c.pools[at]), Address: address.String(),
				Reason: fmt.Sprintf("the live pods %s all have it; recreate all but one",
					plaintext.Some(slices.Compact(sharing))),
			})
		}
	}
}

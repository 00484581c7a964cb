package leftover

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
)

// Claim is a pod's hold on an address: an entry in a pool, a reservation, or both.
type Claim struct {
	// Pool is nil for a reservation with no entry.
	Pool    *Pool
	Offset  string
	Entry   cluster.Allocation
	Address netip.Addr

	Reservation *cluster.IPReservation
	// In is the pool that cannot hand the address out, if one is known.
	In v1alpha1.ObjectRef
	// Lease is the one under which the CNI changes it.
	Lease types.NamespacedName
	// PodUID is empty if the pod has gone.
	PodUID types.UID
	// Refusal identifies the last time that the pool refused the entry's own pod, if it has. Another refusal, while
	// the entry stays the same, proves that the entry is not of the pod's present sandbox.
	Refusal string
}

// PodName is false for a podref that could name no pod, which proves nothing.
func (c *Claim) PodName() (name types.NamespacedName, valid bool) {
	name.Namespace, name.Name, _ = strings.Cut(c.Entry.Pod, "/")
	return name, len(validation.IsDNS1123Label(name.Namespace))+len(validation.IsDNS1123Subdomain(name.Name)) == 0
}

// Stands says whether a pool, as read again, still has the same entry.
func (c *Claim) Stands(pool *cluster.IPPool) bool {
	return c.Pool == nil || pool.UID == c.Pool.UID && pool.Spec.Allocations[c.Offset] == c.Entry
}

// StillLeaked judges again from the pod and the pool as they are now. pod is nil if it has gone.
func (c *Claim) StillLeaked(pod *corev1.Pod, pool *cluster.IPPool) bool {
	samePod := c.PodUID == ""
	if pod != nil {
		samePod = c.PodUID != "" && pod.UID == c.PodUID
	}
	if !samePod || !c.Stands(pool) {
		return false
	}
	return c.leak(pod, pool) != "" || c.Refusal != "" && cluster.WithoutSandbox(pod)
}

// leak says why the pod alone shows a claim to be leaked, or nothing. A pod that is pending, terminating or
// unannotated shows no leak.
func (c *Claim) leak(pod *corev1.Pod, pool *cluster.IPPool) string {
	switch {
	case pod == nil:
		return "its pod has gone"
	case pod.DeletionTimestamp != nil || Kept(pod):
		return ""
	case cluster.Finished(pod) && endedByKubelet(pod):
		return "its pod has finished"
	case pod.Status.Phase != corev1.PodRunning || c.Pool == nil || slices.Contains(addressesOf(pod), c.Address):
		return ""
	}
	networks, _ := cluster.Networks(pod)
	for _, network := range networks {
		for _, other := range parseAddresses(network.IPs...) {
			if !c.Pool.Range.Contains(other) || c.Entry.Interface != "" && c.Entry.Interface != network.Interface {
				continue
			}
			if pool.Spec.Allocations[strconv.FormatInt(c.Pool.offset(other), 10)].Pod == c.Entry.Pod {
				return "it is left from an earlier pod of that name; the running one has " + other.String()
			}
		}
	}
	return ""
}

// endedByKubelet is false for a pod that Kubernetes has only declared failed, as on a node that it has lost.
func endedByKubelet(pod *corev1.Pod) bool {
	if cluster.PodCondition(pod, corev1.DisruptionTarget).Reason == "DeletionByPodGC" {
		return false
	}
	running := func(container corev1.ContainerStatus) bool { return container.State.Running != nil }
	return pod.Status.Reason != "NodeLost" && !slices.ContainsFunc(cluster.Containers(pod), running)
}

func parseAddresses(texts ...string) (addresses []netip.Addr) {
	for _, text := range texts {
		text, _, _ = strings.Cut(text, "/")
		if address, err := netip.ParseAddr(text); err == nil {
			addresses = append(addresses, address.Unmap())
		}
	}
	return addresses
}

// attachments are a pod's addresses by network. Those in its status have no network's name.
func attachments(pod *corev1.Pod) map[string][]netip.Addr {
	if pod.Spec.HostNetwork {
		return nil
	}
	found := map[string][]netip.Addr{}
	for _, own := range append(slices.Clip(pod.Status.PodIPs), corev1.PodIP{IP: pod.Status.PodIP}) {
		found[""] = append(found[""], parseAddresses(own.IP)...)
	}
	networks, _ := cluster.Networks(pod)
	for _, network := range networks {
		found["/"+network.Name] = append(found["/"+network.Name], parseAddresses(network.IPs...)...)
	}
	return found
}

func addressesOf(pod *corev1.Pod) (all []netip.Addr) {
	for _, addresses := range attachments(pod) {
		all = append(all, addresses...)
	}
	return all
}

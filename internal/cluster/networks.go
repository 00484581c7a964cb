package cluster

import (
	"cmp"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
)

// AnnotationNetworks asks Multus for secondary networks.
const AnnotationNetworks = "k8s.v1.cni.cncf.io/networks"

// Network is one of a pod's attachments, as Multus reports it.
type Network struct {
	Name      string   `json:"name"`
	Interface string   `json:"interface"`
	IPs       []string `json:"ips"`
}

// Multus lists a pod's networks in these annotations. Older releases use the second, or both.
const (
	AnnotationNetworkStatus    = "k8s.v1.cni.cncf.io/network-status"
	AnnotationOldNetworkStatus = "k8s.v1.cni.cncf.io/networks-status"
)

// Networks is not known for a pod whose annotation is missing or cannot be read.
func Networks(pod *corev1.Pod) (networks []Network, known bool) {
	status := cmp.Or(pod.Annotations[AnnotationNetworkStatus], pod.Annotations[AnnotationOldNetworkStatus])
	if json.Unmarshal([]byte(status), &networks) != nil {
		return nil, false
	}
	return networks, len(networks) > 0
}

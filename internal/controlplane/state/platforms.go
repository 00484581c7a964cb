package state

import (
	"cmp"
	"net"
	"net/netip"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/kubebin"
)

// Local is what only a plane on one machine stores.
type Local struct {
	// Document is what the user last submitted. It stands in for a hosted plane's ControlPlane object.
	Document v1alpha1.ControlPlane `json:"document"`
	// Binaries has the Kubernetes programs of each version that the plane has been set to.
	Binaries map[string]kubebin.Set `json:"binaries"`
	// Foreground means that whoever started the supervisor also starts it again.
	Foreground bool      `json:"foreground,omitempty"`
	Ports      PortBlock `json:"ports"`
}

// Submit replaces the document's spec, and counts a new generation if that changes it.
func (l *Local) Submit(s v1alpha1.ControlPlaneSpec) {
	if !spec.Equal(l.Document.Spec, s) {
		l.Document.Spec = s
		l.Document.Generation++
	}
}

// PortBlock is the range of ports that a local plane has for life.
type PortBlock struct {
	First int `json:"first"`
	// Next is the offset at which to look for a free port.
	Next int `json:"next"`
	// Tunnel is the port for agents, once the plane has needed one.
	Tunnel int `json:"tunnel,omitempty"`
}

// Hosted is what only a plane in a cluster stores.
type Hosted struct {
	// Owner is the ControlPlane object that may change everything about the plane.
	// It is empty after a migration, until the operator has looked.
	Owner types.UID `json:"owner,omitempty"`
	// UserID runs the pods. It is zero where the cluster assigns one.
	UserID int64 `json:"userID,omitempty"`
	// Inventory has each kind from before the first object of it is created, by any release.
	Inventory []metav1.GroupKind `json:"inventory,omitempty"`
	// InheritedBackups is the S3 destination that the plane had in format 1. It needs no opt-in.
	InheritedBackups BackupDestination `json:"inheritedBackups,omitzero"`
}

// BackupDestination is the part of spec.backup that says where the keys and data are sent.
type BackupDestination struct {
	To string      `json:"to,omitempty"`
	S3 v1alpha1.S3 `json:"s3,omitzero"`
}

// DestinationOf returns where a spec sends its backups.
func DestinationOf(s v1alpha1.ControlPlaneSpec) BackupDestination {
	return BackupDestination{To: s.Backup.To, S3: s.Backup.S3}
}

// APIPort is the port of a hosted plane's API servers and of their Service.
const APIPort = 6443

// routerPort is where routers usually listen.
const routerPort = 443

// Endpoint is the plane's address, as far as the spec does not give it.
type Endpoint struct {
	// Resolved is the IP address at which other machines reach the plane, for the kubernetes Service.
	Resolved netip.Addr `json:"resolved,omitzero"`
	// AlsoResolved has the other addresses, as of a load balancer that has one in each zone.
	AlsoResolved []netip.Addr `json:"alsoResolved,omitempty"`

	// The remaining fields are what a cluster has given a hosted plane's Service.
	// If the Service is created again, it asks for the same.
	ClusterIP      string `json:"clusterIP,omitempty"`
	NodePort       int32  `json:"nodePort,omitempty"`
	TunnelNodePort int32  `json:"tunnelNodePort,omitempty"`
	// NodeAddress stands for a NodePort plane that has no host of its own.
	NodeAddress string `json:"nodeAddress,omitempty"`
	Balancer    string `json:"balancer,omitempty"`
	// FromBackup means that the plane has not had this address yet, so another will do if it is taken.
	FromBackup bool `json:"fromBackup,omitempty"`
}

// ServiceType is the type of a hosted plane's Service.
func (p *Plane) ServiceType() corev1.ServiceType {
	if p.SharesAddress() {
		return corev1.ServiceTypeClusterIP
	}
	return cmp.Or(p.Spec.Endpoint.Exposure, corev1.ServiceTypeClusterIP)
}

// Listen is the address that a local plane's gateway binds.
func (p *Plane) Listen() netip.AddrPort {
	// It is checked when the state is decoded.
	listen, _ := netip.ParseAddrPort(p.Spec.Endpoint.Listen)
	return listen
}

// HostPort is how users reach the plane. The host is empty while a Service has no address.
func (p *Plane) HostPort() (host string, port int) { return p.hostPort(p.hostInForce()) }

func (p *Plane) hostPort(host string) (string, int) {
	switch {
	case p.Local != nil:
		return host, int(p.Listen().Port())
	case p.SharesAddress():
		return host, cmp.Or(int(p.Spec.Endpoint.Port), routerPort)
	case p.ServiceType() == corev1.ServiceTypeNodePort:
		return cmp.Or(host, p.Endpoint.NodeAddress), int(p.Endpoint.NodePort)
	case p.ServiceType() == corev1.ServiceTypeLoadBalancer:
		return cmp.Or(host, p.Endpoint.Balancer), APIPort
	}
	return cmp.Or(host, p.Endpoint.ClusterIP), APIPort
}

// URL is the plane's endpoint. It falls back on the address inside the cluster, and is empty without one.
func (p *Plane) URL() string { return p.url(p.HostPort()) }

// WantedURL is what URL will be once a change of the host is complete.
func (p *Plane) WantedURL() string { return p.url(p.hostPort(p.Spec.Endpoint.Host)) }

func (p *Plane) url(host string, port int) string {
	if host != "" && port != 0 {
		return HTTPS(host, port)
	}
	if p.Endpoint.ClusterIP != "" {
		return HTTPS(p.Endpoint.ClusterIP, APIPort)
	}
	return ""
}

// HTTPS returns the URL of a host and port.
func HTTPS(host string, port int) string {
	return "https://" + net.JoinHostPort(host, strconv.Itoa(port))
}

// Package component holds the table of a control plane's programs, and renders each one's command line
// and files for any platform. Every path in a command line is relative to the folder that holds those files.
package component

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/gateway"
)

// Component is one row of the table.
type Component struct {
	// Program is the Kubernetes binary. It is empty for the parts that Garboard's own binary runs.
	Program string
	// Replicas is how many instances a HighlyAvailable plane has. A SingleReplica plane has one.
	Replicas int
	// ReadyPath is where an instance says whether it is ready.
	ReadyPath string
	// Elected means that one instance leads, by holding a Lease, while the others stand by.
	Elected bool
	// settings returns the part's own section of a spec.
	settings func(*v1alpha1.ControlPlaneSpec) *v1alpha1.Component
	render   func(*builder, Site) []string
}

var table = map[plan.Part]Component{
	plan.Etcd:    {Replicas: 3, ReadyPath: "/readyz", render: (*builder).member},
	plan.Gateway: {ReadyPath: "/readyz", render: (*builder).gateway},
	plan.APIServer: {
		Program: "kube-apiserver", Replicas: 3, ReadyPath: gateway.ReadyPath, render: (*builder).apiServer,
		settings: func(s *v1alpha1.ControlPlaneSpec) *v1alpha1.Component { return &s.APIServer.Component },
	},
	plan.ControllerManager: {
		Program: "kube-controller-manager", Replicas: 2, ReadyPath: "/healthz", Elected: true,
		render:   (*builder).controllerManager,
		settings: func(s *v1alpha1.ControlPlaneSpec) *v1alpha1.Component { return &s.ControllerManager },
	},
	plan.Scheduler: {
		Program: "kube-scheduler", Replicas: 2, ReadyPath: "/readyz", Elected: true, render: (*builder).scheduler,
		settings: func(s *v1alpha1.ControlPlaneSpec) *v1alpha1.Component { return &s.Scheduler },
	},
}

// Of returns a part's row.
func Of(part plan.Part) Component { return table[part] }

// Settings returns the section of a spec that holds a Kubernetes part's flags and files.
func Settings(s *v1alpha1.ControlPlaneSpec, part plan.Part) *v1alpha1.Component {
	return table[part].settings(s)
}

// Site is where an instance runs, as its platform has chosen.
type Site struct {
	Name string
	// Address and Port are where it listens.
	Address string
	Port    int
	// Hosts are the names and addresses that its clients use. A member's peers use the first, for its whole life.
	Hosts []string

	// API is the URL at which a controller-manager, a scheduler or a tunnel server reaches the API servers.
	API string

	// Advertise is the address that an API server gives out as its own.
	Advertise string
	// Endpoint is the URL at which users reach the plane.
	Endpoint string
	// Etcd is the one fixed URL that leads an API server to ready voters.
	Etcd string
	// ShutdownDelay must exceed the time that the balancer in front needs to see /readyz fail.
	ShutdownDelay time.Duration
	// AuditLog is a file, or - for standard output.
	AuditLog string
	// Tunnel is set for an API server that has a tunnel server beside it.
	Tunnel *TunnelSite

	// DataDir holds a member's data.
	DataDir string
	// ElectionTimeout is the platform's default for etcd.
	ElectionTimeout time.Duration
	// ClusterID is empty only for the member that founds the cluster.
	ClusterID string
	// Join lists all members as NAME=PEER-URL. It is set only for a learner that has never had data.
	Join string
	// Seed is set only for a founder that is not to start empty.
	Seed string

	// GatewayFlags say where a gateway listens and finds its backends.
	GatewayFlags []string
	// FrontsEtcd is true of the gateway before etcd, and false of the one before the API servers.
	FrontsEtcd bool
}

// Rendered is how to run one instance.
type Rendered struct {
	Args []string
	// Files holds keys, so none of it may be readable by others.
	Files map[string][]byte
	// TunnelArgs are those of an API server's tunnel server, which reads the same files.
	TunnelArgs []string `json:",omitempty"`
}

// Render returns an instance's arguments and files, with certificates that are issued at now.
func Render(part plan.Part, s v1alpha1.ControlPlaneSpec, site Site, keys *pki.Keys, now time.Time) (Rendered, error) {
	b := &builder{spec: s, keys: keys, now: now}
	return b.build(part, site)
}

// RevisionInput is what decides a part's configuration.
type RevisionInput struct {
	Spec v1alpha1.ControlPlaneSpec
	// Site is that of an instance without a name or addresses of its own.
	Site          Site
	KeyGeneration pki.Generation
	// Platform identifies what the platform adds, such as images.
	Platform string
}

// Revision identifies a part's rendered configuration. When it changes, the part rolls.
// Certificates count by what they name, and each key by the generation in which it last changed.
func Revision(part plan.Part, input RevisionInput) string {
	b := &builder{spec: input.Spec, keys: input.KeyGeneration.Placeholders(), describeOnly: true}
	// A spec that cannot be rendered is reported when an instance starts.
	rendered, _ := b.build(part, input.Site)
	if part == plan.Gateway {
		// Both gateways share one revision, so it also has the CA of the one before etcd.
		rendered.Files["etcd-ca.crt"] = b.keys.Etcd.Trusted
	}
	sum := sha256.New()
	// These types always encode.
	_ = json.NewEncoder(sum).Encode(struct {
		Part                                 plan.Part
		Rendered                             Rendered
		Version, Platform, Restart, Rotation string
	}{
		Part: part, Rendered: rendered, Version: versionOf(part, input.Spec), Platform: input.Platform,
		Restart: b.requests(part).Restart, Rotation: b.requests(part).RotateCertificates,
	})
	return hex.EncodeToString(sum.Sum(nil)[:6])
}

func versionOf(part plan.Part, s v1alpha1.ControlPlaneSpec) string {
	if Of(part).Program == "" {
		return ""
	}
	return s.Version
}

// requests has none for a gateway, which holds no certificate and is not restarted on request.
func (b *builder) requests(part plan.Part) v1alpha1.Requests {
	if part == plan.Gateway {
		return v1alpha1.Requests{}
	}
	return b.spec.Requests
}

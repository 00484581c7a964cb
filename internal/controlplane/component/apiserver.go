package component

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/pki"
)

// KubeletClient is the identity with which API servers call kubelets.
const KubeletClient = "kube-apiserver-kubelet-client"

const frontProxyClient, kubeletAddressFlag = "front-proxy-client", "kubelet-preferred-address-types"

func (b *builder) apiServer(at Site) []string {
	config := b.spec.APIServer
	// Clients and kubelets may still trust only an old CA.
	forServers := b.keys.Cluster.ForServers(b.now)
	owned := flags{
		"bind-address":      at.Address,
		"secure-port":       strconv.Itoa(at.Port),
		"advertise-address": at.Advertise,
		// Servers behind one address would each take it out of the kubernetes Service as they stop.
		"endpoint-reconciler-type": "none",
		"service-cluster-ip-range": b.spec.Networking.ServiceCIDR,

		"etcd-servers":               at.Etcd,
		"etcd-cafile":                b.file("etcd-ca.crt", b.keys.Etcd.Trusted),
		"encryption-provider-config": b.file("encryption.json", encryptionConfiguration(b.keys.Encryption)),

		"client-ca-file":     b.file("ca.crt", b.keys.Cluster.Trusted),
		"authorization-mode": "Node,RBAC",
		"authentication-config": b.generated("authentication.json", func() ([]byte, error) {
			return authenticationConfiguration(config)
		}),
		"service-account-key-file":         b.tokenVerifiers(),
		"service-account-signing-key-file": b.file("service-account.key", b.keys.ServiceAccount),

		"requestheader-client-ca-file":       b.file("front-proxy-ca.crt", b.keys.FrontProxy.Trusted),
		"requestheader-allowed-names":        frontProxyClient,
		"requestheader-username-headers":     "X-Remote-User",
		"requestheader-group-headers":        "X-Remote-Group",
		"requestheader-extra-headers-prefix": "X-Remote-Extra-",

		"shutdown-delay-duration":                 at.ShutdownDelay.String(),
		"shutdown-watch-termination-grace-period": "2s",
	}
	serving := pki.Identity{Name: "kube-apiserver", Hosts: slices.Concat(at.Hosts, apiNames(b.spec))}
	owned["tls-cert-file"], owned["tls-private-key-file"] = b.certificate("serving", forServers, serving)
	owned["etcd-certfile"], owned["etcd-keyfile"] = b.certificate("etcd-client", b.keys.Etcd,
		pki.Client("kube-apiserver-etcd-client"))
	owned["kubelet-client-certificate"], owned["kubelet-client-key"] = b.certificate("kubelet-client", forServers,
		pki.Client(KubeletClient))
	owned["proxy-client-cert-file"], owned["proxy-client-key-file"] = b.certificate("front-proxy-client",
		b.keys.FrontProxy, pki.Client(frontProxyClient))

	defaults := flags{
		"allow-privileged":            "true",
		"enable-bootstrap-token-auth": "true",
		kubeletAddressFlag:            "InternalIP,ExternalIP,Hostname",
		"profiling":                   "false",
		issuerFlag:                    defaultIssuer(b.spec),
		// No kube-proxy of this cluster runs beside an API server, so it calls a Service's pods directly.
		"enable-aggregator-routing": "true",
	}
	if at.Endpoint != "" {
		// The default is the server's own address and port, which no client can reach.
		defaults["service-account-jwks-uri"] = at.Endpoint + jwksPath
	}
	// This flag adds up when it is repeated, so the user's plugins do not turn NodeRestriction off.
	owned["enable-admission-plugins"] = "NodeRestriction"
	if config.AuditPolicy != nil {
		owned["audit-policy-file"] = b.generated("audit-policy.json", func() ([]byte, error) {
			return auditPolicy(config.AuditPolicy)
		})
		defaults["audit-log-path"] = at.AuditLog
		defaults["audit-log-maxsize"], defaults["audit-log-maxbackup"] = "100", "10"
	}
	return commandLine(b.emulating(owned), defaults, config.ExtraArgs)
}

func (b *builder) tokenVerifiers() string {
	return b.file("service-account.pub", b.keys.TokenVerifiers)
}

// EtcdClientFiles names those of an API server's files with which it calls etcd.
func EtcdClientFiles() (authority, certificate, key string) {
	return filePrefix + "etcd-ca.crt", filePrefix + "etcd-client.crt", filePrefix + "etcd-client.key"
}

// apiNames are the names that the spec gives the API, inside the cluster and out.
func apiNames(s v1alpha1.ControlPlaneSpec) []string {
	names := []string{
		"kubernetes", "kubernetes.default", "kubernetes.default.svc",
		"kubernetes.default.svc." + s.Networking.DNSDomain,
	}
	first, _, _ := strings.Cut(s.Networking.ServiceCIDR, ",")
	if services, err := netip.ParsePrefix(first); err == nil {
		names = append(names, services.Addr().Next().String())
	}
	if s.Endpoint.Host != "" {
		names = append(names, s.Endpoint.Host)
	}
	return append(names, s.Endpoint.ExtraNames...)
}

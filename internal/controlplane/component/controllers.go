package component

import (
	"slices"
	"strconv"

	"github.com/garboard/garboard/internal/controlplane/pki"
)

const retryPeriodFlag = "leader-elect-retry-period"

func (b *builder) controllerManager(at Site) []string {
	owned := b.controllerFlags("kube-controller-manager", at)
	owned["root-ca-file"] = b.file("ca.crt", b.keys.Cluster.Roots)
	owned["cluster-signing-cert-file"] = b.file("signing-ca.crt", b.keys.Cluster.Cert)
	owned["cluster-signing-key-file"] = b.file("ca.key", b.keys.Cluster.Key)
	owned["service-account-private-key-file"] = b.file("service-account.key", b.keys.ServiceAccount)
	owned["use-service-account-credentials"] = "true"
	owned["cluster-cidr"] = b.spec.Networking.PodCIDR
	owned["service-cluster-ip-range"] = b.spec.Networking.ServiceCIDR
	defaults := flags{
		"allocate-node-cidrs": "true",
		"controllers":         "*,bootstrapsigner,tokencleaner",
		// The default is a folder under /usr, which the program creates if it can.
		"flex-volume-plugin-dir": filePrefix + "volume-plugins",
		"profiling":              "false",
		// A new leader makes about a hundred requests before its controllers act. The default burst is 30.
		"kube-api-burst": "150",
		// A standby finds a released Lease within about twice this time.
		retryPeriodFlag: "500ms",
	}
	return commandLine(owned, defaults, b.spec.ControllerManager.ExtraArgs)
}

func (b *builder) scheduler(at Site) []string {
	defaults, extra := flags{"profiling": "false"}, b.spec.Scheduler.ExtraArgs
	// The flag would override the user's configuration file.
	if !slices.ContainsFunc(extra, func(arg string) bool { return flagName(arg) == "config" }) {
		defaults[retryPeriodFlag] = "1s"
	}
	return commandLine(b.controllerFlags("kube-scheduler", at), defaults, extra)
}

func (b *builder) controllerFlags(program string, at Site) flags {
	kubeconfig := b.kubeconfig(program, at.API)
	owned := flags{
		"bind-address":              at.Address,
		"secure-port":               strconv.Itoa(at.Port),
		"kubeconfig":                kubeconfig,
		"authentication-kubeconfig": kubeconfig,
		"authorization-kubeconfig":  kubeconfig,
		// Even a single replica shares the cluster with its successor for a moment.
		"leader-elect": "true",
	}
	owned["tls-cert-file"], owned["tls-private-key-file"] = b.certificate("serving", b.keys.Cluster,
		pki.Identity{Name: program, Hosts: at.Hosts})
	return b.emulating(owned)
}

package component

import (
	"cmp"
	"strings"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
)

const officialRegistry = "registry.k8s.io"

// Programs are those that run from the Kubernetes project's images.
var Programs = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy", "coredns"}

// Image names a program's image. A mirror keeps each image's path.
func Image(s v1alpha1.ControlPlaneSpec, program string) string {
	registry := cmp.Or(s.ImageRegistry, officialRegistry)
	if program == "coredns" {
		return registry + "/coredns/coredns:v" + kubeversion.RowOf(kubeversion.Of(s).Minor()).CoreDNS
	}
	return registry + "/" + program + ":v" + s.Version
}

// Literal keeps the kubelet from expanding variables in a container's arguments.
func Literal(args []string) []string {
	var escaped []string
	for _, arg := range args {
		escaped = append(escaped, strings.ReplaceAll(arg, "$", "$$"))
	}
	return escaped
}

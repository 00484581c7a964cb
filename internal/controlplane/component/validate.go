package component

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/garboard/garboard/api/v1alpha1"
)

// The flags that Garboard owns. A name that ends in * stands for all that begin so.
var (
	ownedByAll = []string{
		"bind-address", "secure-port", "tls-cert-file", "tls-private-key-file", "emulated-version",
		// Raising it changes how objects are stored, and an emulated upgrade could then not be rolled back.
		"min-compatibility-version",
	}

	ownedByAPIServer = []string{
		"advertise-address", "anonymous-auth", "audit-policy-file", "authentication-config", "authorization-config",
		"authorization-mode", "client-ca-file", "encryption-provider-config", "endpoint-reconciler-type", "etcd-cafile",
		"etcd-certfile", "etcd-keyfile", "etcd-prefix", "etcd-servers*",
		"kubelet-client-certificate", "kubelet-client-key",
		"oidc-*", "proxy-client-*", "requestheader-*", "service-account-key-file", "service-account-signing-*",
		"service-cluster-ip-range", "shutdown-*", "storage-backend",
	}
	ownedByClients = []string{
		"authentication-kubeconfig", "authorization-kubeconfig", "kubeconfig", "leader-elect", "master",
	}
	ownedByKubeProxy         = []string{"cluster-cidr", "config", "hostname-override", "kubeconfig", "master"}
	ownedByControllerManager = []string{
		"cluster-cidr", "cluster-signing-cert-file", "cluster-signing-key-file", "root-ca-file",
		"service-account-private-key-file", "service-cluster-ip-range", "use-service-account-credentials",
	}
)

var (
	argPattern  = regexp.MustCompile(`^--[a-z][a-z0-9_-]*(=[^\x00]*)?$`)
	filePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$`)
)

// Section is a part of the spec that takes flags.
type Section struct {
	// Field is its path below spec.
	Field    string
	Settings v1alpha1.Component
	// Owned has the flags that it may not set.
	Owned []string
}

// Sections returns those of a spec. The CRD's rules are generated from them too.
func Sections(s v1alpha1.ControlPlaneSpec) []Section {
	return []Section{
		{"apiServer", s.APIServer.Component, slices.Concat(ownedByAll, ownedByAPIServer)},
		{"controllerManager", s.ControllerManager, slices.Concat(ownedByAll, ownedByClients, ownedByControllerManager)},
		{"scheduler", s.Scheduler, slices.Concat(ownedByAll, ownedByClients)},
		{"addons.kubeProxy", v1alpha1.Component{ExtraArgs: s.Addons.KubeProxy.ExtraArgs}, ownedByKubeProxy},
	}
}

// Validate returns the first fault in what a spec says about the Kubernetes programs.
func Validate(s v1alpha1.ControlPlaneSpec) error {
	for _, section := range Sections(s) {
		if err := validatePart(section.Field, section.Settings, section.Owned); err != nil {
			return err
		}
	}
	_, badAuthentication := authenticationConfiguration(s.APIServer)
	_, badAuditPolicy := auditPolicy(s.APIServer.AuditPolicy)
	_, badKubelet := kubeletPatch(s)
	return cmp.Or(badAuthentication, badAuditPolicy, badKubelet)
}

func validatePart(field string, part v1alpha1.Component, owned []string) error {
	for _, arg := range part.ExtraArgs {
		if !argPattern.MatchString(arg) {
			return fmt.Errorf("spec.%s.extraArgs: %q is not in the form --name=value", field, arg)
		}
		if name := flagName(arg); isOwned(name, owned) {
			return fmt.Errorf("spec.%s.extraArgs: Garboard owns --%s, so remove it%s", field, name, instead(name))
		}
	}
	seen := map[string]bool{}
	for _, file := range part.Files {
		switch {
		case !filePattern.MatchString(file.Name):
			return fmt.Errorf("spec.%s.files: %q is not a plain file name", field, file.Name)
		case strings.HasPrefix(file.Name, filePrefix):
			return fmt.Errorf("spec.%s.files: %s: names that begin with %s are Garboard's",
				field, file.Name, filePrefix)
		case seen[file.Name]:
			return fmt.Errorf("spec.%s.files: %s is given twice", field, file.Name)
		}
		seen[file.Name] = true
	}
	return nil
}

func isOwned(name string, owned []string) bool {
	return slices.ContainsFunc(owned, func(pattern string) bool {
		prefix, wildcard := strings.CutSuffix(pattern, "*")
		return name == prefix || wildcard && strings.HasPrefix(name, prefix)
	})
}

func instead(name string) string {
	switch {
	case name == "authentication-config" || strings.HasPrefix(name, "oidc-"):
		return "; use spec.apiServer.authentication"
	case name == "shutdown-delay-duration":
		return "; use spec.apiServer.shutdownDelay"
	case name == "emulated-version":
		return "; use spec.emulatedVersion"
	case name == "audit-policy-file":
		return "; use spec.apiServer.auditPolicy"
	case name == "service-cluster-ip-range" || name == "cluster-cidr":
		return "; use spec.networking"
	}
	return ""
}

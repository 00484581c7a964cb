package component

import (
	"slices"
	"strings"

	"github.com/garboard/garboard/api/v1alpha1"
)

const issuerFlag = "service-account-issuer"

func defaultIssuer(s v1alpha1.ControlPlaneSpec) string {
	return "https://kubernetes.default.svc." + s.Networking.DNSDomain
}

// Issuers returns the issuers whose service account tokens an API server accepts. New tokens name the first.
func Issuers(s v1alpha1.ControlPlaneSpec) (issuers []string) {
	for _, arg := range s.APIServer.ExtraArgs {
		if _, issuer, _ := strings.Cut(arg, "="); flagName(arg) == issuerFlag {
			issuers = append(issuers, issuer)
		}
	}
	if len(issuers) == 0 {
		return []string{defaultIssuer(s)}
	}
	return issuers
}

// WithIssuers returns a spec that has other issuers.
func WithIssuers(s v1alpha1.ControlPlaneSpec, issuers []string) v1alpha1.ControlPlaneSpec {
	if slices.Equal(issuers, Issuers(s)) {
		return s
	}
	args := slices.DeleteFunc(slices.Clone(s.APIServer.ExtraArgs), func(arg string) bool {
		return flagName(arg) == issuerFlag
	})
	for _, issuer := range issuers {
		args = append(args, "--"+issuerFlag+"="+issuer)
	}
	s.APIServer.ExtraArgs = args
	return s
}

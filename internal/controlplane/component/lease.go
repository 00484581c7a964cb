package component

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/plan"
)

// Lease names the Lease that an elected part's leader holds. Flags, and a scheduler's configuration file, can move it.
func Lease(s v1alpha1.ControlPlaneSpec, part plan.Part) types.NamespacedName {
	settings := Settings(&s, part)
	given := map[string]string{}
	for _, arg := range settings.ExtraArgs {
		_, given[flagName(arg)], _ = strings.Cut(arg, "=")
	}
	var config struct {
		LeaderElection struct{ ResourceNamespace, ResourceName string }
	}
	for _, file := range settings.Files {
		if file.Name == strings.TrimPrefix(given["config"], "./") {
			// The program itself reports a file that it cannot read.
			_ = yaml.Unmarshal([]byte(file.Content), &config)
		}
	}
	election := config.LeaderElection
	return types.NamespacedName{
		Namespace: cmp.Or(given["leader-elect-resource-namespace"], election.ResourceNamespace, metav1.NamespaceSystem),
		Name:      cmp.Or(given["leader-elect-resource-name"], election.ResourceName, Of(part).Program),
	}
}

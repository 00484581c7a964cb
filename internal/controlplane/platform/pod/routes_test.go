package pod

import (
	"strings"
	"testing"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"
)

func TestARoutesVerdictIsThatOfItsOwnListener(t *testing.T) {
	const accepted = "conditions: [{type: Accepted, status: 'True', observedGeneration: 1}]"
	const refused = "conditions: [{type: Accepted, status: 'False', reason: NotAllowedByListeners, observedGeneration: "
	for parents, want := range map[string]string{
		"": "waiting for the Gateway shared",
		"{parentRef: {name: shared}, " + accepted + "}":                     "",
		"{parentRef: {name: shared, namespace: planes}, " + accepted + "}":  "",
		"{parentRef: {name: shared, namespace: earlier}, " + accepted + "}": "waiting for",
		"{parentRef: {name: shared, sectionName: old}, " + accepted + "}":   "waiting for",
		"{parentRef: {name: shared}, " + refused + "1}]}":                   "waiting for",
		"{parentRef: {name: shared}, " + refused + "2}]}":                   "refuses the TLSRoute a-api: NotAllowed",
	} {
		var route gatewayv1.TLSRoute
		err := yaml.Unmarshal([]byte(`{metadata: {name: a-api, namespace: planes, generation: 2},
		  spec: {parentRefs: [{name: shared}]}, status: {parents: [`+parents+`]}}`), &route)
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for _, notice := range tlsRouteNotices(route) {
			got = notice.Message
		}
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", parents, got, want)
		}
	}
}

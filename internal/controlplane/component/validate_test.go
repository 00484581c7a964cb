package component

import (
	"strings"
	"testing"
)

func TestValidate(t *testing.T) {
	for name, c := range map[string]struct{ fields, want string }{
		"ordinary flags": {
			`apiServer: {extraArgs: [--v=2, --profiling, "--feature-gates=A=true,B=false"]}`, "",
		},
		"begins like an owned":   {`scheduler: {extraArgs: [--leader-elect-lease-duration=30s]}`, ""},
		"value after a space":    {`apiServer: {extraArgs: ["--v 2"]}`, "not in the form --name=value"},
		"value as the next item": {`apiServer: {extraArgs: [--v, "2"]}`, `"2" is not in the form`},
		"end of flags":           {`apiServer: {extraArgs: ["--"]}`, "not in the form"},
		"NUL in a value":         {`apiServer: {extraArgs: ["--v=\0"]}`, "not in the form"},
		"owned, without a value": {
			`apiServer: {extraArgs: [--anonymous-auth]}`, "spec.apiServer.extraArgs: Garboard owns --anonymous-auth",
		},
		"owned by its prefix": {
			`apiServer: {extraArgs: [--shutdown-send-retry-after]}`, "owns --shutdown-send-retry-after",
		},
		"OIDC has a field": {
			`apiServer: {extraArgs: [--oidc-client-id=a]}`, "use spec.apiServer.authentication",
		},
		"audit has a field": {
			`apiServer: {extraArgs: [--audit-policy-file=a]}`, "use spec.apiServer.auditPolicy",
		},
		"the ranges have a field": {`controllerManager: {extraArgs: [--cluster-cidr=a]}`, "use spec.networking"},

		"one name in two parts": {`apiServer: {files: [{name: a.yaml}]}, scheduler: {files: [{name: a.yaml}]}`, ""},
		"file in a folder": {
			`scheduler: {files: [{name: a/b}]}`, "spec.scheduler.files: \"a/b\" is not a plain file name",
		},
		"parent folder":     {`scheduler: {files: [{name: ..}]}`, "not a plain file name"},
		"one of Garboard's": {`scheduler: {files: [{name: garboard-kubeconfig}]}`, "are Garboard's"},
		"file given twice":  {`scheduler: {files: [{name: a}, {name: a}]}`, "a is given twice"},

		"anonymous section": {
			`apiServer: {authentication: {anonymous: {enabled: true}}}`, "owns its anonymous section",
		},
		"authentication as list": {
			`apiServer: {authentication: [a]}`, "authentication must be an object of kind AuthenticationConfiguration",
		},
		"policy of another kind": {
			`apiServer: {auditPolicy: {kind: Pod}}`, "auditPolicy must be an object of kind Policy",
		},
	} {
		err := Validate(parseSpec(t, c.fields))
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

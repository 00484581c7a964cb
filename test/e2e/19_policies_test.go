//go:build e2e

package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

func TestASleepingPlaneHasNoPodAndWakesWithItsData(t *testing.T) {
	size, err := spec.ParsePolicy(*policy)
	harness.Must(t, err)
	p := shared(t, size)
	belongings, before := p.cluster().Belongings(), p.status()
	p.garboard("set", "--sleeping").OK("is sleeping", "Warning: kubectl applies this ControlPlane", "spec.sleeping")
	p.kubectl("get", "pods").OK("No resources found")
	p.host.Garboard("list", "--hosted", "-n", namespace).OK("Sleeping")
	p.garboard("restart").Refuses("is sleeping")
	p.garboard("backup", "--to", t.TempDir()).Refuses("is sleeping")
	if found := p.host.Garboard("doctor", "-n", namespace); strings.Contains(found.Stdout, "The control plane") {
		t.Errorf("doctor takes sleep for a fault: %s", found)
	}

	began := time.Now()
	p.patch(`{"sleeping": null}`).OK()
	p.awaitCondition(v1alpha1.Available, "Serving")
	t.Logf("it took %.1f s to wake", time.Since(began).Seconds())
	belongings.WantKept()
	if after := p.awaitSettled(size); after.Endpoint != before.Endpoint ||
		after.Members[0].Name != before.Members[0].Name {
		t.Errorf("it woke as %+v, and was %+v", after, before)
	}
}

// A mesh adds a container whose name sorts before the program's.
const injector = `
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: mesh}
spec:
  reinvocationPolicy: Never
  failurePolicy: Fail
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ` + namespace + `}}
    objectSelector: {matchLabels: {garboard.dev/part: scheduler}}
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        [JSONPatch{op: "add", path: "/spec/containers/0", value: Object.spec.containers{
          name: "aaa", image: "` + testbed.ToolboxImage + `",
          command: ["sh", "-c", "trap exit TERM; while sleep 1; do :; done"],
          resources: Object.spec.containers.resources{limits: {"memory": "16Mi"}},
          securityContext: Object.spec.containers.securityContext{allowPrivilegeEscalation: false,
            capabilities: Object.spec.containers.securityContext.capabilities{drop: ["ALL"]}}}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: mesh}
spec: {policyName: mesh}`

const furnishedSpec = `
  backup: {schedule: "@every 20s", keep: 1}
  metrics: {enabled: true}
  pods:
    labels: {team: a}
    annotations: {note: b}
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [zone-a]}]}]
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway}]
    resources:
      {etcd: &limited {limits: {memory: 512Mi}}, apiserver: *limited, controller-manager: *limited, scheduler: *limited,
       gateway: *limited, backups: *limited}
  apiServer:
    extraArgs: [--token-auth-file=/tokens/tokens.csv, --audit-log-path=/audit/log]
    auditPolicy: {rules: [{level: Metadata, users: [robot]}]}
    env: [{name: GOGC, value: "150"}]
    volumes: [{name: tokens, secret: {secretName: tokens}}, {name: audit, emptyDir: {}}]
    volumeMounts: [{name: tokens, mountPath: /tokens}, {name: audit, mountPath: /audit}]
    sidecars:
    - name: shipper
      image: ` + testbed.ToolboxImage + `
      command: [sh, -c, "trap exit TERM; while sleep 1; do cat /audit/log; done"]
      resources: *limited
      volumeMounts: [{name: audit, mountPath: /audit}]
`

func TestAPlaneWithSidecarsRunsUnderAQuotaAndAMesh(t *testing.T) {
	p := ownPlane(t, "furnished")
	p.host.Apply(injector).OK()
	p.kubectl("create", "quota", "limits", "--hard=limits.memory=16Gi").OK()
	t.Cleanup(func() {
		p.kubectl("delete", "quota/limits", "secret/tokens", "mutatingadmissionpolicybinding/mesh").OK()
	})
	p.apply(single, furnishedSpec)
	harness.Eventually(t, func() error { return p.garboard("status").Ended(1, "needs the Secret tokens") })
	p.kubectl("create", "secret", "generic", "tokens", "--from-literal=tokens.csv=from-a-secret,robot,1").OK()
	status := p.awaitSettled(single)
	for _, pod := range p.pods() {
		if pod.Labels["team"] != "a" || pod.Annotations["note"] != "b" || p.node(pod.Spec.NodeName).Zone() != "zone-a" {
			t.Errorf("%s is on %s with %v and %v", pod.Name, pod.Spec.NodeName, pod.Labels, pod.Annotations)
		}
	}
	p.cluster().WithToken("from-a-secret").Kubectl("auth", "whoami").OK("robot")
	harness.Eventually(t, func() error {
		return p.garboard("logs", "-c", status.APIServers[0].Name+"-shipper").Err(`"username":"robot"`)
	})
	p.host.Await("claim://", "get", "controlplane", p.name, "-n", namespace, "-o",
		"jsonpath={.status.lastBackup.location}")

	t.Log("Every replica of the operator relays each part's metrics.")
	const relay = "/api/v1/namespaces/garboard-system/services/garboard-operator:metrics/proxy/planes/"
	for instance, metric := range map[string]string{
		status.Members[0].Name: "etcd_server_has_leader 1", status.APIServers[0].Name: "apiserver_request_total",
		status.ControllerManagers[0].Name: "workqueue_depth", status.Schedulers[0].Name: "scheduler_pending_pods",
	} {
		path := fmt.Sprintf("%s/%s/%s/metrics", namespace, p.name, instance)
		p.host.Kubectl("get", "--raw", relay+"targets").OK(path)
		p.host.Kubectl("get", "--raw", relay+path).OK(metric)
	}

	t.Log("The scheduler's own error is reported, although the mesh's container runs.")
	p.kubectl("get", "pod", p.podOf(status.Schedulers[0]), "-o", "jsonpath={.spec.containers[0].name}").OK("aaa")
	p.patch(`{"scheduler": {"extraArgs": ["--no-such-flag=1"]}}`).OK()
	p.awaitCondition(v1alpha1.Degraded, "CannotStart")
	p.garboard("status").OK("unknown flag: --no-such-flag")
}

func TestAPlaneStartsInOpenShiftsDefaultNamespace(t *testing.T) {
	downShared(t)
	_, cluster := host(t)
	const uids = "openshift.io/sa.scc.uid-range"
	cluster.Kubectl("annotate", "namespace", "default", uids+"=1000000000/10000").OK()
	t.Cleanup(func() {
		cluster.Garboard("delete", "--hosted", "--yes").OK()
		cluster.Kubectl("annotate", "namespace", "default", uids+"-").OK()
	})
	cluster.Garboard("up", "--hosted", "--image-registry", testbed.Registry).OK()
}

func TestALargerSizeExpandsAClaimOrReplacesItsMember(t *testing.T) {
	const class = "growing"
	p := ownPlane(t, "growing")
	p.host.Apply("{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: " + class + "}, " +
		"provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer, " +
		"allowVolumeExpansion: true}").OK()
	harness.Must(t, p.bed.Node(1).AddVolume("growing-small", class, "1Gi"))
	p.apply(single, "  storage: {className: "+class+", size: 1Gi}\n  progressDeadline: 0s")
	first := p.awaitSettled(single).Members[0]
	claim := "pvc/" + p.podOf(first.InstanceStatus)
	belongings := p.cluster().Belongings()

	p.patch(`{"storage": {"size": "2Gi"}}`).OK()
	harness.Eventually(t, func() error { return p.garboard("status").Err("has 1Gi, and is being expanded to 2Gi") })
	// This is what a CSI driver's resizer does.
	p.kubectl("patch", claim, "--subresource=status", "-p", `{"status": {"capacity": {"storage": "2Gi"}}}`).OK()
	p.awaitNoWarning()

	t.Log("The class no longer expands, and has no larger volume either.")
	p.host.Kubectl("patch", "storageclass", class, "-p", `{"allowVolumeExpansion": false}`).OK()
	belongings.Undisturbed(func() {
		p.patch(`{"storage": {"size": "3Gi"}}`).OK()
		harness.Eventually(t, func() error {
			return p.garboard("status").Err("cannot be expanded to 3Gi", "the last was cancelled because")
		})
		p.awaitSettled(single)

		harness.Must(t, p.bed.Node(2).AddVolume("growing-large", class, "4Gi"))
		p.patch(`{"storage": {"size": "4Gi"}, "progressDeadline": null}`).OK()
		p.awaitReplaced(first.InstanceStatus)
		p.awaitSettled(single)
	})
	p.awaitNoWarning()
	p.kubectl("get", "pvc", "-l", "garboard.dev/control-plane="+p.name).OK("4Gi")
	belongings.WantKept()
}

// awaitNoWarning allows the one about an old version of Kubernetes.
func (p plane) awaitNoWarning() {
	p.t.Helper()
	harness.Eventually(p.t, func() error {
		status := p.status()
		other := func(warning string) bool { return !strings.Contains(warning, "security fixes") }
		if status.Endpoint == "" || slices.ContainsFunc(status.Warnings, other) {
			return fmt.Errorf("it is still warned: %q", status.Warnings)
		}
		return nil
	})
}

//go:build e2e

package e2e_test

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	provider "github.com/garboard/garboard/internal/clusterapi/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

const outer = "garboardcontrolplane"

func TestClusterAPIMakesAClusterWithWorkers(t *testing.T) {
	w := newManagement(t).newWorkload("shop", "shop")
	w.create(kubeletVersion, 1, "")
	w.awaitField("machinedeployment", ".status.availableReplicas", "1")
	w.awaitSettled(1)
	described := w.describe().OK("Cluster shop/shop", "GarboardControlPlane shop/shop", "Machine shop/").Stdout
	if t.Log(described); strings.Contains(described, "False") || strings.Contains(described, "Unknown") {
		t.Error("not all is ready")
	}

	t.Log("A pod runs, and is reached through the tunnel.")
	w.runApp()

	t.Log("Commands refuse what Cluster API would undo, and the Cluster's deletion follows the policy.")
	w.garboard("set", "--availability=ha").Refuses("belongs to the GarboardControlPlane shop")
	w.Garboard("status", "shop", "--hosted", "-n", w.name).Refuses("its control plane is named shop-8d9001")
	w.garboard("delete", "--yes").Refuses("delete its Cluster")
	w.kubectl("delete", "cluster", "shop", "--timeout=3m").OK()
	w.await("No resources found", "get", "controlplanes,pods,services,pvc,secrets")
}

func (w workload) runApp() space {
	apps := space{w.tenant(), "default"}
	apps.apply(apps.workload("Deployment", 1, podSpec("echo hello; exec sleep 1000", "")))
	apps.await("hello", "logs", "deployment/app")
	return apps
}

func TestClusterAPIChangesATopologyWithNoFailedRequest(t *testing.T) {
	const from, to, absent = "1.33.4", kubeletVersion, "1.33.99"
	m := newManagement(t)
	harness.Must(t, m.bed.AddKubernetes(from, harness.Binaries(t, from)))
	w := m.newWorkload("fleet", "7"+strings.Repeat("x", 62))
	w.createFromClass(from, 1)
	w.awaitField("machinedeployment", ".status.availableReplicas", "1")
	w.awaitSettled(1)
	tenant := w.tenant()
	awaitKubelets := func(version string) {
		tenant.Await("<v"+version+">", "get", "nodes", "-o", "jsonpath=<{.items[*].status.nodeInfo.kubeletVersion}>")
	}
	awaitKubelets(from)
	setVersion := func(version string) harness.Result {
		return w.patch("cluster", `{"topology": {"version": "v`+version+`"}}`)
	}

	tenant.Undisturbed(func() {
		for _, replicas := range []int{3, 1} {
			w.patch("cluster", fmt.Sprintf(`{"topology": {"controlPlane": {"replicas": %d}}}`, replicas)).OK()
			w.awaitSettled(replicas)
		}
	})

	t.Log("A version that does not exist is named, is never reported as running, and can be taken back.")
	tenant.Undisturbed(func() {
		setVersion(absent).OK()
		w.awaitCondition("cluster", "RollingOut", "True", "kube-apiserver:v"+absent)
		w.awaitField(outer, ".status.versions[*].version", "v"+from)
		w.awaitCondition("cluster", "ControlPlaneAvailable", "True")
		const unchecked = "unsafe.topology.cluster.x-k8s.io/disable-update-version-check"
		w.kubectl("annotate", "cluster", w.cluster, unchecked+"=").OK()
		setVersion(from).OK()
		w.patch(outer, `{"version": "v`+from+`"}`).OK()
		w.kubectl("annotate", "cluster", w.cluster, unchecked+"-").OK()
		w.awaitSettled(1)
	})

	t.Log("The workers follow an upgrade.")
	tenant.Undisturbed(func() {
		setVersion(to).OK()
		w.awaitField(outer, ".status.versions[*].version", "v"+to)
		awaitKubelets(to)
		w.awaitSettled(1)
	})
}

func TestClusterAPIGetsWhatItsContractPromises(t *testing.T) {
	m := newManagement(t)
	run := func(name string, test func(workload)) {
		t.Run(name, func(t *testing.T) {
			m := m
			m.Cluster = m.In(t)
			test(m.newWorkload(strings.ToLower(name), "a"))
		})
	}
	run("Changes", wantChangesApplied)
	run("Supplied", wantSuppliedCAAndEndpoint)
	run("Machine", wantMachineDrainedAndReplaced)
	run("Recreated", wantDataKeptWithoutTheClustersDeletion)
	run("Move", wantMoveRefused)
}

func (w workload) secret(purpose, key string) string {
	encoded := w.kubectl("get", "secret", w.cluster+"-"+purpose, "-o",
		"jsonpath={.data."+strings.ReplaceAll(key, ".", `\.`)+"}").OK().Stdout
	decoded, err := base64.StdEncoding.DecodeString(encoded)
	harness.Must(w.T, err)
	return string(decoded)
}

func wantChangesApplied(w workload) {
	t := w.T
	w.create(kubeversion.Default, 0, "")
	w.awaitSettled(1)
	w.Apply(w.generate("cluster-template.yaml", kubeversion.Default, 0), "--server-side", "--dry-run=server").OK()
	w.patch(outer, `{"emulatedVersion": "1.36"}`).Exits(1, "do not know emulation")
	w.patch(outer, `{"availabilityPolicy": "HighlyAvailable"}`).Exits(1, "set replicas")
	w.patch(outer, `{"apiServer": {"extraArgs": ["--etcd-servers=x"]}}`).Exits(1, "Garboard owns this flag")
	w.patch(outer, `{"version": "`+kubeversion.Default+`"}`).OK()
	w.awaitField(outer, ".spec.version", "v"+kubeversion.Default)
	w.kubectl("scale", outer, "a", "--replicas=2").Exits(1, "Unsupported value")

	t.Log("Whoever may not create pods cannot get a sidecar this way either.")
	w.kubectl("create", "role", "editor", "--verb=get,patch", "--resource=garboardcontrolplanes").OK()
	w.kubectl("create", "rolebinding", "editor", "--role=editor", "--user=editor").OK()
	w.kubectl("patch", outer, "a", "--as=editor", "--type=merge",
		"-p", `{"spec": {"apiServer": {"env": [{"name": "A"}]}}}`).Exits(1, "only a user who may create pods")

	t.Log("A pause of either kind holds a change back.")
	w.patch("cluster", `{"paused": true}`).OK()
	w.awaitCondition(outer, "Paused", "True")
	w.kubectl("annotate", outer, "a", "cluster.x-k8s.io/paused=").OK()
	w.patch("cluster", `{"paused": false}`).OK()
	w.kubectl("scale", outer, "a", "--replicas=3").OK()
	w.awaitCondition(outer, "Paused", "True", `"observedGeneration":`+w.field(outer, ".metadata.generation"))
	if policy := w.field("controlplane", ".spec.availabilityPolicy"); policy != "SingleReplica" {
		t.Errorf("a paused plane has become %s", policy)
	}
	w.kubectl("annotate", outer, "a", "cluster.x-k8s.io/paused-").OK()
	w.awaitCondition("cluster", "ScalingUp", "True")
	w.awaitSettled(3)
	w.kubectl("scale", outer, "a", "--replicas=1").OK()
	w.awaitSettled(1)

	t.Log("The Secrets follow a renewal and a rotation.")
	before, kubeconfig := w.tenant(), w.secret("kubeconfig", "value")
	w.garboard("rotate-certs").OK()
	if w.secret("kubeconfig", "value") == kubeconfig {
		t.Error("the kubeconfig has not been renewed")
	}
	awaitPublicKeys := func(count int) {
		for _, purpose := range []string{"ca", "etcd", "proxy", "sa"} {
			harness.Eventually(t, func() error {
				if found := strings.Count(w.secret(purpose, "tls.crt"), "BEGIN"); found != count {
					return fmt.Errorf("a-%s has %d certificates or keys, not %d", purpose, found, count)
				}
				return nil
			})
		}
	}
	w.garboard("rotate-keys").OK()
	awaitPublicKeys(2)
	w.garboard("rotate-keys", "--finish").OK()
	awaitPublicKeys(1)
	before.WhoAmI().Exits(1)
	w.tenant().Kubectl("get", "namespaces").OK()
	w.awaitSettled(1)

	t.Log("A CA that is applied over the copy is used.")
	own, err := pki.NewAuthority("own", time.Now())
	harness.Must(t, err)
	replacement := w.kubectl("create", "secret", "generic", "a-ca", "--type=cluster.x-k8s.io/secret",
		"--from-literal=tls.crt="+string(own.Cert), "--from-literal=tls.key="+string(own.Key),
		"--dry-run=client", "-o", "yaml").OK().Stdout
	w.Apply(replacement, "--server-side", "--force-conflicts").OK()
	w.awaitField("controlplane", ".status.keys.phase", "AwaitingFinish")
	if w.secret("ca", "tls.key") != string(own.Key) {
		t.Error("the user's key has been overwritten")
	}

	t.Log("With no API server, neither object is available, and doctor names the cause.")
	w.Kubectl("cordon", "-l", "kubernetes.io/hostname").OK()
	defer w.Kubectl("uncordon", "-l", "kubernetes.io/hostname")
	w.kubectl("delete", "pods", "-l", "garboard.dev/part=apiserver").OK()
	w.awaitCondition(outer, "Available", "False", "no API server is ready")
	w.awaitCondition("cluster", "ControlPlaneAvailable", "False", "no API server is ready")
	harness.Eventually(t, func() error {
		return w.Garboard("doctor", "-n", w.name).Ended(1, "Cluster "+w.name+"/a", "unschedulable")
	})
}

func wantSuppliedCAAndEndpoint(w workload) {
	authority, err := pki.NewAuthority("supplied", time.Now())
	harness.Must(w.T, err)
	w.apply(tlsSecret("a-ca", authority.Pair))
	w.create(kubeletVersion, 1, "endpointFromInfrastructure: true")
	w.awaitCondition("cluster", "ControlPlaneAvailable", "False", "lacks the label")
	w.kubectl("label", "secret", "a-ca", "cluster.x-k8s.io/cluster-name=a").OK()

	w.T.Log("The plane starts, and publishes no endpoint of its own.")
	w.awaitCondition("cluster", "ControlPlaneAvailable", "False", "waiting for the infrastructure provider")
	address := w.m.bed.Node(testbed.Nodes).Address()
	w.patch("bedcluster", fmt.Sprintf(`{"controlPlaneEndpoint": {"host": %q, "port": 31443}}`, address)).OK()
	w.awaitField("machinedeployment", ".status.availableReplicas", "1")
	w.awaitSettled(1)
	w.tenant().Kubectl("config", "view", "--raw").OK("https://"+address+":31443",
		base64.StdEncoding.EncodeToString(authority.Cert))
	w.tenant().Kubectl("get", "nodes").OK("Ready")
	if w.secret("ca", "tls.key") != string(authority.Key) || w.field("secret", ".metadata.ownerReferences") != "" {
		w.T.Error("the user's Secret has been changed")
	}

	w.T.Log("A port that the plane does not serve is reported.")
	w.patch(outer, `{"endpoint": {"exposure": "NodePort", "nodePort": 31444}}`).OK()
	w.awaitCondition(outer, "Available", "False", "WrongEndpoint", ":31443", "31444")
	w.patch(outer, `{"endpoint": {"nodePort": null}}`).OK()
	w.awaitCondition(outer, "Available", "True")
}

func wantMachineDrainedAndReplaced(w workload) {
	w.create(kubeletVersion, 1, "")
	w.awaitField("machinedeployment", ".status.availableReplicas", "1")
	apps := w.runApp()
	apps.apply(budget("app", "minAvailable: 1"))

	w.T.Log("The deletion of a Machine respects a budget, and removes its Node.")
	node := w.field("machine", ".status.nodeRef.name")
	w.kubectl("delete", "machines", "--all", "--wait=false").OK()
	w.awaitCondition("machine", "Deleting", "True", "disruption budget")
	apps.kubectl("delete", "pdb", "app").OK()
	harness.Eventually(w.T, func() error { return apps.Kubectl("get", "node", node).Ended(1, "NotFound") })

	w.T.Log("A settled plane passes the checks that come before a new Machine.")
	apps.await("hello", "logs", "deployment/app")
}

func wantDataKeptWithoutTheClustersDeletion(w workload) {
	w.create(kubeversion.Default, 0, "")
	w.awaitSettled(1)
	w.tenant().Kubectl("create", "configmap", "kept").OK()
	w.kubectl("delete", outer, "a", "--cascade=foreground", "--timeout=2m").OK()
	w.await("only the GarboardControlPlane was deleted", "get", "events", "--field-selector=reason=DataKept")
	w.create(kubeversion.Default, 0, "")
	w.awaitSettled(1)
	w.awaitCondition(outer, "Degraded", "False")
	w.tenant().Kubectl("get", "configmap", "kept").OK()

	w.T.Log("A Cluster's port that no node port can have is named.")
	w.patch("cluster", `{"controlPlaneEndpoint": {"port": 6443}}`).OK()
	w.awaitCondition(outer, "Available", "False", "Cluster's")
}

func wantMoveRefused(w workload) {
	t := w.T
	w.create(kubeversion.Default, 0, "")
	w.awaitSettled(1)
	w.tenant().Kubectl("create", "configmap", "kept").OK()

	machine := harness.NewMachine(t)
	machine.Garboard("up").OK()
	target := w.m
	target.Cluster = machine.Cluster()
	target.initialize()
	moving := w.m.clusterctlCommand("move", "-n", w.name, "--to-kubeconfig", target.Kubeconfig)
	harness.Start(t, moving).Await("Move blocked")
	harness.Must(t, moving.Process.Kill())
	machine.Garboard("down").OK()
	w.patch("cluster", `{"paused": false}`).OK()

	t.Log("A copy, which no annotation can refuse, does not start empty.")
	dir, copied := t.TempDir(), w.m.newWorkload("copy", "a")
	w.m.clusterctl("move", "-n", w.name, "--to-directory", dir).OK()
	files, err := filepath.Glob(filepath.Join(dir, "*"))
	harness.Must(t, err)
	for _, file := range files {
		w.m.write(file, strings.ReplaceAll(w.m.read(file), `"namespace":"`+w.name+`"`, `"namespace":"copy"`))
	}
	backup := filepath.Join(t.TempDir(), "a.tar")
	w.garboard("backup", "--to", backup).OK()
	w.m.clusterctl("move", "--from-directory", dir).OK()
	copied.awaitCondition(outer, "Available", "False", "DataMissing")
	copied.kubectl("get", "pods,pvc").OK("No resources found")

	t.Log("What a move does to the source keeps the data, although the policy is Delete.")
	w.kubectl("annotate", outer, "a", "clusterctl.cluster.x-k8s.io/delete-for-move=").OK()
	w.kubectl("delete", "cluster", "a", "--timeout=2m").OK()
	w.await("No resources found", "get", "pods,services")
	plane := provider.PlaneName("a")
	w.kubectl("get", "secret/"+plane+"-keys", "secret/"+plane+"-state", "pvc/"+plane+"-etcd-1").OK()

	t.Log("The copy starts from the backup.")
	copied.garboard("restore", "--from", backup, "--yes").OK()
	copied.awaitSettled(1)
	copied.tenant().Kubectl("get", "configmap", "kept").OK()
}

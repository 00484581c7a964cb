//go:build e2e

package e2e_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

// updateNode runs the command as root would. The bed's nodes have no systemd, and start a kubelet that ends again.
func updateNode(t testing.TB, worker testbed.Node, command string) {
	const systemctl = `mkdir -p /run/node/bin; PATH=/run/node/bin:$PATH
printf '#!/bin/sh\nbusybox killall kubelet\n' > /run/node/bin/systemctl; chmod +x /run/node/bin/systemctl
`
	harness.Run(t, worker.Command("sh", "-c", systemctl+command)).OK("the node is updated")
}

// runCaller starts a pod that calls the API with its token all the time. It reads its CA only once.
func (c *tenant) runCaller(name string) (wantNoFailure func()) {
	c.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {nodeName: %s,
	  hostNetwork: true, terminationGracePeriodSeconds: 0, containers: [{name: main, image: %s, args: [%q]}]}}`,
		name, c.workers[0].Name(), extensionImage, strings.TrimPrefix(c.status().Endpoint, "https://"))).OK()
	c.Await("reached", "logs", name)
	readySince := []string{"get", "nodes", "-o", `jsonpath={..conditions[?(@.type=="Ready")].lastTransitionTime}`}
	c.Kubectl("wait", "nodes", "--all", "--for=condition=Ready").OK()
	before := c.Kubectl(readySince...).OK().Stdout
	return func() {
		c.T.Helper()
		// This passes through the tunnel, and shows that the kubelet accepts the API server.
		log := c.Kubectl("logs", name).OK().Stdout
		c.T.Logf("the pod made %d calls", strings.Count(log, "\n"))
		if _, failure, failed := strings.Cut(log, "FAILED"); failed {
			c.T.Errorf("a call of the pod failed: %.300s", failure)
		}
		c.Kubectl(readySince...).OK(before)
	}
}

func (c *tenant) rotateAllKeys() {
	t, worker := c.T, newWorker(c.T, c.bed)
	c.workers = append(c.workers, worker)
	harness.Must(t, c.bed.Distribute(extensionImage, harness.Build(t, "test/extension"), worker))
	harness.Must(t, worker.Kubeadm(c.run("join-command").OK().Stdout))
	file, belongings := filepath.Join(t.TempDir(), "before.tar"), c.Belongings()
	c.run("backup", "--to", file).OK()
	c.Cluster = c.Frozen()
	old, oldToken, wantNoFailure := c.Cluster, c.Token(), c.runCaller("before")
	c.Undisturbed(func() { c.run("rotate-keys").OK() })
	wantNoFailure()

	t.Log("The node and the pod are named until each is dealt with. Garboard restarts its own agent.")
	c.Cluster = harness.Cluster{T: t, Kubeconfig: harness.File(t, "kubeconfig", c.run("kubeconfig").OK().Stdout)}
	c.run("rotate-keys", "--finish").Exits(1, "- "+worker.Name(), "- default/before", "--update")
	updateNode(t, worker, c.run("join-command", "--update").OK().Stdout)
	c.Kubectl("delete", "pod", "before").OK()
	wantNoFailure = c.runCaller("after")
	c.Undisturbed(func() { c.run("rotate-keys", "--finish").OK("has retired its old keys") })
	wantNoFailure()
	old.WhoAmI().Exits(1, "must be logged in")
	oldToken.WhoAmI().Exits(1, "must be logged in")
	c.Kubectl("get", "secrets", "-A").OK()
	c.Kubectl("delete", "pod", "after", "--timeout=1m").OK()

	t.Log("A backup from before brings its own keys back.")
	c.run("restore", "--from", file, "--yes").OK()
	belongings.WantBack()
}

func TestALocalPlaneRotatesItsKeysUnderANodeAndAPod(t *testing.T) {
	localTenant(t, tunnelWith(testbed.GarboardImage)).rotateAllKeys()
}

func TestAHostedPlaneRotatesItsKeysUnderANodeAndAPod(t *testing.T) {
	size, err := spec.ParsePolicy(*policy)
	harness.Must(t, err)
	hostedTenant(t, tunnelWith(testbed.GarboardImage)+"  availabilityPolicy: "+string(size)+"\n").rotateAllKeys()
}

func TestANodeOfAnAdoptedClusterIsReadyAgainUntouched(t *testing.T) {
	bed, _ := host(t)
	old, m, worker := harness.StartKubeadm(t, testbed.HubAddress, "etcd-3.5", "/registry"), harness.NewMachine(t),
		newWorker(t, bed)
	join := old.Command(harness.Tool(t, "kubeadm"), "token", "create", "--print-join-command", "--kubeconfig",
		old.Kubeconfig)
	harness.Must(t, worker.Kubeadm(harness.Run(t, join).OK().Stdout))
	runTalker(old.Cluster, worker)
	old.Kubectl("wait", "pod/talker", "--for=condition=Ready", "--timeout=2m").OK()
	adopt := []string{"adopt", "--snapshot", old.Stop(), "--pki", old.PKI}
	m.Garboard(adopt...).Refuses("has 1 Node", "--listen")
	m.Garboard(append(adopt, "--listen", old.Address, "-f",
		harness.SpecFile(t, tunnelWith(testbed.GarboardImage)))...).OK()

	// The agent is a new pod, so the kubelet has heard from the new plane if this works.
	old.Await("still here", "logs", "talker", "--tail=1")
	old.Kubectl("wait", "nodes", "--all", "--for=condition=Ready").OK()
	old.Kubectl("get", "pod", "talker", "-o", "jsonpath=restarts={..restartCount}").OK("restarts=0")
	old.Kubectl("get", "endpoints", "kubernetes", "-o", "jsonpath=[{..ip}]").OK("[" + testbed.HubAddress + "]")
}

// putCA writes a Secret as cert-manager does.
func (p plane) putCA() {
	chain, key, _ := harness.Intermediate(p.t, "CA:true")
	p.host.Apply(p.kubectl("create", "secret", "tls", "company-ca", "--cert", chain, "--key", key, "--dry-run=client",
		"-o", "yaml").OK().Stdout).OK()
}

func TestAHostedPlaneFollowsItsCASecretAndStartsFromADeclaredBackup(t *testing.T) {
	p, s3 := ownPlane(t, "declared"), harness.StartS3(t, testbed.HubAddress)
	identity, recipient := harness.AgeKey(t)
	p.storeS3Credentials()
	p.allowBackupsTo(s3.URL)
	p.kubectl("create", "secret", "generic", "age", "--from-file=identity="+identity).OK()
	t.Cleanup(func() { p.kubectl("delete", "secret", "age", "company-ca").OK() })
	const location = "s3://" + harness.S3Bucket + "/planes"
	wanted := fmt.Sprintf(`  keys: {caSecret: company-ca}
  backup: {schedule: "@daily", keep: 9, continuous: true, recipients: [%s], to: %q,
    s3: {endpoint: %q, credentialsSecret: s3}}
`, recipient, location, s3.URL)
	p.apply(single, wanted)
	harness.Eventually(t, func() error { return p.garboard("status").Ended(1, "waiting for the Secret company-ca") })
	p.putCA()
	p.awaitSettled(single)
	old := p.cluster()
	p.host.Kubectl(operatorMetrics(p.host)...).OK(`backup_at_risk_seconds{plane="declared"`)

	t.Log("A changed Secret starts a rotation.")
	old.Undisturbed(func() {
		p.putCA()
		harness.Eventually(t, func() error { return p.garboard("status").Err("the old key ca is still trusted") })
	})
	renewed := p.cluster()
	renewed.Kubectl("create", "secret", "generic", "last-word").OK()
	time.Sleep(10 * time.Second)
	p.garboard("backups", "--verify", "--identity", identity).OK("Any moment can be restored")

	t.Log("The plane is deleted with its data, and declared again.")
	p.garboard("delete", "--yes").OK()
	p.apply(single, wanted+"  restoreFrom: {location: "+location+"}\n")
	p.awaitCondition(v1alpha1.Degraded, "CannotRestore")
	p.garboard("status").Exits(1, "identitySecret")
	p.patch(`{"restoreFrom": {"identitySecret": "age"}}`).OK()
	p.awaitSettled(single)
	renewed.Kubectl("get", "secret", "last-word").OK()
	old.Kubectl("get", "secret", "last-word").OK()

	t.Log("Backups on a claim come with a warning, and can be copied out.")
	p.patch(
		`{"backup": {"schedule": "@every 5s", "continuous": null, "to": null, "s3": null}, "restoreFrom": null}`).OK()
	harness.Eventually(t, func() error { return p.garboard("status").Err("deleted with its namespace", "claim://") })
	p.patch(`{"backup": {"schedule": "@yearly"}}`).OK()
	dir := t.TempDir()
	p.garboard("backups", "--copy-to", dir).OK("Copied")
	p.host.Garboard("backups", "--from", dir, "--verify", "--identity", identity).OK("_scheduled.tar.age")
	t.Cleanup(func() { p.kubectl("delete", "pvc", "declared-backups", "--wait=false").OK() })
}

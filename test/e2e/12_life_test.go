//go:build e2e

package e2e_test

import (
	"flag"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

var policy = flag.String("policy", "single", "the size of the plane in the tests of upgrades and of sleep")

// downShared has nothing to do if there is no shared plane.
func downShared(t *testing.T) {
	_, cluster := host(t)
	cluster.Garboard("down", "shared", "--hosted", "-n", namespace)
}

// ownPlane is one that no other test uses. The shared one goes down, to leave it the machine.
func ownPlane(t *testing.T, name string) plane {
	p := newPlane(t, name)
	downShared(t)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(p.garboard("status"), p.garboard("logs"), planeLogs(p.host))
		}
		p.garboard("delete", "--yes").OK()
	})
	return p
}

// databaseBytes reads the operator's metric.
func (p plane) databaseBytes() float64 {
	metrics := p.host.Kubectl(operatorMetrics(p.host)...).OK().Stdout
	found := regexp.MustCompile(`database_size_bytes\{plane="` + p.name + `".* (\S+)`).FindStringSubmatch(metrics)
	bytes, err := strconv.ParseFloat(found[1], 64)
	harness.Must(p.t, err)
	return bytes
}

func TestAHostedUpgradeRotationAndDefragmentationFailNoRequest(t *testing.T) {
	older := harness.Binaries(t, harness.OlderVersion)
	p := ownPlane(t, "life")
	harness.Must(t, p.bed.AddKubernetes(harness.OlderVersion, older))
	harness.Must(t, p.bed.AddKubernetes(harness.Version, harness.Binaries(t, harness.Version)))
	size, err := spec.ParsePolicy(*policy)
	harness.Must(t, err)
	p.apply(size, "  version: "+harness.OlderVersion+"\n  apiServer: {extraArgs: [--etcd-compaction-interval=5s]}")
	p.awaitSettled(size)
	cluster := p.cluster()

	t.Log("A kubelet that is too old is found by the command line, and by the operator.")
	remove := cluster.Node("old", "v1.30.4")
	p.garboard("set", "--version", harness.Version).Refuses("the node old has v1.30.4")
	p.patch(`{"version": "` + harness.Version + `"}`).OK()
	p.awaitCondition(v1alpha1.Degraded, "InvalidSpec")
	p.patch(`{"version": "` + harness.OlderVersion + `"}`).OK()
	remove()

	p.undisturbed(func() { cluster.UpgradeBothWays(p.garboard, harness.OlderVersion, harness.Version) })
	before := p.status()
	p.undisturbed(func() { p.garboard("rotate-certs").OK() })
	if after := p.status(); !after.CertificatesExpire.After(before.CertificatesExpire.Time) {
		t.Errorf("the certificates expire at %s as before", after.CertificatesExpire)
	}

	empty, refused := cluster.Fill(115)
	harness.Must(t, refused)
	// The sizes are those of the operator's last pass.
	var full float64
	harness.Eventually(t, func() error {
		if full = p.databaseBytes(); full < 115<<20 {
			return fmt.Errorf("the database has only %.0f bytes", full)
		}
		return nil
	})
	p.undisturbed(func() {
		empty()
		harness.Eventually(t, func() error {
			now := p.databaseBytes()
			if full = max(full, now); now == full {
				return fmt.Errorf("the database still has %.0f bytes", now)
			}
			return nil
		})
		p.awaitSettled(size)
	})
	p.garboard("logs").OK("defragment etcd-")

	t.Log("The refusal to go back names the backup that can, which is on a claim that outlives the plane.")
	wayBack := before.LastBackup.Location
	p.garboard("set", "--version", harness.OlderVersion).Refuses(wayBack)
	p.garboard("delete", "--yes").OK()
	p.garboard("restore", "--from", wayBack, "--availability", "single").OK()
	cluster.Kubectl("get", "--raw", "/version").OK(harness.OlderVersion)
}

func TestAHostedPlaneIsRestoredAndRecovered(t *testing.T) {
	p := ownPlane(t, "saved")
	p.apply(single, "")
	p.awaitSettled(single)
	file, belongings := filepath.Join(t.TempDir(), "plane.tar"), p.cluster().Belongings()
	p.garboard("backup", "--to", file).OK()
	belongings.Diverge()
	p.garboard("delete", "--yes").OK()
	p.garboard("restore", "--from", file, "--availability", "ha").OK()
	belongings.WantBack()

	t.Log("Two of three members lose their volumes.")
	p.cluster().Kubectl("create", "configmap", "last-word").OK()
	members := p.awaitSettled(ha).Members
	doomed := []string{"delete", "--wait=false"}
	for _, member := range members[:2] {
		doomed = append(doomed, "pvc/"+p.podOf(member.InstanceStatus), "pod/"+p.podOf(member.InstanceStatus))
	}
	p.kubectl(doomed...).OK()
	p.awaitCondition(v1alpha1.Available, "QuorumLost")
	p.garboard("recover").Exits(2, "rebuilds from "+members[2].Name, "add --yes")
	p.garboard("recover", "--yes").OK("may be missing")
	p.awaitSettled(ha)
	belongings.WantBack()
	p.cluster().Kubectl("get", "configmap", "last-word").OK()
}

// storeS3Credentials keeps the Secret s3 until the test ends.
func (p plane) storeS3Credentials() {
	p.kubectl("create", "secret", "generic", "s3",
		"--from-literal=AWS_ACCESS_KEY_ID="+harness.S3KeyID, "--from-literal=AWS_SECRET_ACCESS_KEY="+harness.S3Secret).
		OK()
	p.t.Cleanup(func() { p.kubectl("delete", "secret", "s3").OK() })
}

// allowBackupsTo gives both of the permissions that backups to S3 need.
func (p plane) allowBackupsTo(endpoint string) {
	p.kubectl("label", "--overwrite", "secret", "s3", "garboard.dev/backup-credentials=true").OK()
	p.host.Garboard("install", "--image", testbed.GarboardImage, "--backup-endpoints", endpoint).OK()
}

// scheduleTo is a patch for a backup every two seconds.
func scheduleTo(endpoint string) string {
	return fmt.Sprintf(`{"backup": {"schedule": "@every 2s", "keep": 2, "to": "s3://%s", `+
		`"s3": {"endpoint": %q, "credentialsSecret": "s3"}}}`, harness.S3Bucket, endpoint)
}

func TestABackupMovesBetweenAMachineAndACluster(t *testing.T) {
	p, m := ownPlane(t, "moved"), harness.NewMachine(t)
	p.apply(single, "")
	m.Garboard("up").OK()
	file, belongings := filepath.Join(t.TempDir(), "plane.tar"), m.Cluster().Belongings()
	m.Garboard("backup", "--to", file).OK()
	m.Garboard("delete", "--yes").OK()

	t.Run("with no operator the restore is withdrawn", func(t *testing.T) {
		before := p.awaitSettled(single)
		withoutOperator(t, p.host)
		harness.Must(t, p.garboard("restore", "--from", file, "--yes", "--timeout=3s").Ended(1, "withdrawn"))
		plane := harness.Decode[v1alpha1.ControlPlane](p.garboard("status", "-o", "json"))
		if plane.Spec.Requests.Restore != "" || plane.Status.Members[0] != before.Members[0] {
			t.Errorf("the plane is %+v", plane)
		}
	})

	t.Log("It replaces a hosted plane that has other keys.")
	endpoint := p.awaitSettled(single).Endpoint
	p.garboard("restore", "--from", file, "--yes").OK("point nodes and kubeconfigs at the new endpoint")
	belongings.WantAt(endpoint)
	p.kubectl("get", "pvc,secrets", "-l", "garboard.dev/set-aside").OK("moved-etcd-1", "moved-before-restore-")

	t.Log("That backs up to S3 on a schedule, and the result starts on the machine.")
	s3 := harness.StartS3(t, testbed.HubAddress)
	p.storeS3Credentials()
	p.allowBackupsTo(s3.URL)
	p.patch(scheduleTo(s3.URL)).OK()
	location := s3.AwaitRotated()
	p.patch(`{"backup": {"schedule": "@yearly"}}`).OK()
	p.host.Kubectl(operatorMetrics(p.host)...).OK(`last_backup_timestamp_seconds{plane="moved"`)
	m.Env = append(m.Env, s3.Env()...)
	m.Garboard("restore", "--from", location).OK("set spec.backup again")
	belongings.WantAt(m.Status().Endpoint)
}

func TestAHostedPlaneWhoseStateIsLostIsRestored(t *testing.T) {
	p := ownPlane(t, "stateless")
	p.apply(single, "")
	p.awaitSettled(single)
	file, belongings := filepath.Join(t.TempDir(), "plane.tar"), p.cluster().Belongings()
	p.garboard("backup", "--to", file).OK()
	p.garboard("down").OK()
	p.kubectl("delete", "secret", "stateless-state").OK()
	p.garboard("restore", "--from", file).Exits(2, "add --yes")
	p.garboard("restore", "--from", file, "--yes").OK()
	belongings.WantBack()
	p.kubectl("get", "pvc", "-l", "garboard.dev/set-aside").OK("stateless-etcd-1")
	p.kubectl("get", "secret", "stateless-restore").Exits(1, "NotFound")
}

func TestAHostedPlaneComesBackAfterItsCertificatesHaveExpired(t *testing.T) {
	p := ownPlane(t, "expired")
	const image = testbed.Registry + "/garboard:short-lived"
	harness.Must(t, p.bed.Distribute(image, harness.BuildWithValidity(t, time.Minute), p.bed.First(testbed.Nodes)...))
	p.host.Garboard("install", "--image", image).OK()
	p.apply(single, "")
	expiry := p.awaitSettled(single).CertificatesExpire.Time
	p.cluster().Kubectl("create", "configmap", "stored").OK()
	t.Run("with no operator they expire", func(t *testing.T) {
		withoutOperator(t, p.host)
		time.Sleep(time.Until(expiry))
	})
	harness.Eventually(t, func() error { return p.garboard("logs").Err("its certificates have expired") })
	harness.Eventually(t, func() error {
		status := p.status()
		if harness.Settled(status, 1) != nil || time.Until(status.CertificatesExpire.Time) < time.Hour {
			return fmt.Errorf("the plane is %+v", status)
		}
		return nil
	})
	p.cluster().Kubectl("get", "configmap", "stored").OK()
}

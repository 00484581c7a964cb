//go:build e2e

package e2e_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/garboard/garboard/internal/doctor"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

var record = flag.String("record", "", "a folder in which to keep the dumps of the incidents")

var incidentSpaces = []string{"voters", "tenant", "stuck", "pile", "leak"}

// provoke sets up five incidents at once.
func provoke(t *testing.T) harness.Cluster {
	bed, cluster := withWhereabouts(t)
	t.Cleanup(func() { uncordonAll(cluster) })
	voters, tenant, stuck := newSpace(cluster, "voters"), newSpace(cluster, "tenant"), newSpace(cluster, "stuck")
	pile, leak := newSpace(cluster, "pile"), newSpace(cluster, "leak")

	colocated := voters.workload("StatefulSet", 3, podSpec("", only("node-1")))
	voters.apply(strings.Replace(colocated, "name: main,", "name: main, ports: [{containerPort: 2380}],", 1))
	service := func(name string, port int) string {
		return fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %s}, "+
			"spec: {selector: {app: %[1]s}, ports: [{port: %d}]}}", name, port)
	}
	client := func(name, of string) string {
		spec := podSpec("wget -T 1 http://"+of+"/ ; exit 1", only("node-2"))
		const more = "env: [{name: DB_PASSWORD, value: hunter2}], readinessProbe: {tcpSocket: {port: 6443}},"
		spec = strings.Replace(spec, "name: main,", "name: main, "+more, 1)
		rename := strings.NewReplacer("name: app", "name: "+name, "case: tenant", "app: "+name)
		return rename.Replace(tenant.workload("Deployment", 1, spec))
	}
	tenant.apply(service("etcd-client", 2379), service("kube-apiserver", 6443),
		client("kube-apiserver", "etcd-client:2379"), client("kube-scheduler", "kube-apiserver:6443"),
		"{apiVersion: v1, kind: Secret, metadata: {name: keys}, stringData: {key: hunter2}}")

	stuck.apply(stuck.pod("registry", stuck.catalogSource(), podSpec("exec sleep 100002", only("node-3"))))
	stuck.awaitReady(1)
	freezeShim(t, bed, "100002")
	stuck.drain("node-3", "--force", "--timeout=1s").Exits(1)

	leak.leak("lost-1", "lost-2", "lost-3")
	leak.apply(leak.pod("waiting", "", podSpec("", onSmallPool)))

	harness.Must(t, bed.CollectGarbage(false))
	t.Cleanup(func() { harness.Must(t, bed.CollectGarbage(true)) })
	pile.apply(cronJob("report", "successfulJobsHistoryLimit: 0,", podSpec("true", "restartPolicy: Never,")))
	for run := range 3 {
		pile.runCron("report", run)
	}
	return cluster
}

// wantCauses is nil if a report has just these findings at warning or above, and skips those checks.
func wantCauses(r harness.Result, causes []string, skipped ...string) error {
	if err := r.Ended(1); err != nil {
		return err
	}
	report := harness.Decode[doctor.Report](r)
	var got []string
	for _, f := range report.Findings {
		// The bed's own replicas end up wherever the earlier tests' drains have left them.
		if f.Severity.AtLeast(doctor.Warning) && f.Check != "replicas-colocated" {
			got = append(got, f.ID)
		}
		namesClient := strings.Contains(fmt.Sprint(f.Affected), "Deployment tenant/kube-scheduler")
		if f.Check == "dependency-down" && !namesClient {
			return fmt.Errorf("the API server's client is not among %v", f.Affected)
		}
	}
	for _, check := range skipped {
		if !slices.ContainsFunc(report.Skipped, func(s doctor.Skipped) bool { return s.Check == check }) {
			return fmt.Errorf("want %s skipped, got %s", check, r)
		}
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(causes))) {
		return fmt.Errorf("want %v, got %v in %s", causes, got, r)
	}
	return nil
}

func TestDoctorNamesEachCauseOnceFromEverySource(t *testing.T) {
	cluster := provoke(t)
	all := []string{
		"quorum-colocated:StatefulSet/voters/app",
		"dependency-down:Service/tenant/etcd-client",
		"drain-blocked:Pod/stuck/registry",
		"job-pods-piling-up:CronJob/pile/report",
		"ip-leaked:IPPool/kube-system/" + smallPool,
	}
	harness.Eventually(t, func() error { return wantCauses(cluster.Garboard("doctor", "-o", "json"), all) })

	// A dump's time is up to a heartbeat early.
	stamp := cluster.Kubectl("-n", "stuck", "get", "pod/registry", "-o", "jsonpath={.metadata.deletionTimestamp}")
	deleted, err := time.Parse(time.RFC3339, stamp.OK().Stdout)
	harness.Must(t, err)
	time.Sleep(time.Until(deleted.Add(45 * time.Second)))

	dir := cmp.Or(*record, t.TempDir())
	examine := func(name string, flags ...string) harness.Result {
		return cluster.Garboard(append([]string{"doctor", "-o", "json", filepath.Join(dir, name)}, flags...)...)
	}
	save := func(name string, r harness.Result) {
		harness.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(r.OK().Stdout), 0o600))
	}

	archive := filepath.Join(dir, "gather.tar.gz")
	cluster.Garboard("gather", "--to", archive).OK("kubelet log")
	cluster.Garboard("gather", "--to", archive).Refuses("exists")
	harness.Must(t, wantCauses(examine("gather.tar.gz"), all))
	examine("gather.tar.gz", "--node", "node-3").
		Exits(1, "A drain of node-3 would be held by stuck/registry", "node-3_logs_kubelet.gz")
	harness.Run(t, exec.Command("tar", "-tzf", archive)).
		OK("/namespaces/tenant/core/pods.yaml", "/cluster-scoped-resources/core/nodes/node-1.yaml", "/main/main/logs/")
	content := harness.Run(t, exec.Command("tar", "-xzOf", archive)).OK().Stdout
	if strings.Contains(content, "hunter2") || strings.Contains(content, "kind: Secret") {
		t.Error("the archive has a credential")
	}

	const kinds = "nodes,leases,pods,services,deployments,replicasets,statefulsets,jobs,cronjobs,pdb,events," +
		"ippools,overlappingrangeipreservations"
	for _, format := range []string{"json", "yaml"} {
		save("get."+format, cluster.Kubectl("get", kinds, "-A", "-o", format))
		harness.Must(t, wantCauses(examine("get."+format), all))
	}

	oc := func(args ...string) {
		args = append([]string{"adm", "inspect", "--dest-dir", filepath.Join(dir, "inspect")}, args...)
		// It fails for what only OpenShift has, and keeps the rest.
		harness.Run(t, cluster.Command(harness.Tool(t, "oc"), args...))
	}
	oc("nodes,ippools", "-A")
	oc(append([]string{"namespaces"}, incidentSpaces...)...)
	harness.Must(t, wantCauses(examine("inspect"), all))

	t.Log("kubectl's dump has no Jobs, pools or time. The pool's exhaustion is all that its events show.")
	dump := []string{"cluster-info", "dump", "--namespaces", strings.Join(incidentSpaces, ",")}
	cluster.Kubectl(append(dump, "--output-directory", filepath.Join(dir, "cluster-info"))...).OK()
	save("cluster-info.txt", cluster.Kubectl(dump...))
	for _, name := range []string{"cluster-info", "cluster-info.txt"} {
		seen := []string{all[0], all[1], "ip-pool-exhausted:Node/node-4"}
		early := wantCauses(examine(name), seen, "job-pods-piling-up", "ip-leaked", "pod-stuck-terminating")
		if early != nil {
			harness.Must(t, wantCauses(examine(name), append(seen, all[2]), "job-pods-piling-up", "ip-leaked"))
		}
	}
}

func TestDoctorFindsNothingInAHealthyClusterOrARollout(t *testing.T) {
	_, cluster := host(t)
	s := newSpace(cluster, "rolling")
	s.apply(s.workload("Deployment", testbed.Nodes, podSpec("", "")), budget("app", "maxUnavailable: 1"))
	s.awaitReady(testbed.Nodes)
	s.kubectl("rollout", "restart", "deployment/app").OK()
	harness.Eventually(t, func() error {
		s.Garboard("doctor", "-n", s.name).OK("No findings")
		return s.kubectl("rollout", "status", "deployment/app", "--watch=false").Err("successfully")
	})
}

//go:build e2e

package e2e_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"

	"github.com/garboard/garboard/internal/install"
	"github.com/garboard/garboard/internal/reap"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

const (
	// smallPool has room for three pods.
	smallPool   = "10.201.4.240-29"
	onSmallPool = "nodeSelector: {kubernetes.io/hostname: node-4}, tolerations: [{key: whereabouts}],"
)

// withWhereabouts makes the real plugin the network of node-4, for the pods that tolerate its taint.
func withWhereabouts(t *testing.T) (testbed.Bed, harness.Cluster) {
	bed, cluster := host(t)
	node, cni := bed.Node(4), cluster.Whereabouts()
	cluster.Kubectl("taint", "node", node.Name(), "whereabouts:NoSchedule").OK()
	// containerd repeats a delete when it collects the sandbox, so those of some pods are lost for good.
	wrapper := "#!/bin/sh\ncase $CNI_COMMAND$CNI_ARGS in DEL*K8S_POD_NAME=lost-*) exit ;; esac\n" +
		"exec " + cni.Program + "\n"
	harness.Must(t, node.SetFile("/usr/lib/cni/whereabouts", wrapper))
	config := fmt.Sprintf(`{"cniVersion": "1.0.0", "name": "small", "plugins": [{"type": "ptp",
  "ipam": {%s, "range": "10.201.4.240/29", "range_start": "10.201.4.242", "range_end": "10.201.4.244",
  "gateway": "10.201.4.241"}}]}`, cni.Settings)
	harness.Must(t, node.SetFile("/etc/cni/net.d/05-whereabouts.conflist", config))
	t.Cleanup(func() {
		harness.Must(t, node.SetFile("/etc/cni/net.d/05-whereabouts.conflist", ""))
		cluster.Kubectl("taint", "node", node.Name(), "whereabouts-").OK()
		forgetAddresses(cluster)
	})
	return bed, cluster
}

func forgetAddresses(c harness.Cluster) {
	c.Kubectl("delete", "-n", "kube-system", "ippools,overlappingrangeipreservations,nodeslicepools", "--all").OK()
}

func (s space) names(kinds string, selectors ...string) []string {
	args := append([]string{"get", kinds, "-o", "jsonpath={.items[*].metadata.name}"}, selectors...)
	return strings.Fields(s.kubectl(args...).OK().Stdout)
}

// reap returns the names of the objects, or else the addresses, that have an outcome.
func (s space) reap(code int, outcome reap.Outcome, flags ...string) (names []string) {
	s.T.Helper()
	args := append([]string{"reap", "-n", s.name, "-o", "json"}, flags...)
	for _, item := range harness.Decode[reap.Report](s.Garboard(args...).Exits(code)).Leftovers {
		if item.Outcome == outcome {
			names = append(names, cmp.Or(item.Address, item.Object.Name))
		}
	}
	return slices.Sorted(slices.Values(names))
}

func wantSame(t testing.TB, what string, got, want []string) {
	t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Fatalf("%s: want %v, got %v", what, want, got)
	}
}

// cronJob runs once a day, some hours from now, until it is made to.
func cronJob(name, settings, spec string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: CronJob, metadata: {name: %s},
  spec: {%s schedule: "0 %d * * *", timeZone: Etc/UTC,
  jobTemplate: {spec: {template: {metadata: {labels: {cron: %[1]s}}, spec: %[4]s}}}}}`,
		name, settings, (time.Now().UTC().Hour()+12)%24, spec)
}

// runCron has the real controller start a run now, by moving the schedule to a minute that has just passed.
func (s space) runCron(name string, run int) {
	s.T.Helper()
	at := time.Now().UTC().Add(time.Duration(run-30) * time.Minute)
	schedule := fmt.Sprintf(`{"spec": {"schedule": "%d %d * * *"}}`, at.Minute(), at.Hour())
	s.kubectl("patch", "cronjob", name, "--type=merge", "-p", schedule).OK()
	if run == 0 {
		status := fmt.Sprintf(`{"status": {"lastScheduleTime": %q}}`, at.Add(-time.Hour).Format(time.RFC3339))
		s.kubectl("patch", "cronjob", name, "--subresource=status", "--type=merge", "-p", status).OK()
	}
	// A change of the schedule alone waits for its next time.
	s.kubectl("annotate", "--overwrite", "cronjob", name, fmt.Sprint("run=", run)).OK()
	s.await(fmt.Sprintf("%s-%d-", name, at.Unix()/60), "get", "pods")
}

func TestPodsThatPileUpAreReaped(t *testing.T) {
	bed, cluster := withWhereabouts(t)
	harness.Must(t, bed.CollectGarbage(false))
	t.Cleanup(func() { harness.Must(t, bed.CollectGarbage(true)) })
	s, quick := newSpace(cluster, "cron"), podSpec("true", "restartPolicy: Never,")
	s.apply(cronJob("forgetful", "successfulJobsHistoryLimit: 0,", quick), cronJob("tidy", "", quick),
		cronJob("hanging", "concurrencyPolicy: Replace,", podSpec("", "restartPolicy: Never,"+onSmallPool)))
	for run := range 4 {
		for _, name := range []string{"forgetful", "hanging", "tidy"} {
			if name != "tidy" || run < 2 {
				s.runCron(name, run)
			}
		}
		if run < 3 {
			s.kubectl("wait", "pods", "-l", "cron=hanging", "--for=condition=Ready", "--timeout=2m").OK()
		}
	}
	s.await("Could not allocate IP", "get", "events")
	harness.Eventually(t, func() error {
		if jobs := s.names("jobs"); len(jobs) != 3 {
			return fmt.Errorf("want the Jobs of tidy and the last of hanging, got %v", jobs)
		}
		return nil
	})
	hanging, history := s.names("pods", "-l", "cron=hanging"), s.names("jobs,pods", "-l", "cron=tidy")
	left := append(s.names("pods", "-l", "cron=forgetful"), hanging[:3]...)
	if len(left) != 7 || len(history) != 4 {
		t.Fatalf("the pile is %v, and the history %v", left, history)
	}

	s.Garboard("reap").Exits(1, "FinishedPod", "UnfinishedPod", "garbage collector", smallPool, "found 7 leftovers")
	wantSame(t, "listed", s.reap(1, reap.Found), left)
	capped := s.reap(1, reap.Removed, "--apply", "--min-age=0", "--max-removals=1")
	wantSame(t, "removed", append(capped, s.reap(0, reap.Removed, "--apply", "--min-age=3s")...), left)
	s.kubectl("wait", "pod", hanging[3], "--for=condition=Ready", "--timeout=2m").OK()
	wantSame(t, "the history", s.names("jobs,pods", "-l", "cron=tidy"), history)
	s.kubectl("delete", "cronjobs,jobs,pods", "--all").OK()
}

// leak starts and deletes pods on the small pool, whose names must begin with lost-.
func (s space) leak(names ...string) (addresses []string) {
	for _, name := range names {
		s.apply(s.pod(name, "", podSpec("", onSmallPool)))
		s.kubectl("wait", "pod", name, "--for=condition=Ready", "--timeout=2m").OK()
		addresses = append(addresses, s.kubectl("get", "pod", name, "-o", "jsonpath={.status.podIP}").OK().Stdout)
	}
	s.kubectl(append([]string{"delete", "pods"}, names...)...).OK()
	return addresses
}

func TestLeakedAddressesAreFreedAndPodsStart(t *testing.T) {
	_, cluster := withWhereabouts(t)
	s, spec := newSpace(cluster, "leaky"), podSpec("", onSmallPool)
	s.apply(s.pod("live", "", spec))
	s.awaitReady(1)
	live := s.kubectl("get", "pod/live", "-o", "jsonpath={.status.podIP}").OK().Stdout
	leaked := s.leak("lost-1", "lost-2")
	s.apply(s.pod("waiting", "", spec))
	s.await("Could not allocate IP", "get", "events")

	s.Kubectl("create", "clusterrole", "blind", "--verb=get,list,patch,delete,create,update",
		"--resource=pods,jobs,cronjobs,ippools,overlappingrangeipreservations,nodeslicepools,leases").OK()
	s.Kubectl("create", "clusterrolebinding", "blind", "--clusterrole=blind", "--user=blind").OK()
	t.Cleanup(func() { s.Kubectl("delete", "clusterrole/blind", "clusterrolebinding/blind").OK() })
	s.Garboard("reap", "--apply", "--min-age=0", "--as=blind").Exits(2, "nodes is forbidden")

	wantSame(t, "freed", s.reap(0, reap.Removed, "--apply", "--min-age=2s"), leaked)
	s.awaitReady(2)
	started := s.kubectl("get", "pod/waiting", "-o", "jsonpath={.status.podIP}").OK().Stdout
	reserved := space{cluster, "kube-system"}.names("overlappingrangeipreservations")
	wantSame(t, "reserved", reserved, []string{live, started})

	t.Log("A policy only reports, until its mode says otherwise.")
	s.leak("lost-3")
	s.Apply("---\n{apiVersion: garboard.dev/v1alpha1, kind: ReapPolicy, " +
		"metadata: {name: all}, spec: {minAge: 1s, interval: 1s}}").OK()
	t.Cleanup(func() { s.Kubectl("delete", "reappolicy/all").OK() })
	s.Await("Report 1 0", "get", "reappolicy/all", "-o", "jsonpath={.spec.mode} {.status.leftovers} {.status.removed}")
	s.Await(`garboard_reap_pool_leaked_addresses{policy="all",pool="`+smallPool+`",pool_namespace="kube-system"} 1`,
		operatorMetrics(cluster)...)
	s.Kubectl("patch", "reappolicy/all", "--type=merge", "-p", `{"spec": {"mode": "Apply"}}`).OK()
	s.Await("Apply 0 1", "get", "reappolicy/all", "-o", "jsonpath={.spec.mode} {.status.leftovers} {.status.removed}")
	s.Await("removed 10.201.4.", "describe", "reappolicy/all")
	s.Await(`garboard_reap_removals_total{class="LeakedAddress",outcome="Removed",policy="all"} 1`,
		operatorMetrics(cluster)...)
	s.kubectl("delete", "pods", "--all").OK()
}

// operatorMetrics are kubectl's arguments for those of the operator that acts.
func operatorMetrics(c harness.Cluster) []string {
	holder := c.Kubectl("get", "lease/garboard-operator", "-n", install.DefaultNamespace,
		"-o", "jsonpath={.spec.holderIdentity}").OK().Stdout
	leader, _, _ := strings.Cut(holder, "_")
	path := fmt.Sprintf("/api/v1/namespaces/%s/pods/%s:8080/proxy/metrics", install.DefaultNamespace, leader)
	return []string{"get", "--raw", path}
}

func TestAWebhookThatHoldsATrackingFinalizerIsNamed(t *testing.T) {
	_, cluster := host(t)
	s := newSpace(cluster, "tracked")
	var thawed atomic.Bool
	s.apply(s.pod("probe", "", podSpec("", "schedulerName: none,")))
	s.Webhook("frozen.example.test", s.name, "UPDATE", "pods", func(request *admissionv1.AdmissionRequest) string {
		// The Job controller stays held, so that the removal is ours.
		if thawed.Load() && !strings.Contains(request.UserInfo.Username, "controller") {
			return ""
		}
		return "frozen"
	})
	harness.Eventually(t, func() error {
		return s.kubectl("label", "pod/probe", "a=b", "--dry-run=server").Ended(1, "frozen")
	})
	unscheduled := podSpec("", "restartPolicy: Never, schedulerName: none,")
	s.apply("{apiVersion: batch/v1, kind: Job, metadata: {name: work}, spec: {template: {spec: " + unscheduled + "}}}")
	s.await("work-", "get", "pods")
	s.kubectl("delete", "job/work").OK()
	s.await("Terminating", "get", "pods")
	refused := s.Garboard("reap", "-n", s.name, "--apply", "--min-age=0")
	refused.Exits(1, "TrackingFinalizer", "held up by frozen.example.test")
	thawed.Store(true)
	s.Garboard("reap", "-n", s.name, "--apply", "--min-age=0").OK("removed")
	wantSame(t, "pods", s.names("pods"), []string{"probe"})
}

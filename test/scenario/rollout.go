package scenario

import (
	"fmt"
	"strings"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/test/harness"
)

// wantControllersToWork creates a Deployment, and waits for its pod.
func (p plane) wantControllersToWork() {
	p.t.Helper()
	cluster := p.Cluster()
	cluster.Kubectl("create", "deployment", "web", "--image=example.test/web").OK()
	cluster.Await("pod/web-", "get", "pods", "-o", "name")
}

func leaderThatDies(p plane) {
	p.apply("").OK()
	// A standby does not look at this flag. A leader exits, since the pod range is smaller than that.
	p.apply("  controllerManager: {extraArgs: [--node-cidr-mask-size=8]}").
		Exits(1, "last working configuration", "mask size", "still serves")
	harness.Must(p.t, harness.Condition(p.status(), v1alpha1.Degraded, "RolledBack"))
	p.wantControllersToWork()
	p.apply("").OK()
	p.awaitSettled(1)
}

func crashesAfterBeingReady(p plane) {
	p.apply("").OK()
	scheduler := func(status v1alpha1.ControlPlaneStatus) v1alpha1.InstanceStatus { return status.Schedulers[0] }
	pid := 0
	for range 3 {
		pid = p.crash(scheduler, pid)
	}
	harness.Eventually(p.t, func() error {
		if now := scheduler(p.status()); !now.Ready || p.PID(now) == pid || p.PID(now) == 0 {
			return fmt.Errorf("the scheduler has not started again: %+v", now)
		}
		return nil
	})
	p.run("status").OK("CrashLooping", "scheduler-1 keeps crashing")
}

func revertedFlag(p plane) {
	p.apply("").OK()
	p.apply("  scheduler: {extraArgs: [--v=2]}").OK()
	p.apply("  controllerManager: {extraArgs: [--no-such=1]}").Exits(1, "unknown flag: --no-such")
	p.apply("").OK()
	p.run("down").OK()
	p.run("up").OK()
	p.awaitSettled(1)
}

func changedDefault(p plane) {
	const path, today = "internal/controlplane/component/controllers.go", `flags{"profiling": "false"}`
	source := harness.Source(p.t, path)
	if !strings.Contains(source, today) {
		p.t.Fatalf("%s no longer has the scheduler's defaults as %s", path, today)
	}
	edited := strings.Replace(source, today, `flags{"profiling": "false", "v": "1"}`, 1)
	next := harness.BuildWithFiles(p.t, map[string]string{path: edited})

	p.apply("").OK()
	before := p.status()
	p.UseBuild(next)
	harness.Eventually(p.t, func() error {
		status := p.status()
		if harness.HasMember(status, before.Members[0].Name) {
			return fmt.Errorf("the other build has not taken over: %+v", status)
		}
		return harness.Settled(status, 1)
	})
	after := p.status()
	if after.Schedulers[0].Name == before.Schedulers[0].Name {
		p.t.Error("the scheduler still has the old default")
	}
	if after.ControllerManagers[0].Name != before.ControllerManagers[0].Name {
		p.t.Error("the controller-manager rolled, although nothing about it changed")
	}
}

func overtakenChange(p plane) {
	p.apply("").OK()
	first := harness.Start(p.t, p.Command("set", "--availability", "ha"))
	first.Await("etcd-2")
	p.run("set", "--availability", "single").OK()
	first.Wait().Exits(1, "another change has replaced this one")
}

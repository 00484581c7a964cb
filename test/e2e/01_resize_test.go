//go:build e2e

package e2e_test

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

func TestResizingFailsNoRequest(t *testing.T) {
	p := newPlane(t, "shared")
	p.apply(single, "")
	p.kubectl("wait", "controlplane/shared", "--for=condition=Available", "--timeout=3m").OK()
	// What kubectl wait says must hold at once.
	p.cluster().Kubectl("get", "namespaces").OK("kube-system")
	p.awaitSettled(single)
	p.wantRow(`SingleReplica +1\.[\d.]+ +1/1 +True +False +AsSpecified`)
	p.cluster().Kubectl("get", "--raw", "/version").OK("v" + kubeversion.Default)
	p.garboard("set", "--availability=ha", "--dry-run").OK("promote etcd-")

	p.undisturbed(func() {
		for range *rounds {
			p.resize(ha)
			p.wantRow(`HighlyAvailable +1\.[\d.]+ +3/3 +True +False +AsSpecified`)
			zones := map[string]bool{}
			for _, member := range p.status().Members {
				zones[p.node(member.Node).Zone()] = true
			}
			if len(zones) != 3 {
				t.Errorf("the voters are in the zones %v", zones)
			}
			p.resize(single)
		}
		before := p.status()
		p.garboard("restart").OK("promote etcd-")
		after := p.awaitSettled(single)
		if after.Members[0].Name == before.Members[0].Name || after.Schedulers[0].Name == before.Schedulers[0].Name {
			t.Errorf("not all was restarted: %+v", after)
		}
	})

	const ownFields = `jsonpath={.metadata.managedFields[?(@.manager=="garboard-operator")].fieldsV1}`
	managers := p.kubectl("get", "controlplane/shared", "-o", ownFields).OK().Stdout
	if strings.Contains(managers, "f:spec") || !strings.Contains(managers, "f:status") {
		t.Errorf("the operator should have written the status alone: %s", managers)
	}
	if claims := p.kubectl("get", "pvc", "-o", "name").OK().Stdout; strings.Count(claims, "/shared-") != 1 {
		t.Errorf("want the one member's claim, got %s", claims)
	}
	p.garboard("status").OK("leader", "node-")
	p.garboard("logs").OK("promote etcd-")
	p.garboard("logs", "-c", "gateway").OK("backend is ready")
	p.host.Garboard("list", "--hosted", "-A").OK("planes/shared")
	p.host.Garboard("uninstall").Exits(1, "planes/shared")

	p.host.Kubectl(operatorMetrics(p.host)...).OK(
		`garboard_control_plane_condition{plane="shared",plane_namespace="planes",type="Available"} 1`,
		`garboard_control_plane_ready_voters{plane="shared",plane_namespace="planes"} 1`,
		"garboard_control_plane_database_size_bytes{", "garboard_control_plane_certificate_expiry_timestamp_seconds{",
		`leader_election_master_status{name="garboard-operator"} 1`,
	)
}

func (p plane) wantRow(pattern string) {
	p.t.Helper()
	table := p.kubectl("get", "controlplanes").OK().Stdout
	if !regexp.MustCompile(p.name + " +" + pattern).MatchString(table) {
		p.t.Errorf("want a row like %q, got\n%s", pattern, table)
	}
}

// awaitStep reads an operator's log until it has taken a step. A comparison does not count, since
// it changes nothing, and the next operator would have to repeat it.
func awaitStep(log io.Reader) {
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if line := lines.Text(); strings.Contains(line, "msg=step") && !strings.Contains(line, "compare etcd") {
			return
		}
	}
}

func TestAnOperatorKilledAtEachStepFinishesAResize(t *testing.T) {
	p := shared(t, single)
	withoutOperator(t, p.host)
	operator := p.host.Operator(testbed.GarboardImage)
	p.undisturbed(func() {
		for _, policy := range []v1alpha1.AvailabilityPolicy{ha, single} {
			p.patch(fmt.Sprintf(`{"availabilityPolicy": %q}`, policy)).OK()
			kills := 0
			for settled := false; !settled; kills++ {
				cmd := operator()
				log, err := cmd.StderrPipe()
				harness.Must(t, err)
				harness.Background(t, cmd)
				stepped := make(chan struct{})
				go func() {
					awaitStep(log)
					_ = cmd.Process.Kill()
					close(stepped)
				}()
				harness.Eventually(t, func() error {
					select {
					case <-stepped:
						return nil
					case <-time.After(time.Second):
					}
					err := harness.Settled(p.status(), size[policy])
					settled = err == nil
					return err
				})
				_ = cmd.Process.Kill()
				<-stepped
				if kills > 100 {
					t.Fatal("the steps do not end")
				}
			}
			if t.Logf("%s took %d operators", policy, kills); kills < 8 {
				t.Error("too few of them were killed")
			}
		}
	})
}

package doctor_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/cluster/clustertest"
	"github.com/garboard/garboard/internal/doctor"
)

var shorthand = strings.NewReplacer(
	"CRASHING", `status: {phase: Running, containerStatuses: [{name: c, restartCount: 5, `+
		`state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 1}}}]}`,
	"STUCK", `metadata: {deletionTimestamp: @-10m, deletionGracePeriodSeconds: 30}`,
	"MIRROR", `metadata: {annotations: {kubernetes.io/config.mirror: x}}`,
	"ETCD", `spec: {containers: [{name: c, command: [etcd, --listen-peer-urls=https://0.0.0.0:2380]}]}`,
	"REFUSED", `status: {conditions: [{type: ReplicaFailure, status: "True", message:`,
	"CORDONED", `spec: {unschedulable: true}`,
	"SILENT", `status: {conditions: [{type: Ready, status: Unknown, `+
		`message: Kubelet stopped posting node status., lastTransitionTime: @-8m}]}`,
	"UNSCHEDULABLE", `phase: Pending, `+
		`conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message:`,
)

// In a transcript, base sets the objects that all later commands share, and examine adds its own.
func TestTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		var base string
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			if d.Cmd == "base" {
				base = d.Input
				return ""
			}
			source := &cluster.Source{
				Snapshot: clustertest.Parse(t, shorthand.Replace(base+"\n"+d.Input)),
				Logs:     map[cluster.ContainerKey]cluster.Log{},
			}
			var options doctor.Options
			for _, arg := range d.CmdArgs {
				switch arg.Key {
				case "node":
					options.Node = arg.Vals[0]
				case "skip":
					options.Skip = arg.Vals
				case "n":
					options.Namespace = arg.Vals[0]
				case "system-log":
					container := cluster.ContainerKey{
						Namespace: "kube-system", Pod: arg.Vals[0], Container: arg.Vals[1],
					}
					source.Logs[container] = cluster.Log{Text: strings.Join(arg.Vals[2:], "\n")}
				case "log":
					container := cluster.ContainerKey{Namespace: "a", Pod: arg.Vals[0], Container: "c"}
					source.Logs[container] = cluster.Log{Text: arg.Vals[1]}
				}
			}
			report, err := doctor.Examine(source, options)
			if err != nil {
				return err.Error()
			}
			var out strings.Builder
			for _, f := range report.Findings {
				fmt.Fprintf(&out, "%s %s\n  %s\n  affects %v\n", f.Severity, f.ID, f.Summary, f.Affected)
				if len(f.Evidence) == 0 || f.Remedy == "" {
					t.Errorf("%s: %s lacks evidence or a remedy", d.Pos, f.ID)
				}
			}
			return out.String()
		})
	})
}

func TestEachCheckIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/checks.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range doctor.CheckNames() {
		if !strings.Contains(string(page), "| `"+name+"` |") {
			t.Errorf("docs/checks.md lacks %s", name)
		}
	}
}

func TestAcceptedFindingsAreSetApart(t *testing.T) {
	source := &cluster.Source{Snapshot: clustertest.Parse(t, shorthand.Replace("Node n1 {SILENT}\nNode n2 {SILENT}"))}
	accepted, err := doctor.ParseAccepted([]byte("\ufeff# known\r\n node-*:node/N1  # to be scrapped\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	report, _ := doctor.Examine(source, doctor.Options{Accepted: accepted})
	if len(report.Accepted) != 1 || len(report.Findings) != 1 || report.Findings[0].Subject.Name != "n2" {
		t.Errorf("got %+v", report)
	}
	for text, want := range map[string]string{
		"\nnode-down": "line 2: want CHECK:SUBJECT",
		"node-dwon:*": "no check is named",
	} {
		if _, err := doctor.ParseAccepted([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: want %q, got %v", text, want, err)
		}
	}
}

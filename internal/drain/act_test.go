package drain

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/cluster/clustertest"
	"github.com/garboard/garboard/internal/drain/classify"
)

func TestNoActionTouchesALaterPodOfTheSameName(t *testing.T) {
	t.Parallel()
	for action := range pastTense {
		server := clustertest.Serve(t, twoNodes+webPod)
		task := classify.Task{Action: action, Pod: server.Snapshot().Pods.Get("shop", "web-1")}
		server.Put("Pod shop/web-1 on:n1 {metadata: {uid: later}}")
		err := newDrainer(server).perform(t.Context(), Request{}, task, false)
		if !errors.Is(err, errGone) || len(server.Writes()) > 0 {
			t.Errorf("%s: got %v after the calls %v", action, err, server.Writes())
		}
	}
}

func TestAForceDeletionIsRecordedFirst(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		intercept func(clustertest.Call) error
		calls     string
		fails     bool
	}{
		"the node takes the record": {calls: "[patch nodes n1 delete pods stuck]"},
		"the node has gone": {
			intercept: refusing("patch", "nodes", http.StatusNotFound, "gone"), calls: "[patch nodes n1]", fails: true,
		},
	} {
		server := clustertest.Serve(t, twoNodes+overduePod)
		server.Intercept(test.intercept)
		task := classify.Task{Action: classify.ForceDelete, Pod: server.Snapshot().Pods.Get("shop", "stuck")}
		err := newDrainer(server).perform(t.Context(), Request{}, task, false)
		if got := fmt.Sprint(server.Writes()); got != test.calls || test.fails != (err != nil) {
			t.Errorf("%s: got %v after the calls %s", name, err, got)
		}
		if errors.Is(err, errGone) {
			t.Errorf("%s: the pod counts as gone", name)
		}
	}
}

func TestEvidenceIsSavedBeforeAForceDeletion(t *testing.T) {
	t.Parallel()
	server := clustertest.Serve(t, twoNodes+`
Pod shop/stuck on:n1 {metadata: {deletionTimestamp: @-5m, deletionGracePeriodSeconds: 30},
  spec: {containers: [{name: main, env: [{name: TOKEN, value: hunter2}]}]}}
Event shop/e {involvedObject: {uid: stuck}, reason: FailedKillPod}`)
	root, d := t.TempDir(), newDrainer(server)
	d.Evidence = func(ctx context.Context, pod *corev1.Pod, files map[string][]byte) (string, error) {
		if deletions := server.Calls("delete"); len(deletions) > 0 {
			t.Errorf("the evidence is saved after %v", deletions)
		}
		return EvidenceFolder(root)(ctx, pod, files)
	}
	requests := requestsFor("n1")
	requests[0].ForceDelete = true
	report, err := d.DrainAll(limited(t), requests)
	if got := summary(report); err != nil || got != "n1:Drained overridden:OverdueOnReadyNode shop/stuck" {
		t.Fatalf("got %q and %v", got, err)
	}
	if notes := report.Nodes[0].Evidence; len(notes) != 1 || !strings.Contains(notes[0], "journalctl") {
		t.Errorf("the notes are %q", notes)
	}
	if records := cluster.ForcedFrom(server.Snapshot().Nodes.Get("", "n1")); len(records) != 1 {
		t.Errorf("the node has the records %v", records)
	}
	for name, want := range map[string]string{"pod.yaml": "TOKEN", "events.yaml": "FailedKillPod"} {
		paths, _ := filepath.Glob(filepath.Join(root, "*", name))
		if len(paths) != 1 {
			t.Fatalf("%s was saved as %v", name, paths)
		}
		content, _ := os.ReadFile(paths[0])
		if !strings.Contains(string(content), want) || strings.Contains(string(content), "hunter2") {
			t.Errorf("%s holds %s", name, content)
		}
		if info, err := os.Stat(paths[0]); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s is not for its owner alone: %v, %v", name, info, err)
		}
	}
}

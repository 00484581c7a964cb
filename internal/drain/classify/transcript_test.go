package classify_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster/clustertest"
	"github.com/garboard/garboard/internal/drain/classify"
)

// In a transcript, base sets the objects that all later commands share. predict and assess add their
// own, and judge n1. Their arguments are the request's, and for assess the history's.
func TestTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		var base string
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			if d.Cmd == "base" {
				base = d.Input
				return ""
			}
			s := clustertest.Parse(t, base+"\n"+d.Input)
			request, history := arguments(d)
			var out strings.Builder
			show := func(label string, blockers []v1alpha1.Blocker) {
				for _, b := range blockers {
					waiting := "hopeless"
					if b.WaitingCanHelp {
						waiting = "can wait"
					}
					fmt.Fprintf(&out, "%s%s %s, by %s, %s\n  %s\n", label, b.Class, b.Pod, b.Object, waiting, b.Message)
					if label == "" {
						fmt.Fprintf(&out, "  next: %s\n", b.NextStep)
					}
				}
			}
			if d.Cmd == "assess" {
				a := classify.Plan(s, request, history)
				for _, task := range a.Tasks {
					fmt.Fprintln(&out, task.Action, task.Pod.Name)
				}
				if a.NeedsTurn {
					fmt.Fprintln(&out, "take the turn")
				}
				rendered := classify.Assess(s, request, history)
				show("", rendered.Blockers)
				show("left: ", rendered.Leftovers)
				return out.String()
			}
			predictor := classify.NewPredictor(s)
			for _, request.Node = range request.Alongside {
				outcome := predictor.Predict(request, history)
				fmt.Fprintf(&out, "%s: %s, evicting %v, skipping %v\n",
					request.Node, outcome.Verdict, outcome.Evicted, outcome.Skipped)
				show("", outcome.Blockers)
				show("left: ", outcome.Leftovers)
				show("warning: ", outcome.Warnings)
			}
			return out.String()
		})
	})
}

func arguments(d *datadriven.TestData) (r classify.Request, h classify.History) {
	r.Node, r.Alongside, h.Pods = "n1", []string{"n1"}, map[types.UID]classify.PodHistory{}
	r.Force, r.DeleteEmptyDirData = d.HasArg("force"), d.HasArg("delete-emptydir-data")
	r.LeaveReturning = d.HasArg("leave-returning")
	r.DisableEviction, r.ForceDelete = d.HasArg("disable-eviction"), d.HasArg("force-delete")
	number := func(text string) int32 {
		parsed, _ := strconv.Atoi(text)
		return int32(parsed)
	}
	for _, arg := range d.CmdArgs {
		switch arg.Key {
		case "nodes":
			r.Alongside = arg.Vals
		case "self":
			r.Self = arg.Vals[0]
		case "consent-for":
			r.ConsentFor = arg.Vals
		case "remove-finalizer":
			r.RemoveFinalizers = arg.Vals
		case "skip-wait":
			r.SkipWaitForDeleteSeconds = number(arg.Vals[0])
		case "cordoned":
			h.NodeUID = "n1"
		case "turn":
			h.HasTurn = true
		case "returned":
			h.Pods[types.UID(arg.Vals[0])] = classify.PodHistory{Returns: int(number(arg.Vals[1]))}
		case "refused":
			status := metav1.Status{Code: number(arg.Vals[2]), Message: arg.Vals[3]}
			refusal := &classify.Refusal{Action: classify.Action(arg.Vals[0]), Status: status}
			h.Pods[types.UID(arg.Vals[1])] = classify.PodHistory{Refusal: refusal}
		}
	}
	return r, h
}

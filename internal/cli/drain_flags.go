package cli

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/controlplane/platform/process"
	"github.com/garboard/garboard/internal/drain"
)

// dryRunMode is the value of kubectl's --dry-run.
type dryRunMode string

const (
	dryRunNone   dryRunMode = "none"
	dryRunClient dryRunMode = "client"
	dryRunServer dryRunMode = "server"
)

func (m *dryRunMode) String() string { return string(*m) }
func (m *dryRunMode) Type() string   { return "mode" }

func (m *dryRunMode) Set(value string) error {
	switch value {
	case "none", "false":
		*m = dryRunNone
	case "client", "true":
		*m = dryRunClient
	case "server":
		*m = dryRunServer
	default:
		return errors.New("use none, client or server")
	}
	return nil
}

type drainFlags struct {
	request          drain.Request
	dryRun           dryRunMode
	selector         string
	chunkSize        int64
	ignoreDaemonSets bool
	startOver        bool
	evidenceDir      string
}

func addDrainFlags(cmd *cobra.Command) *drainFlags {
	f := &drainFlags{dryRun: dryRunNone}
	flags, r := cmd.Flags(), &f.request
	flags.SortFlags, r.Timeout = false, &metav1.Duration{}
	flags.StringVarP(&f.selector, "selector", "l", "", "drain the nodes with these labels")
	flags.StringVar(&r.PodSelector, "pod-selector", "", "drain only the pods with these labels")
	flags.Var(&f.dryRun, "dry-run", "predict the verdict and change nothing: "+
		"client reads objects, and server also asks the eviction API and its webhooks")
	flags.Lookup("dry-run").NoOptDefVal = string(dryRunClient)
	completeFlag(cmd, "dry-run", string(dryRunClient), string(dryRunServer), string(dryRunNone))
	flags.DurationVar(&r.Timeout.Duration, "timeout", 10*time.Minute, "the deadline of each node; 0 is none")
	flags.BoolVar(&r.FailFast, "fail-fast", false, "end on a blocker that waiting cannot cure")
	flags.Int64Var(&r.GracePeriodSeconds, "grace-period", -1,
		"seconds for each pod to shut down, at least 1; -1 keeps the pod's own")
	flags.BoolVar(&f.ignoreDaemonSets, "ignore-daemonsets", true, "skip the pods of DaemonSets")

	flags.BoolVar(&r.Force, "force", false, "allow evicting pods that have no controller")
	flags.BoolVar(&r.DeleteEmptyDirData, "delete-emptydir-data", false,
		"allow evicting pods that have emptyDir volumes")
	flags.BoolVar(&r.LeaveReturning, "leave-returning", false, "leave the pods that come back to the node")
	flags.BoolVar(&r.DisableEviction, "disable-eviction", false,
		"delete pods, whatever their budgets and eviction webhooks say")
	flags.Int32Var(&r.SkipWaitForDeleteSeconds, "skip-wait-for-delete-timeout", 0,
		"leave a pod this many `seconds` after its deletionTimestamp")
	flags.BoolVar(&r.ForceDelete, "force-delete", false,
		"delete an overdue pod with no grace, though it may still run")
	flags.StringSliceVar(&r.RemoveFinalizers, "remove-finalizer", nil, "take this `finalizer` off overdue pods")
	flags.StringSliceVar(&r.ConsentFor, "consent-for", nil, "narrow the four flags above to this `NAMESPACE/POD`")

	flags.BoolVar(&f.startOver, "start-over", false,
		"with a command, do again the nodes that an unfinished run has done")
	flags.StringVar(&f.evidenceDir, "evidence-dir", "",
		"the `folder` for a stuck pod's object, events and kubelet log (default $GARBOARD_HOME/evidence)")
	flags.Int64Var(&f.chunkSize, "chunk-size", 500, "objects in each page of a list; 0 is all")

	// Scripts for kubectl may have these too.
	flags.BoolVar(&r.DeleteEmptyDirData, "delete-local-data", false, "")
	flags.IntP("v", "v", 0, "")
	flags.String("cache-dir", "", "")
	flags.Bool("match-server-version", false, "")
	flags.Bool("warnings-as-errors", false, "")
	for _, name := range []string{"delete-local-data", "v", "cache-dir", "match-server-version", "warnings-as-errors"} {
		cobra.CheckErr(flags.MarkHidden(name))
	}
	return f
}

// check refuses what is wrong before the cluster is reached.
func (f *drainFlags) check(cmd *cobra.Command, nodes, command []string) error {
	_, selectorErr := labels.Parse(f.selector)
	switch {
	case len(nodes) == 0 && f.selector == "":
		return errors.New("name a node, or choose nodes with --selector")
	case len(nodes) > 0 && f.selector != "":
		return errors.New("name nodes or give --selector, not both")
	case selectorErr != nil:
		return fmt.Errorf("--selector: %w", selectorErr)
	case f.request.Timeout.Duration < 0 || f.request.SkipWaitForDeleteSeconds < 0 || f.chunkSize < 0:
		return errors.New("--timeout, --skip-wait-for-delete-timeout and --chunk-size cannot be below zero")
	case cmd.ArgsLenAtDash() >= 0 && len(command) == 0:
		return errors.New("there is no command after --")
	case f.startOver && len(command) == 0:
		return errors.New("--start-over is for rolling maintenance, which has a command after --")
	case cmd.Flags().Changed("consent-for") && len(f.request.ConsentFor) == 0:
		// An empty variable in a script must not widen the consent to every pod.
		return errors.New("--consent-for is empty")
	}
	if len(command) > 0 {
		if _, err := exec.LookPath(command[0]); err != nil {
			return fmt.Errorf("cannot run the command: %w", err)
		}
	}
	if f.request.GracePeriodSeconds == 0 {
		fmt.Fprintln(cmd.ErrOrStderr(), "--grace-period=0 is taken as 1, "+
			"so that the kubelet confirms each pod's end; --force-delete does without that.")
		f.request.GracePeriodSeconds = 1
	}
	return f.request.Validate()
}

// requests makes one request for each node that is named or selected, in the order given.
func (f *drainFlags) requests(
	ctx context.Context, client *cluster.Client, nodes []string, rolling bool,
) (requests []drain.Request, _ error) {
	if f.selector != "" {
		reading := client.NewReading()
		if err := reading.Read(ctx, cluster.Scope{Kind: cluster.Node, Labels: f.selector, Needed: true}); err != nil {
			return nil, err
		}
		for _, node := range reading.Nodes.All() {
			nodes = append(nodes, node.Name)
		}
	}
	request := f.request
	request.GracePeriodSeconds = max(request.GracePeriodSeconds, 0)
	request.RefuseDaemonSets = !f.ignoreDaemonSets
	request.Maintenance = rolling
	request.Self, request.SelfStays = drain.OwnPod(), true
	for _, node := range nodes {
		request.Node = withoutKind(node)
		if request.Node == "" {
			return nil, errors.New("a node's name is empty")
		}
		if !slices.ContainsFunc(requests, func(earlier drain.Request) bool { return earlier.Node == request.Node }) {
			requests = append(requests, request)
		}
	}
	return requests, nil
}

// withoutKind turns kubectl's node/NAME into NAME.
func withoutKind(node string) string {
	kind, name, typed := strings.Cut(node, "/")
	if typed && slices.Contains([]string{"node", "nodes", "no"}, strings.ToLower(kind)) {
		return name
	}
	return node
}

func (f *drainFlags) evidenceStore() drain.EvidenceStore {
	if f.evidenceDir != "" {
		return drain.EvidenceFolder(f.evidenceDir)
	}
	return func(ctx context.Context, pod *corev1.Pod, files map[string][]byte) (string, error) {
		home, err := process.DefaultHome()
		if err != nil {
			return "", err
		}
		return drain.EvidenceFolder(home.EvidenceDir())(ctx, pod, files)
	}
}

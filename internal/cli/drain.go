package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/internal/drain"
)

func newDrain() *cobra.Command {
	cmd := &cobra.Command{
		Use: "drain NODE... [-- COMMAND...]", Short: "Drain nodes, or say exactly why not", GroupID: groupMaintain,
		Long: `Cordon nodes and evict their pods, with kubectl drain's flags. Each node gets a verdict by
its deadline: Drained or DrainedWithLeftovers (exit 0), or Blocked (exit 1) with each cause.

With a command it is rolling maintenance: drain a node, run the command with $NODE set, wait
until the node and its quorum are back, uncordon it, and go on. Run it again to resume.`,
		Example: `  garboard drain worker-1 --dry-run
  garboard drain worker-1 --fail-fast --delete-emptydir-data
  garboard drain -l node-role.kubernetes.io/control-plane -- sh -c './patch-and-reboot "$NODE"'`,
	}
	f, format, connection := addDrainFlags(cmd), addOutputFlag(cmd), addClusterFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		nodes, command := args, []string(nil)
		if dash := cmd.ArgsLenAtDash(); dash >= 0 {
			nodes, command = args[:dash], args[dash:]
		}
		if err := f.check(cmd, nodes, command); err != nil {
			return err
		}
		client, err := connection.connect()
		if err != nil {
			return err
		}
		client.PageSize = f.chunkSize
		shown := newDrainProgress(cmd.ErrOrStderr())
		defer shown.clear()
		drainer := &drain.Drainer{
			Client: client, Manager: drain.CommandManager, Observer: shown, Evidence: f.evidenceStore(),
		}
		report, err := runDrain(cmd, drainer, shown, f, nodes, command)
		shown.clear()
		if len(report.Nodes)+len(report.AlreadyDone) > 0 || err == nil {
			if *format == outputJSON {
				err = errors.Join(err, printJSON(cmd.OutOrStdout(), report))
			} else {
				printDrain(cmd.OutOrStdout(), report, client.Now())
			}
		}
		return drainError(report, err)
	}
	return cmd
}

func runDrain(
	cmd *cobra.Command, drainer *drain.Drainer, shown *drainProgress, f *drainFlags, nodes, command []string,
) (drain.Report, error) {
	// A cluster that does not answer at all is an error now, and not a verdict in ten minutes.
	first, cancel := context.WithTimeout(cmd.Context(), 2*time.Minute)
	defer cancel()
	requests, err := f.requests(first, drainer.Client, nodes, len(command) > 0)
	if err == nil && f.dryRun != dryRunClient {
		err = drainer.Check(first, requests...)
	}
	switch {
	case err != nil:
		return drain.Report{}, err
	case len(requests) == 0 && len(command) > 0:
		return drain.Report{}, errors.New("no node matches " + f.selector)
	case len(requests) == 0:
		// As with kubectl, that is no error.
		shown.step("no node matches " + f.selector)
		return drain.Report{DryRun: f.dryRun != dryRunNone, Nodes: []drain.NodeReport{}}, nil
	case f.dryRun != dryRunNone:
		return drainer.Predict(cmd.Context(), requests, f.dryRun == dryRunServer, len(command) > 0)
	case len(command) == 0:
		return drainer.DrainAll(cmd.Context(), requests)
	}
	work := func(ctx context.Context, node string) error {
		shown.clear()
		// Standard output is kept for the report.
		return runOnNode(ctx, command, node, cmd.InOrStdin(), cmd.ErrOrStderr())
	}
	rolling := drain.Rolling{
		Drainer:   drainer,
		Command:   command,
		Selector:  f.selector,
		Work:      work,
		StartOver: f.startOver,
		Waiting:   shown.lacks,
	}
	return rolling.Run(cmd.Context(), requests)
}

// runOnNode runs a maintenance command with $NODE set. If ctx ends, the command gets SIGTERM, and 10 s later SIGKILL.
func runOnNode(ctx context.Context, command []string, node string, in io.Reader, out io.Writer) error {
	run := exec.CommandContext(ctx, command[0], command[1:]...)
	run.Env = append(os.Environ(), "NODE="+node)
	run.Stdin, run.Stdout, run.Stderr = in, out, out
	run.Cancel = func() error { return run.Process.Signal(syscall.SIGTERM) }
	run.WaitDelay = 10 * time.Second
	err := run.Run()
	// Run also fails for a command that exits 0 after ctx has ended. That command must not be run again.
	if run.ProcessState != nil && run.ProcessState.Success() {
		return nil
	}
	return err
}

func drainError(report drain.Report, err error) error {
	if errors.Is(err, drain.ErrCancelled) {
		return badAnswer{err}
	}
	var failed []string
	for _, node := range report.Nodes {
		if node.Failed() {
			failed = append(failed, node.Node)
		}
	}
	switch {
	case err != nil || len(failed) == 0:
		return err
	case report.DryRun:
		return badAnswer{errors.New("the drain would be blocked on " + strings.Join(failed, ", "))}
	case report.Nodes[len(report.Nodes)-1].Failure != "":
		return badAnswer{fmt.Errorf("the maintenance stopped at %s; the same command resumes it", failed[0])}
	}
	return badAnswer{errors.New("the drain is blocked on " + strings.Join(failed, ", "))}
}

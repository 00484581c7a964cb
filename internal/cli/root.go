// Package cli turns flags into calls and results into text. Each command has one file.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/internal/plaintext"
)

const (
	exitBadAnswer   = 1
	exitCouldNotRun = 2
)

// badAnswer marks the error of a command that ran and found something wrong.
type badAnswer struct{ error }

// partExit is the error of an etcd member or a gateway that tells its cause by its exit code.
type partExit interface {
	error
	PartExitCode() int
}

// Main runs one command line and returns its exit code.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	root := newRoot()
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	printError(os.Stderr, err)
	if errors.As(err, &badAnswer{}) {
		return exitBadAnswer
	}
	if own, has := errors.AsType[partExit](err); has {
		return own.PartExitCode()
	}
	return exitCouldNotRun
}

func printError(out io.Writer, err error) {
	message := plaintext.Line(err.Error())
	if isPlugin() {
		// The user may have no command named garboard.
		message = strings.ReplaceAll(message, "`garboard ", "`"+pluginCommand+" ")
	}
	fmt.Fprintln(out, "garboard:", message)
}

const (
	groupRun      = "run"
	groupMaintain = "maintain"
	groupDiagnose = "diagnose"
	groupParts    = "parts"
)

const pluginCommand = "kubectl garboard"

// isPlugin says whether the program runs under the name by which kubectl finds it.
func isPlugin() bool { return filepath.Base(os.Args[0]) == "kubectl-garboard" }

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "garboard",
		Short:         "Keep a Kubernetes control plane serving through change",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	if isPlugin() {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: pluginCommand}
	}
	cobra.EnableCommandSorting = false
	root.AddGroup(
		&cobra.Group{ID: groupRun, Title: "Run a control plane:"},
		&cobra.Group{ID: groupMaintain, Title: "Maintain a cluster:"},
		&cobra.Group{ID: groupDiagnose, Title: "Diagnose any cluster:"},
		&cobra.Group{ID: groupParts, Title: "Parts:"},
	)
	drill := newDrill()
	drill.GroupID = groupDiagnose
	root.AddCommand(
		newUp(), newSet(), newRestart(), newStatus(), newKubeconfig(), newLogs(), newJoinCommand(), newRotateCerts(),
		newRotateKeys(), newBackup(), newBackups(), newRestore(), newAdopt(), newRecover(), newList(), newDown(),
		newDelete(),
		newDrain(), newReap(), newInstall(), newUninstall(), newImages(),
		newDoctor(), newGather(), drill,
		newOperator(), newGateway(), newMember(), newGuard(), newSupervise(), newVault(), newPlaceholder(),
		newTunnelServer(), newAgent(), newVersion(),
	)
	return root
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/garboard/garboard/internal/drill"
)

func newDrill() *cobra.Command {
	var options drill.Options
	var pagePath string
	cmd := &cobra.Command{
		Use:   "drill [flags] [-- COMMAND...]",
		Short: "Measure a cluster while a command runs, or for a time",
		Long: `Measure any cluster with reads and writes on new and reused connections, and a watch.
Report failed, deferred and stalled requests, outages, missed watch events, and
acknowledged writes that are gone. The ConfigMaps it writes are removed at the end.`,
		Example: `  garboard drill --for 1m
  garboard drill --html restart.html -- garboard restart
  garboard drill --samplers all --controllers -- garboard restart`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
				return fmt.Errorf("unexpected argument %q: put the command after --", args[0])
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.DurationVar(&options.For, "for", 0, fmt.Sprintf(
		"measure for this long, or with a command at least this long (default %s without a command)",
		drill.DefaultDuration))
	flags.StringVar(&pagePath, "html", "", "write a timeline page to this `file`")
	flags.IntVar(&options.Rate, "rate", drill.DefaultRate, "requests a second, over all samplers")
	flags.BoolVar(&options.ReadOnly, "read-only", false,
		"write nothing; lost writes and missed watch events are then not measured")
	flags.StringSliceVar(&options.Samplers, "samplers", nil, fmt.Sprintf(
		"%s, or any of %s (default those on new and reused connections)",
		drill.AllSamplers, strings.Join(drill.SamplerNames(), ", ")))
	flags.BoolVar(&options.Controllers, "controllers", false,
		"also measure the longest pause of the controller-manager, with a ReplicaSet of no replicas")
	flags.DurationVar(&options.Settle, "settle", drill.DefaultSettle,
		"time allowed for the final checks, and again for the clean-up")
	format := addOutputFlag(cmd)
	cluster := addClusterFlags(cmd)
	flags.Lookup("request-timeout").Usage = fmt.Sprintf(
		"when a request counts as failed, Retry-After waits included; 0 means %s", drill.DefaultRequestTimeout)

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if flags.Changed("for") && options.For <= 0 {
			return errors.New("--for must be above zero")
		}
		options.Config, options.Namespace, err = cluster.load()
		if err != nil {
			return err
		}
		var page *renameio.PendingFile
		if pagePath != "" {
			page, err = reserveDrillPage(pagePath)
			if err != nil {
				return fmt.Errorf("cannot write %s: %w", pagePath, err)
			}
			defer func() { _ = page.Cleanup() }()
		}
		options.Command, options.Stdin, options.Stop = args, cmd.InOrStdin(), cmd.Context().Done()
		options.Progress, options.Live = cmd.ErrOrStderr(), isTerminal(cmd.ErrOrStderr())

		ctx, cancel := untilSecondInterrupt(cmd.Context())
		defer cancel()
		report, err := drill.Run(ctx, options)
		if err != nil {
			return err
		}
		return presentDrill(cmd, report, *format, page)
	}
	return cmd
}

// reserveDrillPage finds out before the measuring whether the page can be written, and leaves
// an earlier page alone until there is a new one.
func reserveDrillPage(path string) (*renameio.PendingFile, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	beside := renameio.WithTempDir(filepath.Dir(path))
	page, err := renameio.NewPendingFile(path, beside, renameio.WithPermissions(0o644))
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, pathErr.Err
	}
	return page, err
}

func writeDrillPage(report *drill.Report, page *renameio.PendingFile) error {
	if err := report.WriteHTML(page); err != nil {
		return err
	}
	return page.CloseAtomicallyReplace()
}

// presentDrill prints the report even if the page cannot be written.
func presentDrill(cmd *cobra.Command, report *drill.Report, format outputFormat, page *renameio.PendingFile) error {
	var pageErr, printErr error
	if page != nil {
		pageErr = writeDrillPage(report, page)
	}
	if format == outputJSON {
		printErr = printJSON(cmd.OutOrStdout(), report)
	} else {
		printErr = report.WriteText(cmd.OutOrStdout())
	}
	switch {
	case pageErr != nil:
		return fmt.Errorf("cannot write the page: %w", pageErr)
	case printErr != nil:
		return printErr
	case len(report.Problems()) > 0:
		return badAnswer{errors.New(report.Verdict())}
	}
	return nil
}

// untilSecondInterrupt outlives first, which the first interrupt ends, so that there is time to clean up.
func untilSecondInterrupt(first context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(first))
	context.AfterFunc(first, func() {
		// timeout(1) signals a process and then its group, which is one interrupt and not two.
		time.Sleep(time.Second)
		second, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
		<-second.Done()
		cancel()
	})
	return ctx, cancel
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/garboard/garboard/internal/gather"
	"github.com/garboard/garboard/internal/plaintext"
)

func newGather() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "gather",
		Short:   "Save a cluster's objects and the logs that matter, as a must-gather",
		GroupID: groupDiagnose,
		Args:    cobra.NoArgs,
		Long: `Write an archive for doctor or omc: the objects, the logs of failing pods, and the kubelet's log
of every node with a stuck pod. It takes no Secrets or ConfigMaps, and redacts what looks like a credential.`,
	}
	var options gather.Options
	flags := cmd.Flags()
	flags.SortFlags = false
	to := flags.String("to", "", "the gzipped tar `file` to write, which must not exist, "+
		"or - for standard output (default must-gather-TIME.tar.gz)")
	flags.StringSliceVar(&options.Nodes, "node", nil, "also take this node's kubelet log, and the logs of all its pods")
	flags.DurationVar(&options.Since, "since", 6*time.Hour, "how far back logs go")
	timeout := flags.Duration("timeout", 10*time.Minute, "then keep what has been read; 0 is none")
	format, connection := addOutputFlag(cmd), addClusterFlags(cmd)
	flags.Lookup("namespace").Usage = "where to read what you may not read in all namespaces"
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if options.Since <= 0 || *timeout < 0 {
			return errors.New("--since must be above zero, and --timeout zero or more")
		}
		client, err := connection.connect()
		if err != nil {
			return err
		}
		_, options.Namespace, _ = connection.load()
		ctx := cmd.Context()
		if *timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, *timeout)
			defer cancel()
		}
		folder := "must-gather-" + time.Now().UTC().Format("20060102T150405Z")
		shown := newProgress(cmd.ErrOrStderr())
		options.Progress = shown.waiting
		result := gatherResult{File: cmp.Or(*to, folder+".tar.gz")}
		out, err := writeNew(cmd, result.File, func(archive io.Writer) (err error) {
			result.Summary, err = gather.Write(ctx, client, archive, folder, options)
			return err
		})
		shown.clear()
		if err != nil {
			return err
		}
		return result.print(out, *format)
	}
	return cmd
}

type gatherResult struct {
	File string `json:"file"`
	gather.Summary
}

// print reports an archive that was cut short as a bad answer.
func (r gatherResult) print(out io.Writer, format outputFormat) error {
	if format == outputText {
		r.printText(out)
	} else if err := printJSON(out, r); err != nil {
		return err
	}
	if r.Cut {
		return badAnswer{errors.New("stopped early; the archive has what was read until then")}
	}
	return nil
}

func (r gatherResult) printText(out io.Writer) {
	for _, missing := range r.Missing {
		fmt.Fprintln(out, "Not taken:", plaintext.Line(missing))
	}
	name := r.File
	if name == "-" {
		name = "The archive"
	}
	fmt.Fprintf(out, "%s has %s, %s and %s. Look it over before you share it.\n", name,
		plaintext.Count(r.Objects, "object"),
		plaintext.Count(r.PodLogs, "container log"),
		plaintext.Count(r.KubeletLogs, "kubelet log"))
}

// writeNew makes a file for its owner alone that appears whole or not at all, and never replaces one.
// It returns where the command's own report belongs.
func writeNew(cmd *cobra.Command, name string, write func(io.Writer) error) (io.Writer, error) {
	if name == "-" {
		if isTerminal(cmd.OutOrStdout()) {
			return nil, errors.New("standard output is a terminal; redirect it, or give a file to --to")
		}
		return cmd.ErrOrStderr(), write(cmd.OutOrStdout())
	}
	if _, err := os.Lstat(name); err == nil {
		return nil, fmt.Errorf("%s exists; choose another name, or remove it", name)
	}
	beside := renameio.WithTempDir(filepath.Dir(name))
	pending, err := renameio.NewPendingFile(name, beside, renameio.WithPermissions(0o600))
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", name, cmp.Or(errors.Unwrap(err), err))
	}
	defer func() { _ = pending.Cleanup() }()
	if err := write(pending); err != nil {
		return nil, err
	}
	return cmd.OutOrStdout(), pending.CloseAtomicallyReplace()
}

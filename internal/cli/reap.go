package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
	"github.com/garboard/garboard/internal/reap"
	"github.com/garboard/garboard/internal/reap/leftover"
)

func newReap() *cobra.Command {
	cmd := &cobra.Command{
		Use: "reap", Short: "List or remove leftover Jobs and pods, and leaked addresses",
		GroupID: groupMaintain, Args: cobra.NoArgs,
		Long: `List what finished work has left behind, each with its reason, and each whereabouts pool's use.
Exit 1 if there is anything to remove. With --apply, remove it, and wait for what is too young.
The annotation ` + leftover.AnnotationKeep + `=true keeps a pod, Job, CronJob or pool out of it.`,
		Example: `  garboard reap
  garboard reap --apply -n batch --only jobs`,
	}
	var (
		reaper reap.Reaper
		filter v1alpha1.ReapFilter
	)
	flags := cmd.Flags()
	flags.SortFlags = false
	apply := flags.Bool("apply", false, "remove what is found")
	flags.DurationVar(&reaper.MinAge, "min-age", 5*time.Minute, "how long something must have been left over")
	flags.IntVar(&reaper.Cap, "max-removals", 0, "stop after so many; 0 is no cap")
	only := flags.String("only", "", "jobs or addresses")
	completeFlag(cmd, "only", "jobs", "addresses")
	flags.StringVarP(&filter.Selector, "selector", "l", "", "only Jobs and pods with these labels")
	flags.StringSliceVar(&filter.ExcludeNamespaces, "exclude-namespace", nil, "leave this `namespace` out")
	everywhere := flags.BoolP("all-namespaces", "A", false, "look in all namespaces, as is the default")
	format, connection := addOutputFlag(cmd), addClusterFlags(cmd)
	flags.Lookup("namespace").Usage = "only these namespaces, with commas between (default all)"

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		switch strings.ToLower(*only) {
		case "":
		case "jobs":
			filter.Only = v1alpha1.Jobs
		case "addresses":
			filter.Only = v1alpha1.Addresses
		default:
			return fmt.Errorf("--only takes jobs or addresses, not %q", *only)
		}
		if reaper.MinAge < 0 || reaper.Cap < 0 {
			return errors.New("--min-age and --max-removals cannot be below zero")
		}
		if flags.Changed("namespace") && *everywhere {
			return errors.New("give --namespace or --all-namespaces, not both")
		}
		// An empty variable in a script must not widen the run to every namespace.
		if flags.Changed("namespace") {
			filter.Namespaces = strings.Split(connection.overrides.Context.Namespace, ",")
			connection.overrides.Context.Namespace = ""
		}
		reaper.Filter, err = leftover.NewFilter(filter)
		if err != nil {
			return err
		}
		reaper.Client, err = connection.connect()
		if err != nil {
			return err
		}
		shown, run := newProgress(cmd.ErrOrStderr()), reaper.Look
		for _, name := range filter.Namespaces {
			// It is no error, since a namespace that has gone can still have leaked addresses.
			if _, err := reaper.Client.Get(cmd.Context(), cluster.Namespace, "", name); apierrors.IsNotFound(err) {
				shown.line(yellow, "!", "the cluster has no namespace "+name)
			}
		}
		if *apply {
			run = reaper.Run
		}
		reaper.Progress = func(text string, waiting bool) {
			if waiting {
				shown.waiting(text)
			} else {
				shown.step(text)
			}
		}
		report, err := run(cmd.Context())
		shown.clear()
		if report.Leftovers == nil {
			return err
		}
		if *format == outputJSON {
			err = errors.Join(err, printJSON(cmd.OutOrStdout(), report))
		} else {
			err = errors.Join(err, printReap(cmd.OutOrStdout(), report, reaper.Client.Now()))
		}
		return reapError(report, *apply, err)
	}
	return cmd
}

func reapError(report reap.Report, applied bool, err error) error {
	left := plaintext.Count(report.Count(reap.Found, reap.Failed), "leftover")
	switch {
	case errors.Is(err, reap.ErrInterrupted):
		return badAnswer{err}
	case err != nil:
		return err
	case report.Capped:
		return badAnswer{errors.New("stopped at --max-removals, with " + left + " still there")}
	case report.Count(reap.Found, reap.Failed) > 0 && applied:
		return badAnswer{errors.New("could not remove " + left)}
	case report.Count(reap.Found) > 0:
		return badAnswer{errors.New("found " + left + "; add --apply to remove what is listed")}
	case len(report.Blind()) > 0:
		return errors.New("not all could be looked at: " + report.Blind()[0])
	}
	return nil
}

package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/internal/doctor"
	"github.com/garboard/garboard/internal/lbcheck"
	"github.com/garboard/garboard/internal/plaintext"
)

// fileFlags are doctor's for infrastructure files.
type fileFlags struct {
	lbcheck.Options
	vars                 []string
	fix, dryRun, require bool
}

func (f *fileFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.fix, "fix", false, "fix the load balancers' health checks in the files")
	flags.BoolVar(&f.dryRun, "dry-run", false, "with --fix, print the diff and write nothing")
	flags.BoolVar(&f.ReadyzOpen, "readyz-is-open", false,
		"/readyz needs no credentials, although the files show a distribution that refuses anonymous requests")
	flags.BoolVar(&f.require, "require-lb", false,
		"fail if no API load balancer is found, one is unknown, or a file cannot be read")
	flags.StringArrayVar(&f.vars, "var", nil, "`NAME=VALUE` of a variable or parameter")
	flags.StringArrayVar(&f.VarFiles, "var-file", nil, "a tfvars `file`")
	flags.StringArrayVar(&f.Exclude, "exclude", nil,
		"leave out the infrastructure files that match a `pattern`, such as examples or **/*.md")
}

func (f *fileFlags) check(paths []string, format string) error {
	f.Vars = map[string]string{}
	for _, pair := range f.vars {
		name, value, assigned := strings.Cut(pair, "=")
		if !assigned || name == "" {
			return fmt.Errorf("--var takes NAME=VALUE, not %q", pair)
		}
		f.Vars[name] = value
	}
	switch {
	case f.dryRun && !f.fix:
		return errors.New("--dry-run is for --fix; without that, doctor changes nothing anyway")
	case f.dryRun && format != "text":
		return errors.New("--dry-run prints a diff, so it takes no -o")
	case len(paths) == 0 && (f.fix || f.require):
		return errors.New("--fix and --require-lb are for files: name some, or . for this folder")
	}
	return nil
}

// scan returns the files as they are afterwards.
func (f *fileFlags) scan(cmd *cobra.Command, paths []string, options doctor.Options) (*lbcheck.Scan, error) {
	scan, err := lbcheck.Read(paths, f.Options)
	if err != nil {
		return nil, err
	}
	// The edits are always tried, so that no remedy promises what --fix would decline.
	changes, after := scan.Fix(options.Reports)
	switch {
	case !f.fix:
		return scan, nil
	case f.dryRun:
		previewFixes(cmd, changes, after, options)
		adviseTest(cmd.ErrOrStderr(), changes, scan)
		return scan, nil
	}
	if err := writeFixes(cmd.ErrOrStderr(), changes, after); err != nil {
		return nil, err
	}
	adviseTest(cmd.ErrOrStderr(), changes, scan)
	return after, nil
}

// adviseTest guards against a cluster that refuses anonymous requests, and whose files do not show that.
func adviseTest(log io.Writer, changes []lbcheck.Change, before *lbcheck.Scan) {
	changed := func(r lbcheck.Result) bool {
		return slices.ContainsFunc(changes, func(c lbcheck.Change) bool { return c.Path == r.File.Path })
	}
	if len(changes) > 0 {
		first := before.Results[max(slices.IndexFunc(before.Results, changed), 0)]
		fmt.Fprintf(log, "Before you apply this, make sure that `%s` prints ok. "+
			"If it does not, the new check marks every server down.\n", first.Test())
	}
}

// previewFixes prints the diffs, and names the findings that --fix would decline.
func previewFixes(cmd *cobra.Command, changes []lbcheck.Change, after *lbcheck.Scan, options doctor.Options) {
	for _, change := range changes {
		fmt.Fprint(cmd.OutOrStdout(), forTerminal(cmd, change.Diff()))
	}
	for _, r := range after.Results {
		if r.Declined != "" && !r.Ignored && options.Reports(r) {
			line := fmt.Sprintf("declined %s:%d: %s", r.File.Path, r.File.Line(r.Offset), r.Declined)
			fmt.Fprintln(cmd.ErrOrStderr(), plaintext.Line(line))
		}
	}
}

// writeFixes rewrites the files, and stops at the first that it cannot write.
func writeFixes(log io.Writer, changes []lbcheck.Change, after *lbcheck.Scan) error {
	for _, change := range changes {
		if err := change.Write(); err != nil {
			return fmt.Errorf("cannot fix %s: %w", change.Path, err)
		}
		fmt.Fprintln(log, "fixed", plaintext.Line(change.Path))
	}
	if len(changes) > 0 {
		fmt.Fprintf(log, "The checks help only if the API servers' --shutdown-delay-duration exceeds "+
			"the %.0f s that they take to notice.\n", after.SlowestNotice().Seconds())
	}
	return nil
}

// forTerminal leaves a diff as it is for a pipe, where it must still apply.
func forTerminal(cmd *cobra.Command, diff string) string {
	if !isTerminal(cmd.OutOrStdout()) {
		return diff
	}
	var safe strings.Builder
	for line := range strings.Lines(diff) {
		safe.WriteString(plaintext.Printable(strings.TrimRight(line, "\r\n")) + "\n")
	}
	return safe.String()
}

func (f *fileFlags) required(report *doctor.Report) error {
	switch found := report.Source.Balancers; {
	case !f.require:
	case found == nil || found.Found == 0:
		return badAnswer{errors.New("no load balancer in front of API servers was found")}
	case len(report.Source.Problems) > 0:
		return badAnswer{errors.New("a file that could not be read may have a load balancer; fix it, or --exclude it")}
	case found.Unknown > 0:
		return badAnswer{fmt.Errorf("the check of %s is unknown", plaintext.Count(found.Unknown, "load balancer"))}
	}
	return nil
}

const maxPiped = 64 << 20

// head keeps the start of standard input, which may turn out to be a plan and not a dump.
type head struct{ kept []byte }

func (h *head) Write(more []byte) (int, error) {
	h.kept = append(h.kept, more[:min(len(more), maxPiped-len(h.kept))]...)
	return len(more), nil
}

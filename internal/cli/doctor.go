package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/internal/buildinfo"
	"github.com/garboard/garboard/internal/doctor"
	"github.com/garboard/garboard/internal/doctor/live"
	"github.com/garboard/garboard/internal/doctor/render"
	"github.com/garboard/garboard/internal/dump"
	"github.com/garboard/garboard/internal/footprint"
	"github.com/garboard/garboard/internal/plaintext"
)

type doctorFlags struct {
	options                doctor.Options
	format, failOn, accept string
	files                  fileFlags
	connection             *clusterFlags
}

var (
	doctorFormats = []string{"text", "json", "junit", "sarif", "html"}
	thresholds    = []string{string(doctor.Critical), string(doctor.Warning), string(doctor.Info), "never"}
)

func newDoctor() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "doctor [PATH...]",
		Short:   "Name the root causes in a live cluster, a dump or load balancer files",
		GroupID: groupDiagnose,
		Long: `With no path, read the current cluster, and change nothing. A path is a must-gather, a kubectl
cluster-info dump, a support bundle, an Insights archive or the output of kubectl get: a folder,
a file, an archive, or - for standard input. One cause is one finding.

In infrastructure files it judges the health check of each load balancer in front of API servers.`,
		Example: `  garboard doctor
  garboard doctor must-gather.tar.gz -o html > report.html
  garboard doctor must-gather.tar.gz --node worker-1
  kubectl get nodes,pods,svc,pdb,events -A -o json | garboard doctor -
  garboard doctor infra/ --fix --dry-run`,
	}
	f, flags := &doctorFlags{}, cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&f.format, "output", "o", "text", "output `format`: "+strings.Join(doctorFormats, ", "))
	flags.StringVar(&f.failOn, "fail-on", string(doctor.Warning),
		"exit 1 for a finding of this `severity` or worse: "+strings.Join(thresholds, ", "))
	flags.StringSliceVar((*[]string)(&f.options.Only), "only", nil, "run only these `checks`; * matches any text")
	flags.StringSliceVar((*[]string)(&f.options.Skip), "skip", nil, "leave out the findings of these `checks`")
	flags.StringVar(&f.accept, "accept", "", "a `file` with the id of an accepted finding on each line")
	flags.StringVar(&f.options.Node, "node", "", "say only what would block a drain of this node")
	completeFlag(cmd, "output", doctorFormats...)
	completeFlag(cmd, "fail-on", thresholds...)
	completeFlag(cmd, "only", doctor.CheckNames()...)
	completeFlag(cmd, "skip", doctor.CheckNames()...)
	f.files.add(cmd)
	f.connection = addClusterFlags(cmd)
	flags.Lookup("namespace").Usage = "only the findings that touch this namespace"
	cmd.RunE = f.run
	return cmd
}

func (f *doctorFlags) run(cmd *cobra.Command, paths []string) error {
	if err := f.check(); err != nil {
		return err
	}
	footprint.Batch()
	report, err := f.examine(cmd, paths)
	if err != nil {
		return err
	}
	if !f.files.dryRun {
		if err := f.print(cmd.OutOrStdout(), report); err != nil {
			return err
		}
	}
	if count := report.Count(doctor.Severity(f.failOn)); count > 0 {
		return badAnswer{fmt.Errorf("%s at %s or above", plaintext.Count(count, "finding"), f.failOn)}
	}
	return f.files.required(report)
}

// check validates the flags, and completes the options from them.
func (f *doctorFlags) check() error {
	f.format, f.failOn = strings.ToLower(f.format), strings.ToLower(f.failOn)
	f.options.Namespace = f.connection.overrides.Context.Namespace
	switch {
	case !slices.Contains(doctorFormats, f.format):
		return fmt.Errorf("-o takes %s, not %q", strings.Join(doctorFormats, ", "), f.format)
	case f.options.Node != "" && len(f.options.Only)+len(f.options.Skip) > 0:
		return errors.New("--node asks one question, and takes no --only or --skip")
	case !slices.Contains(thresholds, f.failOn):
		return fmt.Errorf("--fail-on takes %s, not %q", strings.Join(thresholds, ", "), f.failOn)
	}
	if f.accept != "" {
		content, err := os.ReadFile(f.accept)
		if err != nil {
			return err
		}
		f.options.Accepted, err = doctor.ParseAccepted(content)
		if err != nil {
			return fmt.Errorf("%s: %w", f.accept, err)
		}
	}
	if err := f.options.Only.Validate(); err != nil {
		return err
	}
	return f.options.Skip.Validate()
}

func (f *doctorFlags) examineLive(cmd *cobra.Command) (*doctor.Report, error) {
	client, err := f.connection.connect()
	if err != nil {
		return nil, fmt.Errorf("%w; or name a dump, or - for standard input", err)
	}
	_, namespace, _ := f.connection.load()
	source, err := live.Read(cmd.Context(), client, namespace)
	if err != nil {
		return nil, err
	}
	return doctor.Examine(source, f.options)
}

// examine takes paths for a dump if they hold one, and for infrastructure files unless they are nothing but a dump.
func (f *doctorFlags) examine(cmd *cobra.Command, paths []string) (*doctor.Report, error) {
	if err := f.files.check(paths, f.format); err != nil {
		return nil, err
	}
	if len(paths) == 0 {
		return f.examineLive(cmd)
	}
	piped := &head{}
	source, err := dump.Load(cmd.Context(), paths, io.TeeReader(cmd.InOrStdin(), piped))
	noDump := errors.Is(err, dump.ErrNothing)
	if err != nil && !noDump {
		return nil, err
	}
	report := doctor.NewReport()
	if !noDump {
		report, err = doctor.Examine(source, f.options)
		if err != nil {
			return nil, err
		}
		askedForFiles := f.files.fix || f.files.require || f.options.Only.OnlyBalancers()
		if !askedForFiles && (dump.Collected(source) || f.options.Node != "") {
			return report, nil
		}
	}
	if slices.Contains(paths, "-") && noDump {
		_, _ = io.Copy(piped, io.LimitReader(cmd.InOrStdin(), maxPiped))
		f.files.Stdin = piped.kept
	}
	scan, err := f.files.scan(cmd, paths, f.options)
	if err != nil {
		return nil, err
	}
	hasBalancers := len(scan.Results)+scan.Others > 0
	switch {
	case hasBalancers && f.options.Node == "", f.options.Only.OnlyBalancers(), f.files.require:
		report.AddFiles(scan, f.options)
	case noDump:
		return nil, nothingToExamine(paths, append(scan.Problems(), source.Problems...))
	}
	return report, nil
}

// nothingToExamine gives the first few problems as the reason, or else the paths that were searched.
func nothingToExamine(paths, problems []string) error {
	why := "looked in " + strings.Join(paths, ", ")
	if len(problems) > 0 {
		why = strings.Join(problems[:min(len(problems), 3)], "; ")
	}
	return errors.New("found no dump of a cluster and no load balancer: " + why)
}

var severityColours = map[doctor.Severity]colour{doctor.Critical: red, doctor.Warning: yellow, doctor.Info: green}

func (f *doctorFlags) print(out io.Writer, report *doctor.Report) error {
	switch f.format {
	case "json":
		return printJSON(out, report)
	case "junit":
		return render.JUnit(out, report, doctor.Severity(f.failOn))
	case "sarif":
		return printJSON(out, render.SARIF(report, cmp.Or(buildinfo.Release(), "dev")))
	case "html":
		return render.HTML(out, report)
	}
	return render.Text(out, report, func(severity doctor.Severity, text string) string {
		return paint(out, severityColours[severity], text)
	})
}

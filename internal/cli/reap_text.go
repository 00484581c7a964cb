package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/plaintext"
	"github.com/garboard/garboard/internal/reap"
	"github.com/garboard/garboard/internal/reap/leftover"
)

func printReap(out io.Writer, report reap.Report, now time.Time) (err error) {
	rows := [][]string{{"STATE", "CLASS", "WHAT", "WHY"}}
	var causes []leftover.Cause
	for _, item := range report.Leftovers {
		state := strings.ToLower(string(item.Outcome))
		if wait := item.Due.Sub(now); item.Outcome == reap.Found && wait > time.Second {
			state = "due in " + duration.HumanDuration(wait.Round(time.Second))
		} else if item.Outcome == reap.Found {
			state = "due"
		}
		rows = append(rows, leftoverRow(state, item.Leftover, item.Error))
		if item.Outcome != reap.Spared && !slices.Contains(causes, item.Cause) {
			causes = append(causes, item.Cause)
		}
	}
	for _, reported := range report.Reported {
		rows = append(rows, leftoverRow("kept", reported, ""))
	}
	if len(rows) > 1 {
		err = printTable(out, rows)
	} else if len(report.Blind()) == 0 {
		fmt.Fprintln(out, "Nothing is left over.")
	}
	if len(report.Pools) > 0 {
		fmt.Fprintln(out)
		err = errors.Join(err, printPools(out, report.Pools))
	}
	if len(causes)+len(report.Skipped) > 0 {
		fmt.Fprintln(out)
	}
	for _, cause := range causes {
		fmt.Fprintf(out, "The cause is %s: %s.\n", cause.Behind, cause.Cure)
	}
	for _, skipped := range report.Skipped {
		fmt.Fprintf(out, "%s were not looked at in full: %s.\n", skipped.What, plaintext.Line(skipped.Why))
	}
	return err
}

func leftoverRow(state string, l leftover.Leftover, failure string) []string {
	why := cmp.Or(failure, l.Reason)
	if l.Pod != "" {
		why = l.Pod + ": " + why
	}
	return []string{state, string(l.Class), l.Name(), why}
}

func printPools(out io.Writer, pools []v1alpha1.PoolUse) error {
	rows := [][]string{{"POOL", "RANGE", "USED", "LEAKED", "CAPACITY"}}
	for _, pool := range pools {
		capacity := strconv.FormatInt(pool.Capacity, 10)
		switch {
		case pool.Capacity > 1<<40:
			capacity = "vast"
		case pool.Used >= pool.Capacity:
			capacity += ", full"
		case !pool.CapacityKnown:
			capacity = "at most " + capacity
		}
		used, leaked := strconv.FormatInt(pool.Used, 10), strconv.FormatInt(pool.Leaked, 10)
		rows = append(rows, []string{pool.Namespace + "/" + pool.Name, pool.Range, used, leaked, capacity})
	}
	return printTable(out, rows)
}

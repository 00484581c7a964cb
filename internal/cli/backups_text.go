package cli

import (
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/garboard/garboard/internal/plaintext"
)

func printBackups(out io.Writer, report backupsReport) error {
	if len(report.Planes)+len(report.Others) == 0 {
		fmt.Fprintf(out, "There is no backup in %s.\n", plaintext.Line(report.Location))
		return nil
	}
	fmt.Fprintf(out, "Backups in %s\n", plaintext.Line(report.Location))
	for at, plane := range report.Planes {
		fmt.Fprintf(out, "\n%s, ID %s%s: %s\n", plaintext.Line(plane.Plane), plane.ID, standing(report.Planes, at),
			plaintext.Size(plane.Bytes))
		if err := printBackupFiles(out, plane.Snapshots); err != nil {
			return err
		}
		for _, span := range plane.Spans {
			fmt.Fprintf(out, "Any moment can be restored from %s to %s\n", span.From, span.To)
		}
		for _, gap := range plane.Gaps {
			fmt.Fprintln(out, "Gap:", gap)
		}
	}
	if len(report.Others) > 0 {
		fmt.Fprintln(out, "\nOther files, whose names give no plane or time:")
	}
	err := printBackupFiles(out, report.Others)
	for _, fault := range report.Faults {
		fmt.Fprintln(out, "Unusable:", plaintext.Line(fault))
	}
	return err
}

// standing tells a plane from the others of its name, which are beside it in the order of their first backups.
func standing(planes []planeBackups, at int) string {
	var notes []string
	isNamesake := func(other int) bool {
		return other >= 0 && other < len(planes) && planes[other].Plane == planes[at].Plane
	}
	if planes[at].Current {
		notes = append(notes, "the present plane")
	}
	switch {
	case isNamesake(at + 1):
		notes = append(notes, "an earlier plane of this name")
	case isNamesake(at - 1):
		notes = append(notes, "restored or created again, so it may lack the data of the one above")
	}
	if len(notes) == 0 {
		return ""
	}
	return " (" + strings.Join(notes, "; ") + ")"
}

func printBackupFiles(out io.Writer, files []backupFile) error {
	if len(files) == 0 {
		return nil
	}
	rows := [][]string{{"TIME", "KIND", "SIZE", "ENCRYPTED", "FILE"}}
	for _, file := range files {
		taken := "unknown"
		if !file.Time.IsZero() {
			taken = file.Time.Format(time.RFC3339)
		}
		rows = append(rows,
			[]string{taken, file.Kind, plaintext.Size(file.Bytes), yesOrNo(file.Encrypted), path.Base(file.Location)})
	}
	return printTable(out, rows)
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/internal/controlplane/backup"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/plaintext"
)

// backupsReport is the JSON of garboard backups.
type backupsReport struct {
	Location string         `json:"location"`
	Planes   []planeBackups `json:"planes"`
	// Others are the files that may be backups, and whose names say nothing.
	Others []backupFile `json:"others,omitempty"`
	// Faults are what --verify has found.
	Faults []string `json:"faults,omitempty"`
}

type planeBackups struct {
	Plane string `json:"plane"`
	ID    string `json:"id"`
	// Current is true of the plane that has the name now.
	Current    bool         `json:"current"`
	Bytes      int64        `json:"bytes"`
	Snapshots  []backupFile `json:"snapshots"`
	Increments int          `json:"increments"`
	// Spans are those of a continuous backup.
	Spans []backupSpan `json:"spans,omitempty"`
	Gaps  []backup.Gap `json:"gaps,omitempty"`

	// hasBase means that a snapshot belongs to a continuous backup.
	hasBase bool
}

type backupFile struct {
	Location  string    `json:"location"`
	Time      time.Time `json:"time,omitzero"`
	Kind      string    `json:"kind,omitempty"`
	Bytes     int64     `json:"bytes"`
	Encrypted bool      `json:"encrypted"`
}

type backupSpan struct {
	From backup.Position `json:"from"`
	To   backup.Position `json:"to"`
}

type backupsFlags struct {
	from, copyTo string
	verify       bool
	identities   *identityFlag
	output       *outputFormat
}

func newBackups() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backups [NAME]",
		Short: "List backups, and the times that can be restored",
		Long: `List a control plane's backups, and the times that can be restored. Planes that have had the
same name are listed apart. With --from and no NAME, it lists the backups of every plane there.

With --verify, the exit code is 1 if a file is damaged or a continuous backup has a gap.`,
		Example: "  garboard backups\n  garboard backups --from s3://bucket/planes/ --verify --identity key.txt\n" +
			"  garboard backups --hosted --copy-to saved/",
	}
	f := &backupsFlags{identities: addIdentityFlag(cmd), output: addOutputFlag(cmd)}
	cmd.Flags().StringVar(&f.from, "from", "",
		"a folder or a file, as for restore; the default is where the plane backs up")
	cmd.Flags().BoolVar(&f.verify, "verify", false, "read every file through")
	cmd.Flags().StringVar(&f.copyTo, "copy-to", "", "a folder to copy the files to; those that it has are skipped")
	return planeCommand(cmd, f.run)
}

func (f *backupsFlags) run(cmd *cobra.Command, plane client.Plane) error {
	ctx := cmd.Context()
	identities, err := f.identities.read()
	if err != nil {
		return err
	}
	store, files, err := f.open(cmd, plane)
	if err != nil {
		return err
	}
	defer store.Close()
	report, entries := reportBackups(store, files, backup.PlaneLabel(plane.Ref()), plane.ID(ctx))
	if f.verify {
		faults, err := verifyBackups(cmd, store, entries, identities)
		if err != nil {
			return err
		}
		// The spans and gaps are those of the files that can be used.
		files = slices.DeleteFunc(files, func(file backup.File) bool { return faults[file.Name] != nil })
		report, _ = reportBackups(store, files, backup.PlaneLabel(plane.Ref()), plane.ID(ctx))
		report.addFaults(faults)
	}
	if f.copyTo == "" {
		warnAboutClaim(cmd, store)
	} else if err := copyBackups(cmd, plane, store, entries, f.copyTo); err != nil {
		return err
	}
	if *f.output == outputJSON {
		err = printJSON(cmd.OutOrStdout(), report)
	} else {
		err = printBackups(cmd.OutOrStdout(), report)
	}
	if err != nil || !f.verify {
		return err
	}
	return judgeBackups(cmd, report, len(entries))
}

// open returns the files that the user means.
func (f *backupsFlags) open(
	cmd *cobra.Command, plane client.Plane,
) (store backup.Store, files []backup.File, err error) {
	name := ""
	if f.from == "" {
		store, err = plane.OwnBackups(cmd.Context())
	} else {
		store, name, err = openToRead(cmd.Context(), plane, f.from)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("cannot open the backups: %w", err)
	}
	everyPlane := f.from != "" && cmd.Flags().NArg() == 0
	if files, err = store.List(cmd.Context(), name); err != nil && name == "" && !everyPlane {
		// A folder of many planes can be too large to list.
		files, err = store.List(cmd.Context(), backup.PlaneLabel(plane.Ref())+"-")
	}
	files = slices.DeleteFunc(files, func(file backup.File) bool {
		if name != "" {
			return file.Name != name
		}
		if entry, named := backup.ParseName(file); named {
			return entry.Partial || !everyPlane && entry.Plane != backup.PlaneLabel(plane.Ref())
		}
		return !strings.HasSuffix(file.Name, ".tar") && !strings.HasSuffix(file.Name, ".age")
	})
	if err == nil && name != "" && len(files) == 0 {
		err = errors.New("there is no such file")
	}
	if err != nil {
		store.Close()
		return nil, nil, fmt.Errorf("cannot list %s: %w", store.Location(name), err)
	}
	return store, files, nil
}

func reportBackups(store backup.Store, files []backup.File, plane, id string) (backupsReport, []backup.Entry) {
	report := backupsReport{Location: store.Location(""), Planes: []planeBackups{}}
	var entries []backup.Entry
	for _, h := range backup.Histories(files) {
		listed := planeBackups{
			Plane: h.Plane, ID: h.PlaneID, Current: h.Plane == plane && h.PlaneID == id && id != "", Bytes: h.Size(),
			Snapshots: []backupFile{}, Gaps: h.Gaps,
		}
		for _, e := range h.Entries {
			if e.Kind == backup.KindChanges {
				listed.Increments++
				continue
			}
			listed.hasBase = listed.hasBase || e.Chain != ""
			listed.Snapshots = append(listed.Snapshots, backupFile{
				Location: store.Location(e.Name), Time: e.Time, Kind: e.Kind, Bytes: e.Size, Encrypted: e.Encrypted,
			})
		}
		for _, span := range h.Spans {
			if len(span.Increments) > 0 {
				listed.Spans = append(listed.Spans, backupSpan{From: span.From, To: span.To})
			}
		}
		report.Planes, entries = append(report.Planes, listed), append(entries, h.Entries...)
	}
	for _, file := range files {
		if _, named := backup.ParseName(file); !named {
			other := backupFile{Location: store.Location(file.Name), Bytes: file.Size}
			other.Encrypted = strings.HasSuffix(file.Name, ".age")
			report.Others, entries = append(report.Others, other), append(entries, backup.Entry{File: file})
		}
	}
	return report, entries
}

func (r *backupsReport) addFaults(ofFiles map[string]error) {
	for _, name := range slices.Sorted(maps.Keys(ofFiles)) {
		r.Faults = append(r.Faults, ofFiles[name].Error())
	}
	for _, plane := range r.Planes {
		if plane.Increments > 0 && !plane.hasBase {
			r.Faults = append(r.Faults, fmt.Sprintf("the increments of %s, ID %s, have no snapshot to start from",
				plane.Plane, plane.ID))
		}
	}
}

// verifyBackups returns what is wrong with each file that cannot be used.
func verifyBackups(
	cmd *cobra.Command, store backup.Store, entries []backup.Entry, identities backup.Identities,
) (map[string]error, error) {
	faults := map[string]error{}
	shown := newProgress(cmd.ErrOrStderr())
	defer shown.clear()
	for at, e := range entries {
		if at%100 == 0 && len(entries) > 100 {
			shown.waiting(fmt.Sprintf("verifying file %d of %d", at+1, len(entries)))
		}
		switch err := backup.Check(cmd.Context(), store, e, identities); {
		case cmd.Context().Err() != nil || errors.Is(err, backup.ErrNeedsIdentity):
			return nil, adviseOnBackup(cmp.Or(cmd.Context().Err(), err))
		case err != nil && !hasJustGone(cmd.Context(), store, e):
			faults[e.Name] = err
		}
	}
	return faults, nil
}

// hasJustGone is true of a file that its plane has merged or expired since it was listed.
func hasJustGone(ctx context.Context, store backup.Store, e backup.Entry) bool {
	files, err := store.List(ctx, e.Name)
	return err == nil && len(files) == 0
}

func judgeBackups(cmd *cobra.Command, report backupsReport, files int) error {
	gaps := 0
	for _, plane := range report.Planes {
		gaps += len(plane.Gaps)
	}
	if files == 0 {
		return badAnswer{errors.New("there is no backup to verify")}
	}
	if len(report.Faults)+gaps > 0 {
		return badAnswer{fmt.Errorf("found %s and %s among %s", plaintext.Count(len(report.Faults), "fault"),
			plaintext.Count(gaps, "gap"), plaintext.Count(files, "file"))}
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Verified %s.\n", plaintext.Count(files, "file"))
	return nil
}

func copyBackups(
	cmd *cobra.Command, plane client.Plane, from backup.Store, entries []backup.Entry, place string,
) error {
	ctx := cmd.Context()
	if !strings.Contains(place, "://") {
		if err := os.MkdirAll(place, 0o700); err != nil {
			return err
		}
	}
	to, _, err := openLocation(ctx, plane, strings.TrimSuffix(place, "/")+"/")
	if err != nil {
		return err
	}
	defer to.Close()
	present, err := to.List(ctx, "")
	if err != nil {
		return fmt.Errorf("cannot list %s: %w", place, err)
	}
	sizes, copied := map[string]int64{}, 0
	for _, file := range present {
		sizes[file.Name] = file.Size
	}
	for _, e := range entries {
		if size, exists := sizes[e.Name]; exists {
			if size != e.Size && e.Size != 0 {
				warn(cmd, to.Location(e.Name)+" exists with another size, and is left as it is")
			}
			continue
		}
		if err := backup.Copy(ctx, from, path.Base(e.Name), to); err == nil {
			copied++
		} else if hasJustGone(ctx, from, e) {
			warn(cmd, e.Name+" has just been merged or has expired; run this again to get what replaces it")
		} else {
			return err
		}
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Copied %s to %s.\n", plaintext.Count(copied, "file"), plaintext.Line(place))
	return nil
}

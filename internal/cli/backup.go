package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/internal/controlplane/backup"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/plaintext"
)

type backupResult struct {
	Location string    `json:"location"`
	Time     time.Time `json:"time"`
	Revision int64     `json:"revision"`
	Version  string    `json:"version"`
	InSync   bool      `json:"inSync"`
	Outvoted []string  `json:"outvoted,omitempty"`
	Doubt    string    `json:"doubt,omitempty"`
}

func newBackup() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup [NAME] --to FILE",
		Short: "Save a control plane's data, keys and spec in one file",
		Long: `Save a control plane's data, keys and spec in one file, while it serves.
The file is not encrypted, and whoever can read it has full access to the cluster.`,
		Example: "  garboard backup --to plane.tar\n  garboard backup --to s3://bucket/planes/",
	}
	to := cmd.Flags().String("to", "", "a file, a folder, s3://BUCKET/KEY, or - for standard output")
	force := cmd.Flags().Bool("force", false, "replace a file that is there")
	output := addOutputFlag(cmd)
	requireFlags(cmd, "to")
	return planeCommand(cmd, func(cmd *cobra.Command, plane client.Plane) error {
		ctx := cmd.Context()
		if *to == "-" && (isTerminal(cmd.OutOrStdout()) || *output == outputJSON) {
			return errors.New("--to - cannot go with -o json, or to a terminal")
		}
		source, err := plane.BackupSource(ctx)
		if err != nil {
			return err
		}
		if *to == "-" {
			manifest, err := source.Write(ctx, cmd.OutOrStdout())
			if err == nil {
				warnAboutBackup(cmd, manifest)
			}
			return err
		}
		store, name, err := openLocation(ctx, plane, *to)
		if err != nil {
			return err
		}
		defer store.Close()
		name = cmp.Or(name, source.FileName("manual", time.Now()))
		// A store that cannot be listed may still be written to.
		if names, _ := store.List(ctx, name); slices.Contains(names, name) && !*force {
			return fmt.Errorf("%s exists; add --force to replace it", store.Location(name))
		}
		manifest, err := source.Save(ctx, store, name)
		if err != nil {
			return err
		}
		warnAboutBackup(cmd, manifest)
		if *output == outputJSON {
			return printJSON(cmd.OutOrStdout(), backupResult{
				Location: store.Location(name), Time: manifest.Time, Revision: manifest.Revision,
				Version: manifest.Spec.Version, InSync: manifest.InSync,
				Outvoted: manifest.Outvoted, Doubt: manifest.Doubt,
			})
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Control plane %s is saved in %s, at revision %d. The file holds its keys.\n",
			plane.Ref().Name, store.Location(name), manifest.Revision)
		return nil
	})
}

func warnAboutBackup(cmd *cobra.Command, manifest backup.Manifest) {
	warn := func(text string) { fmt.Fprintln(cmd.ErrOrStderr(), "Warning:", plaintext.Line(text)) }
	if !manifest.InSync {
		warn(fmt.Sprintf("etcd had no quorum, so writes after revision %d may be missing from the backup",
			manifest.Revision))
	}
	if len(manifest.Outvoted) > 0 {
		warn(fmt.Sprintf("the data of %s differed from that of the other members, so the backup is from %s",
			strings.Join(manifest.Outvoted, " and "), manifest.Member))
	}
	if manifest.Doubt != "" {
		warn(fmt.Sprintf("the backup is from %s, and may be corrupt: %s", manifest.Member, manifest.Doubt))
	}
}

var errLocation = errors.New("a backup's location is a file, s3://BUCKET/KEY, or with --hosted claim://CLAIM/FILE")

// openLocation splits a location into a store and a file's name, which is empty for a folder.
func openLocation(ctx context.Context, plane client.Plane, location string) (_ backup.Store, name string, _ error) {
	scheme, rest, remote := strings.Cut(location, "://")
	if !remote {
		info, err := os.Stat(location)
		switch {
		case location == "" || strings.HasPrefix(location, "s3:") || strings.HasPrefix(location, "claim:"):
			return nil, "", errLocation
		case err == nil && info.IsDir():
			return backup.Folder(location), "", nil
		}
		dir, name := filepath.Split(location)
		if _, err := os.Stat(dir + "."); err != nil {
			return nil, "", fmt.Errorf("there is no folder %s", dir)
		}
		return backup.Folder(cmp.Or(dir, ".")), name, nil
	}
	if strings.Contains(rest, "/") {
		rest, name = path.Split(rest)
	}
	switch scheme + "://" {
	case spec.S3Scheme:
		access, err := backup.OwnAccess("")
		if err != nil {
			return nil, "", err
		}
		store, err := backup.OpenS3(spec.S3Scheme+rest, backup.S3FromEnvironment(), access)
		return store, name, err
	case backup.ClaimScheme:
		store, err := plane.OpenBackups(ctx, strings.TrimSuffix(rest, "/"))
		return store, name, err
	}
	return nil, "", errLocation
}

package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/internal/controlplane/backup"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/plaintext"
)

type backupResult struct {
	Location  string    `json:"location"`
	Time      time.Time `json:"time"`
	Revision  int64     `json:"revision"`
	Version   string    `json:"version"`
	InSync    bool      `json:"inSync"`
	Outvoted  []string  `json:"outvoted,omitempty"`
	Doubt     string    `json:"doubt,omitempty"`
	Encrypted bool      `json:"encrypted"`
}

func newBackup() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup [NAME] --to FILE",
		Short: "Save a control plane's data, keys and spec in one file",
		Long: `Save a control plane's data, keys and spec in one file, while it serves.
The file is encrypted with age for each --recipient, or else for those in the plane's spec.
With no recipient, whoever can read it has full access to the cluster.`,
		Example: "  garboard backup --to plane.tar\n  garboard backup --to s3://bucket/planes/ --recipient age1...",
	}
	to := cmd.Flags().String("to", "", "a file, a folder, s3://BUCKET/KEY, or - for standard output")
	force := cmd.Flags().Bool("force", false, "replace a file that is there")
	recipients := cmd.Flags().StringArray("recipient", nil,
		"a public key of age to encrypt for, in place of the spec's; can be repeated")
	output := addOutputFlag(cmd)
	requireFlags(cmd, "to")
	return planeCommand(cmd, func(cmd *cobra.Command, plane client.Plane) error {
		ctx := cmd.Context()
		if *to == "-" && (isTerminal(cmd.OutOrStdout()) || *output == outputJSON) {
			return errors.New("--to - cannot go with -o json, or to a terminal")
		}
		if _, err := spec.ParseRecipients(*recipients); err != nil {
			return err
		}
		source, err := plane.BackupSource(ctx)
		if err != nil {
			return err
		}
		if len(*recipients) > 0 {
			source.Recipients = *recipients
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
		name = cmp.Or(name, source.FileName(backup.KindManual, time.Now()))
		if backup.Has(ctx, store, name) && !*force {
			return fmt.Errorf("%s exists; add --force to replace it", store.Location(name))
		}
		manifest, err := source.Save(ctx, store, name)
		if err != nil {
			return err
		}
		warnAboutBackup(cmd, manifest)
		warnAboutClaim(cmd, store)
		if *output == outputJSON {
			return printJSON(cmd.OutOrStdout(), backupResult{
				Location: store.Location(name), Time: manifest.Time, Revision: manifest.Revision,
				Version: manifest.Spec.Version, InSync: manifest.InSync,
				Outvoted: manifest.Outvoted, Doubt: manifest.Doubt, Encrypted: len(source.Recipients) > 0,
			})
		}
		secrecy := "The file holds its keys."
		if len(source.Recipients) > 0 {
			secrecy = "The file is encrypted for " + plaintext.Count(len(source.Recipients), "recipient") + "."
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Control plane %s is saved in %s, at revision %d. %s\n",
			plane.Ref().Name, store.Location(name), manifest.Revision, secrecy)
		return nil
	})
}

func warnAboutBackup(cmd *cobra.Command, manifest backup.Manifest) {
	if !manifest.InSync {
		warn(cmd, fmt.Sprintf("etcd had no quorum, so writes after revision %d may be missing from the backup",
			manifest.Revision))
	}
	if len(manifest.Outvoted) > 0 {
		warn(cmd, fmt.Sprintf("the data of %s differed from that of the other members, so the backup is from %s",
			strings.Join(manifest.Outvoted, " and "), manifest.Member))
	}
	if manifest.Doubt != "" {
		warn(cmd, fmt.Sprintf("the backup is from %s, and may be corrupt: %s", manifest.Member, manifest.Doubt))
	}
}

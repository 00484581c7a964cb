package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/internal/controlplane/backup"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/limited"
)

// keyFileLimit is far more than a file of keys or certificates takes.
const keyFileLimit = 1 << 20

var errLocation = errors.New("a backup's location is a file, s3://BUCKET/KEY, or with --hosted claim://CLAIM/FILE")

// openLocation splits a location into a store and a file's name, which is empty for a folder.
func openLocation(ctx context.Context, plane client.Plane, location string) (_ backup.Store, name string, _ error) {
	if strings.Contains(location, "://") {
		folder, name := backup.SplitLocation(location)
		store, err := openRemoteFolder(ctx, plane, folder)
		return store, name, err
	}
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

// openToRead is openLocation, and also takes a folder in S3 that is written with no slash at its end.
func openToRead(ctx context.Context, plane client.Plane, location string) (_ backup.Store, name string, _ error) {
	if !strings.HasPrefix(location, spec.S3Scheme) {
		return openLocation(ctx, plane, location)
	}
	return backup.OpenToRead(ctx, location, func(folder string) (backup.Store, error) {
		return openRemoteFolder(ctx, plane, folder)
	})
}

func openRemoteFolder(ctx context.Context, plane client.Plane, folder string) (backup.Store, error) {
	if claim, onClaim := strings.CutPrefix(folder, backup.ClaimScheme); onClaim {
		return plane.OpenBackups(ctx, strings.TrimSuffix(claim, "/"))
	}
	if !strings.HasPrefix(folder, spec.S3Scheme) {
		return nil, errLocation
	}
	access, err := backup.OwnAccess("")
	if err != nil {
		return nil, err
	}
	return backup.OpenS3(folder, backup.S3FromEnvironment(), access)
}

func warnAboutClaim(cmd *cobra.Command, store backup.Store) {
	if _, onClaim := store.(backup.ServedFolder); onClaim {
		warn(cmd, backup.ClaimWarning+"; `garboard backups` with --copy-to copies them out")
	}
}

// identityFlag names files with identities of age.
type identityFlag struct{ paths []string }

func addIdentityFlag(cmd *cobra.Command) *identityFlag {
	f := &identityFlag{}
	cmd.Flags().StringArrayVar(&f.paths, "identity", nil,
		"a file from age-keygen, for encrypted backups; can be repeated")
	return f
}

func (f *identityFlag) read() (all backup.Identities, _ error) {
	for _, path := range f.paths {
		content, err := limited.ReadFile(path, keyFileLimit)
		identities, unusable := backup.ParseIdentities(content)
		if err = cmp.Or(err, unusable); err != nil {
			return nil, fmt.Errorf("cannot use %s: %w", path, err)
		}
		all = append(all, identities...)
	}
	return all, nil
}

// adviseOnBackup adds the flag that an error calls for.
func adviseOnBackup(err error) error {
	switch {
	case errors.Is(err, backup.ErrNeedsIdentity):
		return fmt.Errorf("%w; give --identity FILE", err)
	case errors.As(err, &backup.AmbiguousError{}):
		return fmt.Errorf("%w; choose one with --plane-id, or see them all with `garboard backups`", err)
	}
	return err
}

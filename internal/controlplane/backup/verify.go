package backup

import (
	"archive/tar"
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"

	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/member/control"
)

const (
	// smallEntryLimit bounds the manifest, and all the keys together.
	smallEntryLimit = 16 << 20
	// changesLimit bounds an increment, which is held in memory.
	changesLimit = 128 << 20
	// entryLimit is twice etcd's largest quota.
	entryLimit = 16 << 30
	tarBlock   = 512
)

var (
	errNoBackup  = errors.New("it is not a Garboard backup, or its beginning is damaged")
	errTruncated = errors.New("it is truncated")
	errAltered   = errors.New("it is damaged or has been altered: it does not match its checksum")
)

// format1Entries are those of every backup in format 1, whose manifest lists none.
var format1Entries = []string{
	"pki/ca.crt", "pki/ca.key", "pki/etcd-ca.crt", "pki/etcd-ca.key", "pki/front-proxy-ca.crt",
	"pki/front-proxy-ca.key", "pki/service-account.key", "pki/encryption.key", snapshotEntry,
}

var keyEntry = regexp.MustCompile(`^` + keysFolder + `([A-Za-z0-9][A-Za-z0-9._-]*)$`)

// Verified is a backup of which every byte has been checked. The caller closes it.
type Verified struct {
	Manifest
	Keys pki.Bundle
	// snapshot is a temporary file that has no name, so that it goes with the process however that ends.
	snapshot     *os.File
	snapshotSize int64
	// changes are those of an increment, which has no snapshot.
	changes control.Records
	// highest is the last revision that any backup of the same plane is known to have.
	highest int64
}

// Snapshot reads the snapshot from its beginning.
func (v *Verified) Snapshot() io.Reader { return io.NewSectionReader(v.snapshot, 0, v.snapshotSize) }

// Close frees the space that the snapshot takes.
func (v *Verified) Close() { v.snapshot.Close() }

func newSnapshotFile() (*os.File, error) {
	file, err := os.CreateTemp("", "garboard-snapshot-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

// Verify reads a whole backup of any released format.
func Verify(in io.Reader, identities Identities) (*Verified, error) {
	v, err := verifyFile(in, identities)
	if err == nil && v.Increment != nil {
		return nil, errors.New("it is an increment, not a snapshot; name its folder, or a snapshot in it")
	}
	return v, err
}

// verifyFile also reads an increment.
func verifyFile(in io.Reader, identities Identities) (*Verified, error) {
	archive, err := decrypt(in, identities)
	if err != nil {
		return nil, err
	}
	v := &Verified{Keys: pki.Bundle{}}
	if err := v.read(archive); err != nil {
		v.Close()
		return nil, err
	}
	return v, nil
}

func (v *Verified) read(in *bufio.Reader) error {
	switch start, err := in.Peek(2); {
	case len(start) == 0 && errors.Is(err, io.EOF):
		return errors.New("it is empty")
	case string(start) == "\x1f\x8b":
		return errors.New("it is compressed; pipe it through gunzip into --from -")
	}
	sum := sha256.New()
	archive := tar.NewReader(io.TeeReader(in, sum))
	if err := v.readManifest(archive); err != nil {
		return err
	}
	if err := v.readEntries(archive); err != nil {
		return err
	}
	if err := expectEntry(archive, checksumEntry); err != nil {
		return err
	}
	// What is left is the checksum, the zeros that fill its block, and two blocks of zeros.
	wanted := make([]byte, 3*tarBlock)
	copy(wanted, checksum(sum))
	switch rest, err := io.ReadAll(io.LimitReader(in, 4*tarBlock)); {
	case err != nil:
		return explain(err)
	case len(rest) < len(wanted):
		return errTruncated
	case !bytes.Equal(rest, wanted):
		return errAltered
	}
	if _, err := v.Keys.Parse(); err != nil {
		return err
	}
	return v.CheckEtcd()
}

func (v *Verified) readManifest(archive *tar.Reader) error {
	switch err := expectEntry(archive, manifestEntry); {
	case errors.Is(err, errAltered) || errors.Is(err, errTruncated):
		return errNoBackup
	case err != nil:
		return err
	}
	manifest, err := io.ReadAll(io.LimitReader(archive, smallEntryLimit))
	if err != nil {
		return explain(err)
	}
	var header struct{ FormatVersion int }
	if json.Unmarshal(manifest, &header) == nil && header.FormatVersion > formatVersion {
		return fmt.Errorf("it is from a newer Garboard: it has format %d, and this one reads up to %d",
			header.FormatVersion, formatVersion)
	}
	if json.Unmarshal(manifest, &v.Manifest) != nil || v.FormatVersion < 1 {
		return errNoBackup
	}
	if v.FormatVersion == 1 {
		v.Entries = format1Entries
	}
	if !slices.Contains(v.Entries, v.dataEntry()) {
		return errNoBackup
	}
	return nil
}

func (v *Verified) readEntries(archive *tar.Reader) error {
	keys := io.LimitReader(archive, smallEntryLimit)
	for _, name := range v.Entries {
		err := expectEntry(archive, name)
		if err != nil {
			return err
		}
		switch key := keyEntry.FindStringSubmatch(name); {
		case key != nil:
			v.Keys[key[1]], err = io.ReadAll(keys)
		case name != v.dataEntry() || v.snapshot != nil:
			err = fmt.Errorf("it has the unknown entry %q", name)
		case v.Increment != nil:
			v.changes, err = io.ReadAll(io.LimitReader(archive, changesLimit))
		default:
			if v.snapshot, err = newSnapshotFile(); err == nil {
				v.snapshotSize, err = io.Copy(v.snapshot, archive)
			}
		}
		if err != nil {
			return explain(err)
		}
	}
	return nil
}

func (m Manifest) dataEntry() string {
	if m.Increment != nil {
		return changesEntry
	}
	return snapshotEntry
}

func expectEntry(archive *tar.Reader, name string) error {
	header, err := archive.Next()
	if err == nil && header.Name != name {
		return errAltered
	}
	if err == nil && header.Size > entryLimit {
		return fmt.Errorf("its entry %s is over %d GiB", name, entryLimit>>30)
	}
	return explain(err)
}

func explain(err error) error {
	switch {
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return errTruncated
	case errors.Is(err, tar.ErrHeader):
		return errAltered
	}
	return err
}

// Package backup writes, stores, verifies and replays the files that hold a plane.
//
// The file is a tar archive. The first entry is manifest.json, which lists the entries that follow:
// the keys under pki/, and snapshot.db as etcdctl saves it. The last entry is checksum, the SHA-256
// of every byte before that entry's content. An increment has the entry changes in place of snapshot.db.
// With recipients, the whole archive is encrypted with age.
package backup

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/member/control"
)

const (
	// formatVersion is raised for any change that an older release would misread.
	formatVersion = 2

	manifestEntry = "manifest.json"
	keysFolder    = "pki/"
	snapshotEntry = "snapshot.db"
	changesEntry  = "changes"
	checksumEntry = "checksum"

	bufferSize = 256 << 10
)

// Manifest describes a backup.
type Manifest struct {
	FormatVersion int       `json:"formatVersion"`
	Time          time.Time `json:"time"`
	Name          string    `json:"name"`
	// Namespace is that of a hosted plane.
	Namespace string `json:"namespace,omitempty"`
	UID       string `json:"uid,omitempty"`
	// Entries names the archive's entries between the manifest and the checksum, in order.
	Entries []string `json:"entries"`
	// Revision is the least that the snapshot holds.
	Revision int64 `json:"revision"`
	// InSync is false if etcd had no quorum, so that the snapshot may lack acknowledged writes.
	InSync bool `json:"inSync"`
	// Member is the one that the snapshot is from.
	Member string `json:"member,omitempty"`
	// Outvoted are the members whose data differed from the majority's. None of them is Member.
	Outvoted []string `json:"outvoted,omitempty"`
	// Doubt says why the member's data could not be confirmed against the other members'.
	Doubt string `json:"doubt,omitempty"`
	// Increment is set if the file has the writes up to Revision, and no snapshot.
	Increment *Increment `json:"increment,omitempty"`
	state.Lineage
	Endpoint Endpoint                  `json:"endpoint"`
	Spec     v1alpha1.ControlPlaneSpec `json:"spec"`
}

// Increment says which writes a file of a continuous backup has.
type Increment struct {
	Chain string `json:"chain"`
	First int64  `json:"first"`
	// Marks say when the revisions were read, about once a second.
	Marks []Position `json:"marks"`
}

// Position is a revision, and a time by which it had been written.
type Position struct {
	Time     time.Time `json:"time"`
	Revision int64     `json:"revision,omitempty"`
}

func (p Position) String() string {
	text := p.Time.UTC().Format(time.RFC3339)
	if p.Revision == 0 {
		return text
	}
	return fmt.Sprintf("%s (revision %d)", text, p.Revision)
}

// Endpoint is how the plane was reached. A local plane has only the URL.
type Endpoint struct {
	URL         string `json:"url"`
	ClusterIP   string `json:"clusterIP,omitempty"`
	NodePort    int32  `json:"nodePort,omitempty"`
	NodeAddress string `json:"nodeAddress,omitempty"`
}

// Snapshot is a member's data, and what is known of its agreement with the other members.
type Snapshot struct {
	control.Snapshot
	Member   string
	Outvoted []string
	Doubt    string
	// Disputed means that the members differed with no majority.
	Disputed bool
}

// Source is a plane that is to be backed up. It shares nothing with the state that it was made from.
type Source struct {
	// Manifest has all but what the snapshot says of itself.
	Manifest Manifest
	Keys     pki.Bundle
	// Recipients are public keys of age. With none, the file is not encrypted.
	Recipients []string
	Snapshot   func(context.Context) (Snapshot, error)
}

// SourceOf returns the Source of a plane, which has yet to be given its Snapshot.
func SourceOf(ref plan.Ref, p *state.Plane, keys pki.Bundle) Source {
	manifest := describe(ref, p)
	return Source{Manifest: manifest, Keys: keys, Recipients: manifest.Spec.Backup.Recipients.List()}
}

func describe(ref plan.Ref, p *state.Plane) Manifest {
	e, named := p.Endpoint, p.WithFormerNames()
	return Manifest{
		Name: ref.Name, Namespace: ref.Namespace, UID: p.UID, Lineage: p.Ledger.Lineage,
		Endpoint: Endpoint{URL: p.URL(), ClusterIP: e.ClusterIP, NodePort: e.NodePort, NodeAddress: e.NodeAddress},
		Spec:     p.Ledger.ForBackup(*named.DeepCopy()),
	}
}

// Write streams a backup.
func (s Source) Write(ctx context.Context, out io.Writer) (Manifest, error) {
	m, snapshot, err := s.open(ctx)
	if err != nil {
		return m, err
	}
	defer snapshot.Close()
	return m, s.writeArchive(out, m, snapshotEntry, snapshot, snapshot.Size)
}

// open begins to read the snapshot, which the caller closes.
func (s Source) open(ctx context.Context) (Manifest, Snapshot, error) {
	snapshot, err := s.Snapshot(ctx)
	if err != nil {
		return Manifest{}, snapshot, fmt.Errorf("cannot read etcd's snapshot: %w", err)
	}
	m := s.Manifest
	m.Time, m.Revision, m.InSync = time.Now().UTC().Truncate(time.Second), snapshot.Revision, snapshot.InSync
	m.Member, m.Outvoted, m.Doubt = snapshot.Member, snapshot.Outvoted, snapshot.Doubt
	return m, snapshot, nil
}

// writeArchive writes the manifest, the keys, one more entry and the checksum.
func (s Source) writeArchive(out io.Writer, m Manifest, entry string, content io.Reader, size int64) error {
	keys := slices.Sorted(maps.Keys(s.Keys))
	m.FormatVersion, m.Entries = formatVersion, nil
	for _, name := range keys {
		m.Entries = append(m.Entries, keysFolder+name)
	}
	m.Entries = append(m.Entries, entry)
	manifest, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	buffered, sum := bufio.NewWriterSize(out, bufferSize), sha256.New()
	encrypted, err := encrypt(buffered, s.Recipients)
	if err != nil {
		return err
	}
	archive := archiveWriter{tar: tar.NewWriter(io.MultiWriter(sum, encrypted)), time: m.Time}
	archive.addBytes(manifestEntry, append(manifest, '\n'))
	for _, name := range keys {
		archive.addBytes(keysFolder+name, s.Keys[name])
	}
	archive.begin(entry, size)
	archive.copy(content)
	// The checksum covers its own header.
	archive.begin(checksumEntry, int64(len(checksum(sum))))
	archive.copy(bytes.NewReader(checksum(sum)))
	// After a failure, age's last chunk is not written, so the file cannot pass for whole.
	for _, finish := range []func() error{archive.tar.Close, encrypted.Close, buffered.Flush} {
		if archive.err == nil {
			archive.err = finish()
		}
	}
	return archive.err
}

// archiveWriter does nothing after its first error.
type archiveWriter struct {
	tar  *tar.Writer
	time time.Time
	err  error
}

func (w *archiveWriter) begin(name string, size int64) {
	if w.err == nil {
		w.err = w.tar.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: w.time})
	}
}

func (w *archiveWriter) copy(content io.Reader) {
	if w.err == nil {
		_, w.err = io.Copy(w.tar, content)
	}
}

func (w *archiveWriter) addBytes(name string, content []byte) {
	w.begin(name, int64(len(content)))
	w.copy(bytes.NewReader(content))
}

func checksum(sum hash.Hash) []byte { return fmt.Appendf(nil, "%x\n", sum.Sum(nil)) }

package backup

import (
	"fmt"

	"github.com/garboard/garboard/internal/etcdfile"
)

// Assemble makes a backup of data that is in no file of Garboard's. fill writes the data, and returns its revision.
func Assemble(fill func(*etcdfile.Editor) (revision int64, _ error)) (*Verified, error) {
	snapshot, err := newSnapshotFile()
	if err != nil {
		return nil, err
	}
	v := &Verified{Manifest: Manifest{FormatVersion: formatVersion, InSync: true}, snapshot: snapshot}
	editor, err := etcdfile.New(snapshot)
	if err == nil {
		defer editor.Close()
		v.Revision, err = fill(editor)
	}
	if err == nil {
		v.snapshotSize, err = editor.Finish(v.Revision)
	}
	if err != nil {
		v.Close()
		return nil, err
	}
	return v, nil
}

// advance replaces the snapshot with one that has its values at the backup's revision, and then what
// more writes. more raises that revision.
func (v *Verified) advance(more func(*etcdfile.Editor) error) error {
	advanced, err := Assemble(func(editor *etcdfile.Editor) (int64, error) {
		var compacted int64
		err := etcdfile.ReadAt(v.snapshot, v.Revision, func(base *etcdfile.Reader) error {
			compacted = base.Compacted
			return base.CopyAll(editor)
		})
		if v.snapshot.Close(); err == nil {
			err = more(editor)
		}
		if err == nil && compacted > v.Revision {
			err = fmt.Errorf("the snapshot has no history before revision %d", compacted)
		}
		return v.Revision, err
	})
	if err == nil {
		v.snapshot, v.snapshotSize = advanced.snapshot, advanced.snapshotSize
	}
	return err
}

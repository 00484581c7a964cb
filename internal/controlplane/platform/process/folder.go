package process

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/garboard/garboard/internal/controlplane/plan"
)

const mebibyte = 1 << 20

// Folder is one control plane's state folder. The processes that belong to the plane are found by it.
type Folder struct {
	Name string
	Home Home
	Dir  string
}

// FolderAt returns the state folder at a path.
func FolderAt(dir string) (Folder, error) {
	return Home{Dir: filepath.Dir(filepath.Dir(dir))}.Folder(filepath.Base(dir))
}

// Ref names the plane.
func (f Folder) Ref() plan.Ref { return plan.Ref{Name: f.Name} }

// Exists says whether the folder exists, whatever is in it.
func (f Folder) Exists() bool {
	info, err := os.Stat(f.Dir)
	return err == nil && info.IsDir()
}

func (f Folder) missing() error {
	return fmt.Errorf("there is no control plane named %s in %s; `%s` creates it",
		f.Name, f.Home.Dir, f.Ref().Command("up"))
}

// Path returns a path inside the folder.
func (f Folder) Path(elements ...string) string {
	return filepath.Join(append([]string{f.Dir}, elements...)...)
}

// SetAsidePath returns the path under which something that was replaced is kept.
func (f Folder) SetAsidePath(name string) string { return f.Path("set-aside", name) }

// backupDir is where the plane's own backups go by default. It outlives the plane.
func (f Folder) backupDir() string { return filepath.Join(f.Home.Dir, "backups", f.Name) }

func (f Folder) dataDir(member string) string   { return f.Path("members", member) }
func (f Folder) workDir(instance string) string { return f.Path("run", instance) }
func (f Folder) logPath(instance string) string { return f.Path("logs", instance+".log") }

// LockLifecycle keeps the commands that start, change, stop and delete a plane apart.
func (f Folder) LockLifecycle(ctx context.Context, patience time.Duration) (unlock func(), err error) {
	return f.Home.Lock(ctx, f.Name+".lifecycle", patience)
}

func fileSize(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// fileVersion changes whenever a file is replaced. It is empty if there is no file.
func fileVersion(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%x-%x", info.Size(), info.ModTime().UnixNano())
}

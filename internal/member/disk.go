package member

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"go.etcd.io/etcd/client/pkg/v3/logutil"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// Overhead is what a member needs on disk besides its database: two 64 MB log segments, and a margin.
const Overhead = 160 << 20

// ExitDiskFull is the exit code of a member that failed while its disk was full.
const ExitDiskFull = 67

type diskFullError struct{ error }

func (diskFullError) PartExitCode() int { return ExitDiskFull }

// FreeSpace is how many bytes a user may still write on the disk of a folder.
func FreeSpace(dir string) (int64, error) {
	var stat syscall.Statfs_t
	err := syscall.Statfs(dir, &stat)
	return int64(stat.Bavail * uint64(stat.Bsize)), err
}

// CheckDiskSpace returns an error if the disk of a folder has no room for another log segment.
func CheckDiskSpace(dir string) error {
	free, err := FreeSpace(dir)
	if os.IsNotExist(err) {
		free, err = FreeSpace(filepath.Dir(dir))
	}
	if err == nil && free < Overhead/2 {
		return diskFullError{fmt.Errorf("the disk is full, with %d MiB free", free>>20)}
	}
	return nil
}

// newLogger returns etcd's usual logger. etcd ends the process through it when a write fails,
// so this one exits with ExitDiskFull if the disk is full at that moment.
func newLogger(dataDir string) (*zap.Logger, error) {
	return logutil.DefaultZapLoggerConfig.Build(
		zap.WithFatalHook(diskFullHook{dataDir: dataDir, otherwise: zapcore.WriteThenFatal}),
		zap.WithPanicHook(diskFullHook{dataDir: dataDir, otherwise: zapcore.WriteThenPanic}),
	)
}

type diskFullHook struct {
	dataDir   string
	otherwise zapcore.CheckWriteHook
}

func (h diskFullHook) OnWrite(entry *zapcore.CheckedEntry, fields []zapcore.Field) {
	if CheckDiskSpace(h.dataDir) != nil {
		os.Exit(ExitDiskFull)
	}
	h.otherwise.OnWrite(entry, fields)
}

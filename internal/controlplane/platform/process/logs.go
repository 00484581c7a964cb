package process

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/garboard/garboard/internal/atomicfile"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/sleep"
)

const (
	logSizeLimit = 16 * mebibyte
	// keptLogs is how many logs of instances that no longer exist are kept.
	keptLogs = 20
)

// OpenLog opens an instance's log for appending.
func (f Folder) OpenLog(instance string) (*os.File, error) {
	if err := os.MkdirAll(f.Path("logs"), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(f.logPath(instance), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
}

// logNames returns the instances that have a log, the one that wrote last at the end.
func (f Folder) logNames() ([]string, error) {
	entries, err := os.ReadDir(f.Path("logs"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	written := map[string]time.Time{}
	for _, entry := range entries {
		name, isLog := strings.CutSuffix(entry.Name(), ".log")
		if info, err := entry.Info(); err == nil && isLog {
			names, written[name] = append(names, name), info.ModTime()
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return written[a].Compare(written[b]) })
	return names, nil
}

// tidyLogs bounds the logs. A process keeps its log open, so a full one is copied and then emptied.
func (f Folder) tidyLogs(plane *state.Plane) error {
	names, err := f.logNames()
	gone := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return name == client.SupervisorLog || plane.Find(strings.TrimSuffix(name, tunnelSuffix)) != nil
	})
	for _, name := range gone[:max(0, len(gone)-keptLogs)] {
		err = errors.Join(err, os.Remove(f.logPath(name)), os.RemoveAll(f.logPath(name)+".1"))
	}
	for _, name := range names {
		if path := f.logPath(name); fileSize(path) > logSizeLimit {
			err = errors.Join(err, copyFile(path, path+".1"), os.Truncate(path, 0))
		}
	}
	return err
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return atomicfile.CopyUnsynced(to, source, 0o600)
}

// Logs calls show with each selected line. When following, it also takes up instances that start later.
func (f Folder) Logs(ctx context.Context, query client.LogQuery, show func(instance, line string)) error {
	if !f.Exists() {
		return f.missing()
	}
	offsets := map[string]int64{}
	for tail := query.Tail; ; tail = -1 {
		names, err := f.logNames()
		if err != nil {
			return err
		}
		if len(offsets) == 0 && !slices.ContainsFunc(names, query.Selects) {
			return query.NoneOf(f.Name, names)
		}
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return !query.Selects(name) }) {
			lines, offset, err := readLines(f.logPath(name), offsets[name])
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			offsets[name] = offset
			if tail >= 0 {
				lines = lines[max(0, len(lines)-tail):]
			}
			for _, line := range lines {
				show(name, line)
			}
		}
		if !query.Follow || !sleep.For(ctx, 200*time.Millisecond) {
			return nil
		}
	}
}

// readLines returns the whole lines after an offset, and the offset after them.
func readLines(path string, offset int64) ([]string, int64, error) {
	log, err := os.Open(path)
	if err != nil {
		return nil, offset, err
	}
	defer log.Close()
	size := fileSize(path)
	if size < offset {
		offset = 0
	}
	var lines []string
	for reader := bufio.NewReader(io.NewSectionReader(log, offset, size-offset)); ; {
		line, err := reader.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return lines, offset, nil
		} else if err != nil {
			return lines, offset, err
		}
		lines, offset = append(lines, strings.TrimRight(line, "\r\n")), offset+int64(len(line))
	}
}

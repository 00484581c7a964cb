package dump

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"os"
	"strings"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
)

// tellingLines is how many of the last telling lines of a node's or an API server's log are kept.
const tellingLines = 2000

type logKey struct {
	cluster.ContainerKey
	previous bool
}

// logs are the ends of the containers'. Which of them matter is known only once the pods have been read.
type logs struct {
	kept  map[logKey]cluster.Log
	later map[logKey]file
}

func (l *logs) keep(key cluster.ContainerKey, previous bool, shown string, text []byte) {
	text = bytes.TrimSpace(text[max(len(text)-cluster.LogTail(key.Container), 0):])
	if len(text) == 0 {
		return
	}
	if l.kept == nil {
		l.kept = map[logKey]cluster.Log{}
	}
	l.kept[logKey{key, previous}] = cluster.Log{Text: string(text), File: shown}
}

func (l *logs) take(ctx context.Context, p placed, source *cluster.Source) error {
	key := logKey{cluster.ContainerKey{Namespace: p.namespace, Pod: p.name, Container: p.container}, p.previous}
	switch {
	case p.role == containerLog && !p.fleeting:
		if l.later == nil {
			l.later = map[logKey]file{}
		}
		l.later[key] = p.file
		return nil
	case p.role == containerLog:
		return l.readTail(key, p.file)
	case p.role == markedLogs:
		return p.read(func(r io.Reader) error {
			keep := func(key cluster.ContainerKey, log []byte) { l.keep(key, false, p.shown, log) }
			_, err := io.Copy(io.Discard, newCleaner(plaintext.NewReader(r), keep))
			return err
		})
	case p.role == terminationLog:
		lines, err := sift(ctx, p.file, func(line string) bool {
			late := strings.Contains(line, "very late in the graceful termination")
			return late && !strings.Contains(strings.ToLower(line), "loopback")
		})
		if len(lines) > 0 {
			log := cluster.Log{Text: strings.Join(lines, "\n"), File: p.shown}
			source.LateConnections = append(source.LateConnections, log)
		}
		return err
	}
	lines, err := sift(ctx, p.file, cluster.TellsOfTeardown)
	if source.KubeletLogs == nil {
		source.KubeletLogs = map[string]cluster.Log{}
	}
	source.KubeletLogs[p.name] = cluster.Log{Text: strings.Join(lines, "\n"), File: p.shown}
	return err
}

func (l *logs) readTail(key logKey, f file) error {
	return f.read(func(r io.Reader) error {
		tail := cluster.LogTail(key.Container)
		if opened, isFile := r.(*os.File); isFile {
			// A shorter file is read from its start.
			_, _ = opened.Seek(-int64(tail), io.SeekEnd)
		}
		text, err := cluster.Tail(r, tail)
		l.keep(key.ContainerKey, key.previous, f.shown, text)
		return err
	})
}

// sift returns the last lines that tell something, of a log that may be compressed.
func sift(ctx context.Context, f file, tells func(string) bool) (lines []string, _ error) {
	err := f.read(func(r io.Reader) error {
		var budget expansion
		text := bufio.NewReader(budget.packed(r))
		if head, _ := text.Peek(2); string(head) == "\x1f\x8b" {
			inner, err := gzip.NewReader(text)
			if err != nil {
				return err
			}
			text = bufio.NewReader(budget.unpacked(ctx, inner))
		}
		scanner := bufio.NewScanner(text)
		for scanner.Buffer(nil, maxObject); scanner.Scan(); {
			if line := scanner.Text(); tells(line) {
				lines = append(lines[max(len(lines)-tellingLines, 0):], plaintext.Clip(line, 2000))
			}
		}
		return scanner.Err()
	})
	return lines, err
}

// attach gives the source the logs that doctor reads.
func (l *logs) attach(source *cluster.Source) {
	source.Logs = map[cluster.ContainerKey]cluster.Log{}
	for _, pod := range source.Pods.All() {
		for _, wanted := range cluster.TellingLogs(pod) {
			l.attachOne(source, wanted)
		}
	}
}

// attachOne prefers the log of the run that crashed. Old dumps do not name the container.
func (l *logs) attachOne(source *cluster.Source, wanted cluster.TellingLog) {
	unnamed := cluster.ContainerKey{Namespace: wanted.Namespace, Pod: wanted.Pod}
	keys := []logKey{{wanted.ContainerKey, wanted.Restarted}, {wanted.ContainerKey, false}, {unnamed, false}}
	for _, key := range keys {
		if f, onDisk := l.later[key]; onDisk {
			if err := l.readTail(key, f); err != nil {
				source.Problems = append(source.Problems, f.shown+": "+err.Error())
			}
		}
		if log, found := l.kept[key]; found {
			source.Logs[wanted.ContainerKey] = log
			return
		}
	}
}

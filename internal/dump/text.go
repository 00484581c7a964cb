package dump

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"

	"github.com/garboard/garboard/internal/cluster"
)

var (
	logStart = regexp.MustCompile(`^==== START logs for (?:container (\S+) of pod )?([^/ ]+)/(\S+) ====`)
	logEnd   = []byte("==== END logs for ")
	// pasted is a command, a prompt, or what kubectl says on standard error.
	pasted = regexp.MustCompile(`(^|[\s$#>%/])(kubectl|oc|k)(\.exe)?\s.*\b(get|cluster-info)\b|` +
		`^(Warning: |Error from server|No resources found|Cluster info dumped|[EWI]\d{4} |//|#|` + "```" + `)|` +
		`^\S.*[$#>%]\s*$`)
	content = regexp.MustCompile(`^(-\s|[{}\]"]|\[\s*([{\]"]|$)|[a-z][\w./-]*:(\s|$))`)
)

// cleaner passes a file on without the logs and the pasted commands between its documents.
type cleaner struct {
	lines *bufio.Reader
	// log takes each container's.
	log     func(cluster.ContainerKey, []byte)
	pending []byte
	midLine bool
	// isJSON means that a document has begun with a brace, so that --- between two means nothing.
	isJSON bool
	err    error
}

const bufferSize = 64 << 10

func newCleaner(r io.Reader, log func(cluster.ContainerKey, []byte)) *cleaner {
	return &cleaner{lines: bufio.NewReaderSize(r, bufferSize), log: log}
}

func (c *cleaner) Read(into []byte) (count int, _ error) {
	for count < len(into) {
		if len(c.pending) == 0 {
			if c.err != nil {
				return count, c.err
			}
			c.next()
		}
		copied := copy(into[count:], c.pending)
		count, c.pending = count+copied, c.pending[copied:]
	}
	return count, nil
}

// next looks only at lines that begin in the first column, as nothing inside an object does.
func (c *cleaner) next() {
	starts := !c.midLine
	line := c.readLine()
	c.isJSON = c.isJSON || starts && bytes.HasPrefix(line, []byte("{"))
	c.pending = line
	switch {
	case !starts || c.midLine || len(line) == 0 || line[0] == ' ' || line[0] == '\t' || content.Match(line):
	case logStart.Match(line):
		found := logStart.FindSubmatch(line)
		c.skipLog(cluster.ContainerKey{Container: string(found[1]), Namespace: string(found[2]), Pod: string(found[3])})
	case pasted.Match(line) || c.isJSON && bytes.HasPrefix(line, []byte("---")):
		c.pending = []byte("\n")
	}
}

func (c *cleaner) readLine() []byte {
	line, err := c.lines.ReadSlice('\n')
	c.midLine = errors.Is(err, bufio.ErrBufferFull)
	if !c.midLine {
		c.err = err
	}
	return line
}

func (c *cleaner) skipLog(key cluster.ContainerKey) {
	var kept []byte
	tail := cluster.LogTail(key.Container)
	for ended := false; !ended && c.err == nil; {
		var line []byte
		// A log that does not end its last line has the marker on it.
		line, _, ended = bytes.Cut(c.readLine(), logEnd)
		kept = append(kept, line...)
		if len(kept) > 2*tail {
			kept = kept[:copy(kept, kept[len(kept)-tail:])]
		}
	}
	c.log(key, kept)
	c.pending = nil
}

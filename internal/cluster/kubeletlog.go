package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/garboard/garboard/internal/plaintext"
)

// KubeletLog returns the end of a node's kubelet log, in whichever way the node serves it.
func (c *Client) KubeletLog(ctx context.Context, node string, since time.Time, limit int) ([]byte, error) {
	ways := []struct {
		path  string
		query url.Values
	}{
		{"/", url.Values{"query": {"kubelet"}, "sinceTime": {since.UTC().Format(time.RFC3339)}}},
		// OpenShift's.
		{"/journal", url.Values{"unit": {"kubelet"}, "since": {fmt.Sprintf("-%.0fs", c.Now().Sub(since).Seconds())}}},
		{"/kubelet.log", nil},
	}
	var firstErr error
	for _, way := range ways {
		// Only a path given whole keeps its last slash.
		path := Node.Path("") + "/" + node + "/proxy/logs" + way.path
		request := c.REST().Get().AbsPath(path).SetHeader("Accept", "*/*").MaxRetries(0)
		for name, values := range way.query {
			request.Param(name, values[0])
		}
		if way.query == nil {
			request.SetHeader("Range", fmt.Sprintf("bytes=-%d", limit))
		}
		stream, err := request.Stream(ctx)
		if err != nil {
			firstErr = cmp.Or(firstErr, err)
			continue
		}
		// What came before a break is still of use.
		log, _ := Tail(stream, limit)
		stream.Close()
		if isLog(log) {
			return log, nil
		}
		firstErr = cmp.Or(firstErr, errors.New("the node does not serve it"))
	}
	return nil, firstErr
}

// Tail returns the end of a stream, or of what it had when it broke.
func Tail(stream io.Reader, limit int) ([]byte, error) {
	var kept bytes.Buffer
	for {
		_, err := io.CopyN(&kept, stream, int64(max(limit, 64<<10)))
		kept.Next(max(kept.Len()-limit, 0))
		if errors.Is(err, io.EOF) {
			return kept.Bytes(), nil
		} else if err != nil {
			return kept.Bytes(), err
		}
	}
}

// TellsOfTeardown says whether a line of a kubelet's log is about a pod that it cannot end.
func TellsOfTeardown(line string) bool {
	telling := []string{
		"KillPod", "KillContainer", "StopContainer", "StopPodSandbox",
		"Kill container failed", "termination failed", "UnmountVolume.TearDown failed",
	}
	return slices.ContainsFunc(telling, func(words string) bool { return strings.Contains(line, words) })
}

// isLog is false for an error message, and for the listing of /var/log that a kubelet without log queries returns.
func isLog(content []byte) bool {
	content = bytes.TrimSpace(content)
	notLogs := []string{
		"<pre>", "<!doctype", "-- No entries --",
		"options present and query resolved to log files", "log not found for", "error:",
	}
	for _, start := range notLogs {
		if bytes.HasPrefix(content, []byte(start)) {
			return false
		}
	}
	return len(content) > 0
}

// Journalctl is the command that prints the kubelet's log, on the node.
func Journalctl(since time.Time) string {
	return plaintext.Command("journalctl", "-u", "kubelet", "--since", since.UTC().Format("2006-01-02 15:04:05 UTC"))
}

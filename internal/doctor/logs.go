package doctor

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
)

// logLines are the last lines of a pod's telling containers. With no log, a container's termination message stands in.
func (e *exam) logLines(pod *corev1.Pod) (lines []cluster.Log) {
	for _, wanted := range cluster.TellingLogs(pod) {
		log := e.Logs[wanted.ContainerKey]
		origin := cmp.Or(shortPath(log.File), "the log of "+cluster.Key(pod)+", container "+wanted.Container)
		for line := range strings.Lines(cmp.Or(log.Text, terminationMessage(pod, wanted.Container))) {
			if line = strings.TrimSpace(line); line != "" {
				lines = append(lines, cluster.Log{Text: line, File: origin})
			}
		}
	}
	return lines
}

func terminationMessage(pod *corev1.Pod, name string) string {
	for _, container := range cluster.Containers(pod) {
		ended := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated)
		if container.Name == name && ended != nil {
			return ended.Message
		}
	}
	return ""
}

// tellingWords mark the lines that say why a program has failed, the surest first.
var tellingWords = []*regexp.Regexp{
	regexp.MustCompile(`(?i)fatal|panic|(^|Z )F\d{4} |(^|Z )Error: |command failed`),
	regexp.MustCompile(`(?i)error|exception|fail|refused|timed? ?out|cannot|can't|could not|unable|unknown|invalid|` +
		`denied|forbidden|unauthorized|not found|no such|exceeded|expired|missing|(^|Z )E\d{4} `),
}

// tellingLine returns the last line of a pod's logs that tells of an error. Its text is empty if none does.
func (e *exam) tellingLine(pod *corev1.Pod) cluster.Log {
	lines := e.logLines(pod)
	for _, words := range tellingWords {
		for _, line := range slices.Backward(lines) {
			if words.MatchString(line.Text) {
				return line
			}
		}
	}
	return cluster.Log{}
}

// citeLog quotes the telling line of the first of some pods that has one.
func (e *exam) citeLog(f *Finding, pods []*corev1.Pod) {
	for _, pod := range pods {
		if line := e.tellingLine(pod); line.Text != "" {
			f.Evidence = append(f.Evidence, line.File+": "+plaintext.Shorten(plaintext.Line(line.Text), 500))
			return
		}
	}
}

var (
	isoTime  = regexp.MustCompile(`(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.\d+)?(Z|[-+]\d\d:?\d\d)?`)
	klogTime = regexp.MustCompile(`^[IWEF](\d{4} \d\d:\d\d:\d\d)`)
)

// loggedAt reads the first time in a line. It is zero if there is none.
func (e *exam) loggedAt(line string) (at time.Time) {
	if found := klogTime.FindStringSubmatch(line); found != nil {
		at, _ = time.Parse("2006 0102 15:04:05", e.Now.Format("2006 ")+found[1])
	} else if found := isoTime.FindStringSubmatch(line); found != nil {
		zone := strings.ReplaceAll(cmp.Or(found[3], "Z"), ":", "")
		at, _ = time.Parse("2006-01-02 15:04:05Z0700", found[1]+" "+found[2]+zone)
	}
	return at
}

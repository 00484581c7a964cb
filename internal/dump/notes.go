package dump

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
)

// ManifestName is the file in which garboard gather says what it took.
const ManifestName = "garboard-gather.json"

// ManifestFormat is the newest that this release reads.
const ManifestFormat = 1

// Manifest is that file.
type Manifest struct {
	Format  int    `json:"format"`
	Version string `json:"version"`
	// Full are the resources, each GROUP/PLURAL, that were read in all namespaces, or that the cluster does not serve.
	Full []string `json:"full"`
	// Missing is what could not be got, and why.
	Missing []string `json:"missing"`
	// ServingCertificate is the API server's. Older archives lack it.
	ServingCertificate *cluster.Validity `json:"servingCertificate,omitempty"`
}

// notes are what a dump says of itself.
type notes struct {
	// began is the start of the collection, and guesses are times that may be that.
	began    time.Time
	guesses  []time.Time
	version  string
	full     []scope
	failures []string
	serving  *cluster.Validity
	// outOfSpace is the file that shows etcd's NOSPACE alarm.
	outOfSpace string

	members struct {
		Members []struct {
			Name       string
			ClientURLs []string
			IsLearner  bool
		}
	}
	health []struct {
		Endpoint, Error string
		Health          bool
	}
	healthFile string
}

func (n *notes) read(p placed) error {
	return p.read(func(r io.Reader) error {
		text, err := io.ReadAll(io.LimitReader(plaintext.NewReader(r), maxObject))
		if err != nil {
			return err
		}
		switch base := path.Base(p.path); {
		case p.layout == supportBundle:
			n.failures = append(n.failures, plaintext.Clip(p.shown+" says: "+plaintext.Line(string(text)), 300))
		case base == "timestamp":
			n.readTimes(string(text))
		case base == ManifestName:
			return n.readManifest(text)
		case base == "cluster_version.json":
			var version struct{ String string }
			err = json.Unmarshal(text, &version)
			n.version = version.String
		case base == "member_list.json":
			err = json.Unmarshal(text, &n.members)
		case (base == "alarm_list.json" || base == "endpoint_status.json") && noSpaceAlarm.Match(text):
			n.outOfSpace = p.shown
		case base == "endpoint_health.json":
			n.healthFile, err = p.shown, json.Unmarshal(text, &n.health)
		}
		return err
	})
}

// noSpaceAlarm matches the alarm by its number in a list of alarms, and by its name among a member's errors.
var noSpaceAlarm = regexp.MustCompile(`"alarm":\s*1\b|NOSPACE`)

// readTimes takes Go's default format, in any zone.
func (n *notes) readTimes(text string) {
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		at, err := time.Parse("2006-01-02 15:04:05.999999999 -0700", strings.Join(fields[:min(len(fields), 3)], " "))
		if err == nil && (n.began.IsZero() || at.Before(n.began)) {
			n.began = at
		}
	}
}

func (n *notes) readManifest(text []byte) error {
	var manifest Manifest
	if err := json.Unmarshal(text, &manifest); err != nil {
		return err
	}
	if manifest.Format > ManifestFormat {
		return limitError(fmt.Sprintf("it was gathered in format %d, and this Garboard reads up to %d",
			manifest.Format, ManifestFormat))
	}
	n.serving = manifest.ServingCertificate
	n.version, n.failures = manifest.Version, append(n.failures, manifest.Missing...)
	for _, resource := range manifest.Full {
		if group, plural, _ := strings.Cut(resource, "/"); kindAt(group, plural) != nil {
			n.full = append(n.full, scope{kindAt(group, plural), ""})
		}
	}
	return nil
}

var bundleTime = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d_\d\d_\d\d`)

// sawFile keeps the times that a support bundle's name and first file suggest.
func (n *notes) sawFile(p placed) {
	if n.guesses == nil && p.layout == supportBundle {
		named, _ := time.Parse("2006-01-02T15_04_05", bundleTime.FindString(p.path))
		n.guesses = []time.Time{named, p.modified}
	}
}

// describe says what kind of dump it is, and what time it is there.
func (l *loader) describe() {
	s, n := l.source, &l.notes
	s.Kind, s.Version = strings.Join(l.layouts, ", "), n.version
	s.ServingCertificate, s.Etcd.OutOfSpace = n.serving, n.outOfSpace
	s.Now, s.TimeFrom = n.began, "the dump's timestamp"
	if n.began.IsZero() {
		s.Now, s.TimeFrom = clock(s.Snapshot, n.guesses)
		s.TimeGuessed = true
		s.TimeRough = s.Leases.In(corev1.NamespaceNodeLease) == nil
	}
	s.Now = s.Now.UTC()
	if len(l.singles) == 0 && len(slices.Compact(slices.Collect(maps.Values(s.Files)))) == 1 {
		s.Files = nil
	}
	// Healthy clusters have unhealthy rows too, for addresses that are no member's.
	for _, member := range n.members.Members {
		for _, row := range n.health {
			ofMember := strings.HasPrefix(row.Endpoint, "http") && slices.Contains(member.ClientURLs, row.Endpoint)
			if member.IsLearner || !ofMember {
				continue
			}
			if s.Etcd.Voters == nil {
				s.Etcd.File, s.Etcd.Voters = n.healthFile, map[string]string{}
			}
			s.Etcd.Voters[member.Name] = ""
			if !row.Health {
				s.Etcd.Voters[member.Name] = cmp.Or(row.Error, "unhealthy")
			}
		}
	}
}

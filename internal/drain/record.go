package drain

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/plaintext"
)

const (
	// annotationMaintenance records on each node how far rolling maintenance has got, until all its nodes are done.
	annotationMaintenance = "garboard.dev/maintenance"
	// maintenanceFormat is the format that is written. Format 1 is still read: it has only the stages Maintained,
	// Returned and Done, and no selection. Its readers would take the other stages for a successful command.
	maintenanceFormat = 2
)

// stage is how far the maintenance of one node has got.
type stage string

const (
	notBegun stage = ""
	// started is recorded before the command runs. A later run that finds it cannot know the command's result.
	started stage = "Started"
	// incomplete means that the command has been run and must run again, because it failed or the user starts over.
	incomplete stage = "Incomplete"
	// maintained means that the command has succeeded, and the node has yet to come back.
	maintained stage = "Maintained"
	// returned means that the node has come back, and is about to be uncordoned.
	returned stage = "Returned"
	done     stage = "Done"
	// allDone is kept on one node while the records of the others are removed. It stands for all of them.
	allDone stage = "AllDone"
)

// needsCordon says whether the command has started on the node, and the node has not come back since.
func (s stage) needsCordon() bool { return s == started || s == incomplete || s == maintained }

// identity tells one rolling maintenance from another.
type identity struct {
	// Run is a digest of the nodes and the command.
	Run string `json:"run"`
	// Selection is a digest of the selector and the command, if a selector chose the nodes. It stays the same when
	// nodes join or leave the cluster.
	Selection string `json:"selection,omitempty"`
}

func identify(nodes []string, selector string, command []string) identity {
	digest := func(subject any) string {
		return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %q", subject, command)))
	}
	id := identity{Run: digest(slices.Sorted(slices.Values(nodes)))}
	if selector != "" {
		id.Selection = digest(selector)
	}
	return id
}

func (id identity) resumes(earlier identity) bool {
	return id.Run == earlier.Run || id.Selection != "" && id.Selection == earlier.Selection
}

// maintenanceRecord is the value of annotationMaintenance.
type maintenanceRecord struct {
	Format int `json:"format"`
	identity
	Stage stage     `json:"stage"`
	At    time.Time `json:"at"`
}

func (id identity) encode(reached stage, at time.Time) string {
	record := maintenanceRecord{
		Format: maintenanceFormat, identity: id, Stage: reached, At: at.UTC().Truncate(time.Second),
	}
	// Strings, a number and the present time always encode.
	encoded, _ := json.Marshal(record)
	return string(encoded)
}

// recordOf returns a node's record, which is empty if there is none. It fails on one that it cannot read, because
// that may stand for a command that has succeeded.
func recordOf(node *corev1.Node) (maintenanceRecord, error) {
	var record maintenanceRecord
	text := node.Annotations[annotationMaintenance]
	if text == "" {
		return record, nil
	}
	err := json.Unmarshal([]byte(text), &record)
	if record.Format > maintenanceFormat {
		return record, fmt.Errorf(
			"a newer Garboard has unfinished maintenance on %s; use that one, or remove the annotation %s",
			node.Name, annotationMaintenance)
	}
	known := []stage{started, incomplete, maintained, returned, done, allDone}
	if err != nil || !slices.Contains(known, record.Stage) {
		return record, fmt.Errorf("the annotation %s of %s is damaged; remove it, and the command runs there again",
			annotationMaintenance, node.Name)
	}
	return record, nil
}

// underMaintenance says whether a node may be waiting for the command of any rolling maintenance to take effect.
func underMaintenance(node *corev1.Node) bool {
	record, err := recordOf(node)
	return err != nil || record.Stage.needsCordon()
}

// unknownResult asks the user how a command ended, because running it again could repeat a success.
func unknownResult(node string, record maintenanceRecord) error {
	annotate := func(reached stage) string {
		value := annotationMaintenance + "=" + record.encode(reached, record.At)
		return plaintext.Kubectl("", "annotate", "--overwrite", "node", node, value)
	}
	return fmt.Errorf("the command was started on %s at %s, and its result was not recorded. "+
		"Make sure that it has ended. If it succeeded, run %s. If not, run %s. Then run this again",
		node, record.At.Format(time.RFC3339), annotate(maintained), annotate(incomplete))
}

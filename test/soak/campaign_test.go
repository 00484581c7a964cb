// Package soak_test puts a local control plane through a seeded random campaign of changes and faults,
// under load, and checks that what its clients saw is linearizable.
//
//	go test ./test/soak -v -timeout 1h -events 200 -seed 7
package soak_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/garboard/garboard/test/harness"
)

var (
	eventCount = flag.Int("events", 8, "how many events to inflict")
	seed       = flag.Uint64("seed", 1, "fixes the events, and their victims by role")
	without    = flag.String("without", "", fmt.Sprint("kinds of event to leave out, with commas between, of ", kinds))
)

// timePerEvent is a generous mean on two cores.
const timePerEvent = 8 * time.Second

func TestMain(m *testing.M) { harness.Main(m) }

func TestAPlaneStaysLinearizableThroughChangesAndFaults(t *testing.T) {
	allowed := allowedKinds(t)
	events := deal(*seed, *eventCount, allowed)
	requireTime(t, time.Duration(len(events))*timePerEvent)
	c := &campaign{t: t, plane: startPlane(t, slices.Contains(allowed, upgrade)), inflicted: map[kind]int{}}
	c.load = startLoad(t, c.plane.Cluster(), *seed)
	// The history is worth judging even if the plane never converges.
	defer c.judge()

	c.converge(firstTarget)
	for at, e := range events {
		requireTime(t, timePerEvent)
		c.inflict(at+1, e)
		if e.settle || at == len(events)-1 {
			c.converge(e.target)
		} else {
			time.Sleep(e.pause)
		}
	}
}

func allowedKinds(t *testing.T) []kind {
	allowed := slices.Clone(kinds)
	for name := range strings.FieldsFuncSeq(*without, func(r rune) bool { return r == ',' }) {
		if !slices.Contains(kinds, kind(name)) {
			t.Fatalf("-without: %q is not one of %v", name, kinds)
		}
		allowed = slices.DeleteFunc(allowed, func(k kind) bool { return k == kind(name) })
	}
	if len(allowed) == 0 || *eventCount < 1 {
		t.Fatal("-events and -without leave no event")
	}
	return allowed
}

// requireTime ends the test ahead of go test's timeout, which would leave the plane running.
func requireTime(t *testing.T, work time.Duration) {
	t.Helper()
	if deadline, ok := t.Deadline(); ok && time.Until(deadline) < work+harness.Patience {
		t.Fatalf("%s are left, and the campaign may need %s: give a longer -timeout",
			time.Until(deadline).Round(time.Second), work+harness.Patience)
	}
}

type campaign struct {
	t         *testing.T
	plane     *plane
	load      *load
	inflicted map[kind]int
	// timeline shows the events beside the operations, in the picture of a violation.
	timeline []porcupine.Annotation
}

// logf gives the time of day too, by which a line can be found in the plane's logs.
func (c *campaign) logf(format string, args ...any) {
	c.t.Helper()
	c.t.Logf("%s %6.1f s  %s", time.Now().Format("15:04:05.000"), time.Since(c.load.began).Seconds(),
		fmt.Sprintf(format, args...))
}

func (c *campaign) inflict(number int, e event) {
	c.logf("event %d: %s", number, e)
	began := time.Since(c.load.began)
	if hit := c.plane.inflict(e); hit.Name != "" {
		c.logf("  it was %s, process %d", hit.Name, hit.PID)
	}
	c.inflicted[e.kind]++
	c.timeline = append(c.timeline, porcupine.Annotation{
		Tag: "events", Start: int64(began), End: int64(time.Since(c.load.began)),
		Description: fmt.Sprintf("%d: %s", number, e),
	})
}

// converge does not take the status at its word: the clients must be able to write.
func (c *campaign) converge(want target) {
	c.plane.converge(want)
	before := c.load.acknowledged()
	harness.Eventually(c.t, func() error {
		if c.load.acknowledged() == before {
			return errors.New("the plane says that it is settled, and acknowledges no write")
		}
		return nil
	})
	c.logf("converged")
}

func (c *campaign) judge() {
	t := c.t
	if lost, err := c.load.audit(); err != nil {
		t.Error(err)
	} else if len(lost) > 0 {
		t.Errorf("%d acknowledged objects are lost: %v", len(lost), lost)
	} else {
		c.logf("all %d objects whose creation was acknowledged exist", len(c.load.created))
	}
	verdict, name, info := c.load.history.check()
	n := c.load.tally
	c.logf("seed %d, events by kind: %v", *seed, c.inflicted)
	c.logf("%d operations: %d acknowledged writes, %d conflicts, %d of unknown outcome",
		n.operations, n.acknowledged, n.conflicts, n.unknown)
	c.logf("failed requests by cause, reads included: %v", c.load.failures)
	c.logf("porcupine's verdict on %d keys: %s", len(c.load.history), verdict)

	// The plane's folder goes with the test. This one stays after a failure, or with go test's -artifacts.
	evidence := t.ArtifactDir()
	if verdict != porcupine.Ok || t.Failed() {
		var err error
		evidence, err = os.MkdirTemp("", "garboard-soak-")
		harness.Must(t, err)
		t.Logf("the plane's logs are kept in %s", evidence)
	}
	if verdict != porcupine.Ok {
		picture := filepath.Join(evidence, name+".html")
		t.Errorf("the history of %s is not shown to be linearizable (%s); see %s", name, verdict, picture)
		info.AddAnnotations(c.timeline)
		harness.Must(t, porcupine.VisualizePath(model, info, picture))
	}
	harness.Must(t, os.CopyFS(filepath.Join(evidence, "logs"), os.DirFS(c.plane.Path("logs"))))
}

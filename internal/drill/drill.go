// Package drill measures what a cluster's clients go through: failed and stalled requests,
// missed watch events, and acknowledged writes that are gone.
package drill

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/garboard/garboard/internal/sleep"
)

// The defaults of Options.
const (
	DefaultDuration       = 30 * time.Second
	DefaultRate           = 120
	DefaultRequestTimeout = 15 * time.Second
	DefaultSettle         = 30 * time.Second
)

const (
	minRate, maxRate = 10, 2000
	// afterCommand keeps measuring long enough to feel the command's last act.
	afterCommand = time.Second
)

// Options describe one drill.
type Options struct {
	// Config reaches the cluster. Its Timeout, if set, replaces DefaultRequestTimeout.
	Config    *rest.Config
	Namespace string
	// For is the least time to measure. Zero without a Command means DefaultDuration.
	For     time.Duration
	Command []string
	// Rate is requests a second, over all samplers.
	Rate int
	// Settle bounds the final checks, and then the clean-up.
	Settle   time.Duration
	ReadOnly bool
	// Samplers names those to run. With none, the default ones run.
	Samplers []string
	// Controllers also measures the longest pause of the controller-manager.
	Controllers bool
	// Stop ends the measuring early. The final checks and the clean-up still run.
	Stop <-chan struct{}

	// Stdin is the command's.
	Stdin io.Reader
	// Progress gets status lines and the command's output. Live redraws one status line.
	Progress io.Writer
	Live     bool
}

func (o Options) validate() error {
	switch {
	case o.For < 0:
		return errors.New("--for cannot be negative")
	case o.Rate < minRate || o.Rate > maxRate:
		return fmt.Errorf("--rate must be from %d to %d", minRate, maxRate)
	case o.Settle <= 0:
		return errors.New("--settle must be above zero")
	case o.Config.Timeout < 0:
		return errors.New("--request-timeout cannot be negative")
	case o.Controllers && o.ReadOnly:
		return errors.New("--controllers writes a ReplicaSet, which --read-only does not allow")
	case len(validation.IsDNS1123Label(o.Namespace)) > 0:
		return fmt.Errorf("%q is not a valid namespace name", o.Namespace)
	case len(o.Command) > 0:
		_, err := exec.LookPath(o.Command[0])
		if notFound, ok := errors.AsType[*exec.Error](err); ok {
			return fmt.Errorf("cannot run %q: %w", notFound.Name, notFound.Err)
		}
	}
	return nil
}

// Run measures a cluster. An error means that it could not; bad news is in the Report.
// The end of ctx abandons everything, the clean-up included: to finish early, use Options.Stop.
func Run(ctx context.Context, options Options) (*Report, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	d, err := newDrill(options)
	if err != nil {
		return nil, err
	}
	return d.run(ctx, d.commandAndClock)
}

type drill struct {
	Options
	console  *console
	workload *workload
	samplers []*sampler
	// chores does the set-up, the final checks and the clean-up.
	chores  *client
	watcher *watcher
	// controllers is nil unless it was asked for.
	controllers *controllerProbe
	// written has a client for each resource of which there may be something to clean up.
	written []*client
	report  Report
}

func newDrill(options Options) (*drill, error) {
	kinds, err := chooseSamplers(options.Samplers, options.ReadOnly)
	if err != nil {
		return nil, err
	}
	config := rest.CopyConfig(options.Config)
	config.UserAgent = "garboard-drill"
	var firstErr error
	connect := func(r resource, use connectionUse) *client {
		c, err := newClient(config, r, options.Namespace, use)
		firstErr = cmp.Or(firstErr, err)
		return c
	}

	load := newWorkload(strings.ToLower(rand.Text()[:8]))
	d := &drill{
		Options:  options,
		console:  &console{out: options.Progress, live: options.Live},
		workload: load,
		// A connection that died in the run must not spoil the checks after it.
		chores:  connect(configMaps, newEachTime),
		watcher: &watcher{client: connect(configMaps, streaming), workload: load},
	}
	for _, kind := range kinds {
		s := &sampler{samplerKind: kind, client: connect(configMaps, kind.use), send: load.sender(kind.verb)}
		d.samplers = append(d.samplers, s)
	}
	if options.Controllers {
		d.controllers = &controllerProbe{client: connect(replicaSets, streaming), workload: load}
	}
	if firstErr != nil {
		return nil, fmt.Errorf("cannot use the connection settings: %w", firstErr)
	}
	d.report = Report{
		RunID:       load.runID,
		Server:      d.chores.collection.Scheme + "://" + d.chores.collection.Host,
		Namespace:   options.Namespace,
		ReadOnly:    options.ReadOnly,
		NotMeasured: []string{},
		Outages:     []Outage{},
		Losses:      []Loss{},
	}
	if options.ReadOnly {
		d.report.NotMeasured = []string{"acknowledgedWrites", "lostWrites", "unverifiedWrites", "missedWatchEvents"}
	}
	return d, nil
}

// run measures for as long as during takes.
func (d *drill) run(ctx context.Context, during func(context.Context) error) (*Report, error) {
	err := d.measureAndVerify(ctx, during)
	d.watcher.client.close()
	for _, s := range d.samplers {
		s.client.close()
	}
	for _, c := range d.written {
		d.cleanUp(ctx, c)
		c.close()
	}
	if err != nil {
		return nil, err
	}
	return &d.report, nil
}

func (d *drill) measureAndVerify(ctx context.Context, during func(context.Context) error) error {
	untilStopped, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-d.Stop:
			cancel()
		case <-untilStopped.Done():
		}
	}()

	if err := d.checkReads(untilStopped); err != nil {
		return err
	}
	if d.ReadOnly {
		return d.measure(ctx, untilStopped, during)
	}
	stopWatch, err := d.startWatch(ctx)
	if err != nil {
		return err
	}
	defer stopWatch()
	if err := d.createObjects(ctx); err != nil {
		return err
	}
	if err := d.createReplicaSet(ctx); err != nil {
		return err
	}
	if err := d.measure(ctx, untilStopped, during); err != nil {
		return err
	}
	d.verify(ctx)
	stopWatch()
	d.reportWrites()
	return nil
}

func (d *drill) measure(ctx, untilStopped context.Context, during func(context.Context) error) error {
	d.console.say(fmt.Sprintf("Drill %s: %d requests a second to %s, namespace %s",
		d.report.RunID, d.Rate, d.report.Server, d.Namespace))
	start := time.Now()
	d.report.Start = start
	d.workload.startTimeline(start)

	schedule, stopSchedule := context.WithCancel(ctx)
	var running sync.WaitGroup
	shares := 0
	for _, s := range d.samplers {
		shares += s.share
	}
	for _, s := range d.samplers {
		interval := time.Second * time.Duration(shares) / time.Duration(d.Rate*s.share)
		s.tally = newTally(s.name, start)
		running.Go(func() { s.run(ctx, schedule, start, interval) })
	}
	if d.controllers != nil {
		running.Go(func() { d.controllers.run(schedule) })
	}
	running.Go(func() { d.showProgress(schedule) })

	err := during(untilStopped)
	stopSchedule()
	end := time.Now()
	d.report.Interrupted = untilStopped.Err() != nil
	if d.report.Interrupted {
		d.console.say("Finishing; interrupt again to leave at once")
	}
	running.Wait()
	d.console.clearStatus()
	d.reportSamplers(end)
	if d.controllers != nil {
		d.report.Controllers = d.controllers.result(end)
	}
	return err
}

// commandAndClock returns when both the command and --for are over, or the command has failed.
func (d *drill) commandAndClock(ctx context.Context) error {
	if len(d.Command) == 0 {
		sleep.For(ctx, cmp.Or(d.For, DefaultDuration))
		return nil
	}
	result, err := runCommand(ctx, d.Command, d.Stdin, d.console)
	if err != nil {
		return err
	}
	d.report.Command = result
	remaining := d.For - time.Since(d.report.Start)
	if result.Error != "" {
		remaining = 0
	}
	sleep.For(ctx, max(remaining, afterCommand))
	return nil
}

func (d *drill) reportSamplers(end time.Time) {
	r := &d.report
	r.DurationSeconds = seconds(end.Sub(r.Start))
	for _, s := range d.samplers {
		result, outages := s.tally.result(end)
		r.Samplers = append(r.Samplers, result)
		r.Outages = append(r.Outages, outages...)
		r.Requests += result.Requests
		r.Failed += result.Failed
		r.Deferred += result.Deferred
		r.LongestStallSeconds = max(r.LongestStallSeconds, result.LongestStallSeconds)
	}
	slices.SortStableFunc(r.Outages, func(a, b Outage) int { return a.Start.Compare(b.Start) })
}

// reportWrites needs the samplers and the watch to have stopped.
func (d *drill) reportWrites() {
	r, ledger, events := &d.report, d.workload.ledger, d.workload.events
	r.AcknowledgedWrites = ledger.acknowledged
	r.LostWrites = ledger.lost
	r.UnverifiedWrites = ledger.unproven()
	r.Losses = append(r.Losses, d.workload.losses...)
	r.MissedWatchEvents = events.close()
	r.Watch = new(d.watcher.counts)
	r.Watch.LongestDelaySeconds = seconds(events.longestDelay)
	r.Watch.timeline = events.timeline
}

// Package gather saves a cluster's objects and the logs that matter, in the layout of a must-gather.
package gather

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/dump"
	"github.com/garboard/garboard/internal/plaintext"
)

// Options say how much to take.
type Options struct {
	// Nodes have their kubelet's log and all their pods' logs taken, whether or not they are in trouble.
	Nodes []string
	// Since is how far back logs go.
	Since time.Duration
	// Namespace is where to look for a kind that may not be read in all.
	Namespace string
	Progress  func(string)
}

// Summary is what an archive holds.
type Summary struct {
	Objects     int      `json:"objects"`
	PodLogs     int      `json:"podLogs"`
	KubeletLogs int      `json:"kubeletLogs"`
	Missing     []string `json:"missing"`
	// Cut means that time ran out, or that it was interrupted.
	Cut bool `json:"cut,omitempty"`
}

type gatherer struct {
	Options
	client  *cluster.Client
	archive *archive
	// seen has the pods and nodes, for choosing the logs.
	seen cluster.Snapshot

	mu       sync.Mutex
	summary  Summary
	manifest dump.Manifest
}

// Write makes a gzipped tar with one top folder. When ctx ends it finishes the archive with what it has.
func Write(
	ctx context.Context,
	client *cluster.Client,
	out io.Writer,
	folder string,
	options Options,
) (Summary, error) {
	version, err := client.Version(ctx)
	if err != nil {
		return Summary{}, err
	}
	for _, node := range options.Nodes {
		if _, err := client.Get(ctx, cluster.Node, "", node); apierrors.IsNotFound(err) {
			return Summary{}, fmt.Errorf("the cluster has no node %q", node)
		}
	}
	began := client.Now().UTC()
	g := &gatherer{
		Options:  options,
		client:   client,
		archive:  newArchive(out, folder, began),
		manifest: dump.Manifest{Format: dump.ManifestFormat, Version: version},
	}
	g.seen.Now, g.summary.Missing = began, []string{}
	g.manifest.ServingCertificate = client.ServingCertificate()
	// Nodes come first, since a run that is cut short is of little use without them.
	g.takeKind(ctx, cluster.Node)
	for _, kind := range append(slices.Concat(cluster.InReadingOrder()...), alsoTaken...) {
		if kind != cluster.Node {
			g.takeKind(ctx, kind)
		}
	}
	if g.summary.Objects == 0 {
		why := "the cluster is empty"
		if len(g.summary.Missing) > 0 {
			why = g.summary.Missing[0]
		}
		return Summary{}, errors.New("could read nothing: " + why)
	}
	g.takeLogs(ctx)
	g.summary.Cut, g.manifest.Missing = ctx.Err() != nil, g.summary.Missing
	manifest, err := json.MarshalIndent(g.manifest, "", "  ")
	g.archive.add(dump.ManifestName, append(manifest, '\n'))
	g.archive.add("timestamp", fmt.Appendln(fmt.Appendln(nil, began), client.Now().UTC()))
	return g.summary, errors.Join(err, g.archive.close())
}

func (g *gatherer) missed(what string, err error) {
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("time ran out")
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.summary.Missing = append(g.summary.Missing, plaintext.Clip(what+": "+err.Error(), 600))
}

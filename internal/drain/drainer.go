// Package drain empties nodes. The command line and the NodeDrain kind share its engine.
package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/drain/classify"
)

// Request is the drain of one node.
type Request = classify.Request

// Observer is told how a drain goes.
type Observer interface {
	// Did tells of a change that was made.
	Did(node, text string)
	// Found tells of blockers, or of warnings, each only once.
	Found(node string, news []classify.Blocker, warnings bool)
	// Stands tells of the whole state, again and again.
	Stands(node string, outcome classify.Outcome)
}

// Drainer acts on one cluster.
type Drainer struct {
	Client *cluster.Client
	// Manager is the field manager of its cordons, by which it knows its own.
	Manager  string
	Observer Observer
	Evidence EvidenceStore

	// cordoned are the nodes that it has found open.
	cordoned []string
}

// Refused is the error of a request that cannot succeed as it is.
type Refused struct{ error }

// survey reads all that bears on some drains, before anything is changed.
func (d *Drainer) survey(ctx context.Context, requests []Request) (*cluster.Reading, error) {
	reading := d.Client.NewReading()
	for _, request := range requests {
		if err := request.Validate(); err != nil {
			return nil, Refused{err}
		}
		if err := reading.Read(ctx, classify.Core(request.Node)...); err != nil {
			return nil, err
		}
		if reading.Nodes.Get("", request.Node) == nil {
			return nil, Refused{fmt.Errorf("the cluster has no node %q", request.Node)}
		}
	}
	return reading, nil
}

// Check finds an unknown node or a missing permission, and changes nothing.
func (d *Drainer) Check(ctx context.Context, requests ...Request) error {
	reading, err := d.survey(ctx, requests)
	if err != nil {
		return err
	}
	answers := map[permission]bool{}
	var missing []string
	for _, request := range requests {
		for _, needed := range permissions(reading.Snapshot, request) {
			allowed, err := d.may(ctx, needed, answers)
			if err != nil {
				return err
			}
			if !allowed && !slices.Contains(missing, describe(needed)) {
				missing = append(missing, describe(needed))
			}
		}
	}
	if len(missing) > 0 {
		return Refused{errors.New("nothing was changed, for want of permission to " + strings.Join(missing, "; "))}
	}
	return nil
}

type permission = authorizationv1.ResourceAttributes

// may asks about the whole cluster first, because that answer serves every namespace. It asks nothing twice.
func (d *Drainer) may(ctx context.Context, needed permission, answers map[permission]bool) (bool, error) {
	everywhere := needed
	everywhere.Namespace, everywhere.Name = "", ""
	for _, question := range []permission{everywhere, needed} {
		if _, asked := answers[question]; !asked {
			allowed, err := d.Client.May(ctx, question)
			if err != nil {
				return false, err
			}
			answers[question] = allowed
		}
		if answers[question] {
			return true, nil
		}
	}
	return false, nil
}

func permissions(s *cluster.Snapshot, request Request) []permission {
	needed := []permission{{Verb: "patch", Resource: "nodes", Name: request.Node}}
	if request.Maintenance {
		needed = append(needed, permission{
			Verb: "get", Group: cluster.Lease.Group, Resource: "leases", Namespace: corev1.NamespaceNodeLease,
		})
	}
	for _, pod := range classify.PodsToGo(s, request) {
		onPod := func(verb, subresource string) {
			needed = append(needed, permission{
				Verb: verb, Resource: "pods", Subresource: subresource, Namespace: pod.Namespace,
			})
		}
		consent := request.ConsentCovers(pod)
		onPod("get", "")
		if !consent || !request.DisableEviction {
			onPod("create", "eviction")
		}
		if consent && (request.DisableEviction || request.ForceDelete) {
			onPod("delete", "")
		}
		if consent && len(request.RemoveFinalizers) > 0 {
			onPod("patch", "")
		}
	}
	return needed
}

func describe(p permission) string {
	text := p.Verb + " " + strings.TrimSuffix(p.Resource+"/"+p.Subresource, "/")
	if p.Namespace != "" {
		text += " in " + p.Namespace
	}
	return text
}

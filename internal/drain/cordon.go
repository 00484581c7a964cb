package drain

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/drain/classify"
)

// CommandManager is the field manager of every garboard drain, so that a second run knows the first one's cordon.
// That of a NodeDrain begins with it.
const CommandManager = "garboard-drain"

// A cordon is set by server-side apply. The API server then records whose it is, keeps it while any of
// its makers wants it, and forgets them all when someone uncordons the node by hand.

func (d *Drainer) getNode(ctx context.Context, name string) (*corev1.Node, error) {
	return d.Client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
}

// apply names the version that was read, so that it neither makes a deleted node anew nor undoes an uncordon.
func (d *Drainer) apply(ctx context.Context, node *corev1.Node, cordon, turn bool) (*corev1.Node, error) {
	wanted := applycorev1.Node(node.Name).WithUID(node.UID).WithResourceVersion(node.ResourceVersion)
	mark := classify.TurnAlone
	if cordon {
		mark = classify.TurnWithCordon
		wanted.WithSpec(applycorev1.NodeSpec().WithUnschedulable(true))
	}
	if turn {
		wanted.WithAnnotations(map[string]string{classify.AnnotationTurn: mark})
	}
	return d.Client.CoreV1().Nodes().Apply(ctx, wanted, metav1.ApplyOptions{FieldManager: d.Manager, Force: true})
}

func cordoners(node *corev1.Node) []string { return cluster.ManagersOf(node, "unschedulable") }

// mayShareCordon is false for one that someone else has set, which must outlast ours.
func mayShareCordon(node *corev1.Node) bool {
	ofADrain := func(manager string) bool { return strings.HasPrefix(manager, CommandManager) }
	return !node.Spec.Unschedulable || slices.ContainsFunc(cordoners(node), ofADrain)
}

// change reads a node and acts on it, until that has met no conflict or outage.
func (d *Drainer) change(ctx context.Context, name string, act func(context.Context, *corev1.Node) error) error {
	return cluster.Persist(ctx, func(ctx context.Context) error {
		node, err := d.getNode(ctx, name)
		if err != nil {
			return err
		}
		return act(ctx, node)
	})
}

// Cordon returns the node as it was found.
func (d *Drainer) Cordon(ctx context.Context, name string) (found *corev1.Node, err error) {
	err = d.change(ctx, name, func(ctx context.Context, node *corev1.Node) error {
		found = node
		_, err := d.apply(ctx, node, mayShareCordon(node), classify.HoldsTurn(node))
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot cordon %s: %w", name, err)
	}
	if !found.Spec.Unschedulable {
		d.cordoned = append(d.cordoned, name)
		d.Observer.Did(name, "cordoned")
	}
	return found, nil
}

func (d *Drainer) setTurn(ctx context.Context, name string, held bool) error {
	return d.change(ctx, name, func(ctx context.Context, node *corev1.Node) error {
		_, err := d.apply(ctx, node, node.Spec.Unschedulable && mayShareCordon(node), held)
		return err
	})
}

// Release undoes this drainer's cordon, and no one else's.
func (d *Drainer) Release(ctx context.Context, name string) error {
	err := d.change(ctx, name, func(ctx context.Context, node *corev1.Node) error {
		ours := func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == d.Manager }
		if !slices.ContainsFunc(node.ManagedFields, ours) && !node.Spec.Unschedulable {
			return nil
		}
		after, err := d.apply(ctx, node, false, false)
		switch {
		case err != nil:
		case after.Spec.Unschedulable:
			whose := cmp.Or(strings.Join(cordoners(after), "'s and "), "someone else")
			d.Observer.Did(name, "stays cordoned, since the cordon is "+whose+"'s")
		case node.Spec.Unschedulable:
			d.Observer.Did(name, "uncordoned")
		}
		return err
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("cannot uncordon %s: %w", name, err)
	}
	return nil
}

// annotate sets a node's annotations, and removes those that are nil. They outlast the cordon.
func (d *Drainer) annotate(ctx context.Context, name string, annotations map[string]*string) error {
	patch, err := json.Marshal(map[string]map[string]map[string]*string{"metadata": {"annotations": annotations}})
	if err != nil {
		return err
	}
	options := metav1.PatchOptions{FieldManager: "garboard"}
	_, err = d.Client.CoreV1().Nodes().Patch(ctx, name, types.MergePatchType, patch, options)
	return err
}

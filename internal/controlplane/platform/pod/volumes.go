package pod

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/owned"
	"github.com/garboard/garboard/internal/plaintext"
)

// expansionPause is the time between tries to expand a claim, after the cluster has refused that.
const expansionPause = time.Minute

// isTooSmall is true of a claim whose volume is smaller than the size that the spec names, if it names one.
func isTooSmall(claim *corev1.PersistentVolumeClaim, size *resource.Quantity) bool {
	return size != nil && claim.Status.Phase == corev1.ClaimBound && claim.Status.Capacity.Storage().Cmp(*size) < 0
}

// expand raises a claim's request, unless that has been done.
func (h Host) expand(ctx context.Context, claim *corev1.PersistentVolumeClaim, size resource.Quantity) error {
	if claim.Spec.Resources.Requests.Storage().Cmp(size) >= 0 {
		return nil
	}
	before := claim.DeepCopy()
	claim.Spec.Resources.Requests[corev1.ResourceStorage] = size
	return h.Client.Patch(ctx, claim, client.MergeFrom(before))
}

// expandClaims asks for larger volumes, and reports those that have yet to grow. If the cluster
// refuses, the next Inspect reports the member as misplaced.
func (p *Platform) expandClaims(ctx context.Context, plane *state.Plane) (notices []platform.Notice, _ error) {
	size := plane.Spec.Storage.Size
	for _, member := range plane.Of(plan.Etcd) {
		claim := p.smallClaims[member.Name]
		if claim == nil || size == nil || plane.Spec.Paused ||
			time.Since(p.unexpandable[member.Name].at) < expansionPause {
			continue
		}
		switch err := p.expand(ctx, claim, *size); {
		case apierrors.IsForbidden(err) || apierrors.IsInvalid(err):
			if _, known := p.unexpandable[member.Name]; !known {
				// The planner has yet to hear of this, so the change is not complete.
				notices = append(notices, platform.Notice{
					Effect: platform.Delays, Reason: string(plan.Rolling), Message: claim.Name + " cannot be expanded",
				})
			}
			p.unexpandable[member.Name] = refusal{why: err.Error(), at: time.Now()}
		case err != nil:
			return nil, err
		default:
			delete(p.unexpandable, member.Name)
			notices = append(notices, platform.Notice{Effect: platform.Warns, Message: describeExpansion(claim)})
		}
	}
	return notices, nil
}

func describeExpansion(claim *corev1.PersistentVolumeClaim) string {
	message := fmt.Sprintf("the PersistentVolumeClaim %s has %s, and is being expanded to %s",
		claim.Name, claim.Status.Capacity.Storage(), claim.Spec.Resources.Requests.Storage())
	for _, condition := range claim.Status.Conditions {
		if condition.Status == corev1.ConditionTrue && condition.Message != "" {
			return message + ": " + plaintext.Line(condition.Message)
		}
	}
	return message + "; if that does not end, see its Events"
}

// noteSize records a claim that is too small, and returns a relocation if only a new member can have a larger one.
func (p *Platform) noteSize(plane *state.Plane, member string, claim *corev1.PersistentVolumeClaim) *plan.Relocation {
	size := plane.Spec.Storage.Size
	if !isTooSmall(claim, size) {
		delete(p.unexpandable, member)
		return nil
	}
	p.smallClaims[member] = claim
	refused, known := p.unexpandable[member]
	if !known {
		return nil
	}
	move := &plan.Relocation{Why: fmt.Sprintf("its volume has %s and cannot be expanded to %s (%s)",
		claim.Status.Capacity.Storage(), size, refused.why)}
	if free, reason := p.Capacity(plane); free == 0 {
		move.Obstacle = "that needs a free node: " + reason
	}
	return move
}

func (p *Platform) inspectClaim(
	ctx context.Context, plane *state.Plane, member state.Instance, run *platform.Run,
) error {
	var claim corev1.PersistentVolumeClaim
	err := p.get(ctx, p.Key(member.Name), &claim)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	gone := err != nil || claim.DeletionTimestamp != nil || claim.Status.Phase == corev1.ClaimLost
	if !member.HasData {
		run.VolumeOutdated = gone || p.builder(plane).ClaimOutdated(member, &claim)
		return nil
	}
	run.DataLost, run.Misplaced = run.DataLost || gone, p.noteSize(plane, member.Name, &claim)
	if gone && run.Phase == plan.Running && run.Place.Node == "" {
		// Its pod waits for a claim that will not come.
		run.Phase = plan.Crashing
	}
	return nil
}

func (p *Platform) createClaim(ctx context.Context, b objects.Builder, member state.Instance) error {
	var claim corev1.PersistentVolumeClaim
	switch err := p.get(ctx, p.Key(member.Name), &claim); {
	case apierrors.IsNotFound(err):
		return p.Client.Create(ctx, b.MemberClaim(member))
	case err != nil:
		return err
	case !b.ClaimOutdated(member, &claim) && claim.DeletionTimestamp == nil:
		return nil
	}
	if err := owned.Delete(ctx, p.Client, &claim); err != nil {
		return err
	}
	return plan.Later("its earlier PersistentVolumeClaim is still being deleted")
}

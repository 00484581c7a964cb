package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/plaintext"
)

// The reasons of conditions, besides the planner's and the platforms'.
const (
	ReasonServing        = "Serving"
	ReasonNoAPIServer    = "NoReadyAPIServer"
	ReasonGatewayDown    = "GatewayDown"
	ReasonNoEndpoint     = platform.ReasonNoEndpoint
	ReasonEtcdAlarm      = "EtcdAlarm"
	ReasonHealthy        = "Healthy"
	ReasonInstanceFailed = "InstanceFailed"
	ReasonStepFailed     = "StepFailed"
	ReasonCannotObserve  = "CannotObserve"
	ReasonInvalidSpec    = platform.ReasonInvalidSpec
	ReasonBudgetLifted   = "BudgetLifted"
	ReasonNoSupervisor   = "NoSupervisor"
	ReasonNoOperator     = "NoOperator"
	ReasonDown           = "Down"
)

const messageLimit = 4096

// findings is what a pass has to report besides its observation.
type findings struct {
	step plan.Step
	// refusal is why the submitted spec was not accepted.
	refusal  error
	sleeping bool
	// changesWait means that the spec was not accepted because the plane is paused.
	changesWait                 bool
	stepErr, exposeErr, syncErr error
	notices                     []platform.Notice
}

// verdict is one condition.
type verdict struct {
	holds           bool
	reason, message string
}

var healthy = verdict{false, ReasonHealthy, "no part has failed"}

// failure is why the engine cannot do what the spec asks, if that is so.
func (f findings) failure() (verdict, bool) {
	notice, isNotice := errors.AsType[platform.Notice](f.refusal)
	switch {
	case isNotice:
		return verdict{reason: notice.Reason, message: notice.Message}, true
	case f.refusal != nil && !errors.Is(f.refusal, errNoAPIServer):
		message := f.refusal.Error() + "; the plane keeps its last valid spec"
		return verdict{reason: ReasonInvalidSpec, message: message}, true
	case f.exposeErr != nil:
		return verdict{reason: ReasonNoEndpoint, message: f.exposeErr.Error()}, true
	case isFailure(f.stepErr):
		return verdict{reason: ReasonStepFailed, message: "cannot " + f.step.Task() + ": " + f.stepErr.Error()}, true
	case isFailure(f.syncErr):
		return verdict{reason: ReasonStepFailed, message: f.syncErr.Error()}, true
	}
	return verdict{}, false
}

func isFailure(err error) bool { return err != nil && !errors.As(err, &plan.NotYet{}) }

func (f findings) notice(effects ...platform.Effect) (platform.Notice, bool) {
	for _, notice := range f.notices {
		if slices.Contains(effects, notice.Effect) {
			return notice, true
		}
	}
	return platform.Notice{}, false
}

func (f findings) progress() verdict {
	step := f.step
	if failure, failed := f.failure(); failed {
		return failure
	}
	if f.stepErr != nil && step.Acts() {
		return verdict{true, string(step.Reason), "waiting to " + step.Task() + ": " + f.stepErr.Error()}
	}
	for _, effect := range []platform.Effect{platform.Halts, platform.Unreachable, platform.Delays} {
		if notice, found := f.notice(effect); found && step.Reason == plan.AsSpecified {
			return verdict{effect != platform.Halts, notice.Reason, notice.Message}
		}
	}
	if f.refusal != nil && step.Action == plan.Done {
		return verdict{true, string(plan.ChangingVersion), f.refusal.Error()}
	}
	if f.changesWait && step.Action == plan.Done {
		return verdict{
			false, string(plan.Paused), "the control plane is paused, so changes to its spec are not applied",
		}
	}
	return verdict{step.Acts() || step.Action == plan.Wait, string(step.Reason), step.String()}
}

func availability(o plan.Observed, f findings) verdict {
	step, voters := f.step, len(o.WithRole(plan.Voter))
	switch {
	case o.Restore.Offline:
		return verdict{false, string(plan.Restoring), "the plane is being restored"}
	case f.sleeping:
		return verdict{false, string(plan.Sleeping), "the plane is set to sleep, so it takes no requests"}
	case !o.Formed:
		return verdict{false, string(plan.Starting), "etcd has not started yet"}
	case !o.Quorum() && slices.Contains([]plan.Reason{plan.QuorumLost, plan.DiskFull, plan.Rebuilding}, step.Reason):
		return verdict{false, string(step.Reason), step.Message}
	case !o.Quorum():
		return verdict{false, string(plan.NoLeader),
			fmt.Sprintf("etcd has no quorum: no leader answers for %d of its %d voters", plan.Majority(voters), voters)}
	case o.Alarm != "":
		return verdict{false, ReasonEtcdAlarm, describeAlarm(o)}
	case !o.AnyReady(plan.APIServer):
		return verdict{false, ReasonNoAPIServer, "no API server is ready"}
	}
	for _, gateway := range o.Instances(plan.Gateway) {
		if !gateway.Ready {
			return verdict{false, ReasonGatewayDown, describeFault(gateway)}
		}
	}
	if notice, found := f.notice(platform.Unreachable); found {
		return verdict{false, notice.Reason, notice.Message}
	}
	if !o.EverPublished {
		return verdict{false, string(plan.Starting), "Garboard has yet to create its RBAC rules in the new cluster"}
	}
	return verdict{true, ReasonServing, "etcd has a quorum, and an API server is ready"}
}

// degradation names etcd's faults before those of the other parts, since they put the data at risk.
func (p *pass) degradation(f findings) verdict {
	o, step := p.observed, f.step
	etcd, others := p.etcdFaults(), p.serverFaults()
	halted := step.Action == plan.Halt && step.Reason != plan.Paused || step.Reason == plan.RestartingInPlace
	aboutServers := step.Part != plan.Etcd && step.Part != ""
	failure, failed := f.failure()
	notice, noticed := f.notice(platform.Degrades, platform.Halts)
	switch {
	case failed:
		return verdict{true, failure.reason, strings.Join(append(etcd, failure.message), "; ")}
	case noticed:
		return verdict{true, notice.Reason, strings.Join(append(etcd, notice.Message), "; ")}
	case halted && aboutServers && len(etcd) > 0:
		return verdict{true, ReasonInstanceFailed, strings.Join(append(etcd, step.String()), "; ")}
	case halted:
		return verdict{true, string(step.Reason), step.String()}
	case f.sleeping && !slices.ContainsFunc(o.Members, func(m plan.Member) bool { return m.DataLost }):
		// No instance is expected to be ready.
	case o.Alarm != "":
		return verdict{true, ReasonEtcdAlarm, describeAlarm(o)}
	case len(etcd)+len(others) > 0:
		return verdict{true, ReasonInstanceFailed, strings.Join(append(etcd, others...), "; ")}
	case o.Backups.Failure != "":
		return verdict{true, string(plan.BackupFailed), "the last backup failed: " + o.Backups.Failure}
	case o.Formed && !o.Quorum() && !p.startingAfresh():
		return verdict{true, string(plan.NoLeader), "etcd has no quorum"}
	}
	return healthy
}

// startingAfresh says whether every voter has only just been started, as when the plane wakes.
func (p *pass) startingAfresh() bool {
	return !slices.ContainsFunc(p.observed.WithRole(plan.Voter), func(m plan.Member) bool {
		return !m.LastReady.IsZero() || p.now.Sub(m.Since) > startTime
	})
}

// memberFaulty leaves out a member that is not ready because it was drained or is being defragmented.
func memberFaulty(m plan.Member) bool {
	return m.Faulty && m.Traffic == plan.Serving && !m.Database.Defragmenting
}

func (p *pass) etcdFaults() []string {
	var faults []string
	if p.plane.Replacing != "" {
		faults = append(faults, "a voter is being replaced: "+p.plane.Replacing)
	}
	if p.observed.Dispute.Open() {
		faults = append(faults, p.observed.Dispute.String())
	}
	for _, m := range p.observed.WithRole(plan.Candidate, plan.Learner, plan.Voter) {
		switch {
		case m.DataLost:
			faults = append(faults, m.Name+" has lost its data")
		case m.Outvoted:
			faults = append(faults, "the data of "+m.Name+" differs from that of the other members")
		case m.LogDamaged:
			faults = append(faults, m.Name+" cannot read its write-ahead log: "+m.Problem)
		case m.Crashes >= plan.MaxCrashes:
			faults = append(faults, describeCrashes(m.Instance))
		case memberFaulty(m):
			faults = append(faults, describeFault(m.Instance))
		}
	}
	return faults
}

func (p *pass) serverFaults() []string {
	var faults []string
	for _, i := range p.observed.Servers {
		unproven := i.Part != plan.Gateway && !p.desired.Parts[i.Part].Proven
		if i.Crashes >= plan.MaxCrashes || i.Crashes > 0 && unproven {
			faults = append(faults, describeCrashes(i))
		} else if i.Faulty {
			faults = append(faults, describeFault(i))
		}
	}
	for _, part := range plan.KubernetesParts {
		if failure := p.desired.Parts[part].Failure; failure != "" {
			faults = append(faults, fmt.Sprintf("the %s is being rolled back, because %s", part, failure))
		}
	}
	return faults
}

func describeAlarm(o plan.Observed) string {
	return "etcd refuses writes while it has the alarm " + o.Alarm
}

func describeFault(i plan.Instance) string { return i.Name + " is not ready: " + problem(i) }

func describeCrashes(i plan.Instance) string { return i.Name + " has crashed: " + i.CrashReason }

// ReportFailure says in a document's status that its controller cannot do its work.
func ReportFailure(document *v1alpha1.ControlPlane, reason string, err error, now time.Time) {
	document.Status.ObservedGeneration = document.Generation
	SetCondition(document, v1alpha1.Progressing, metav1.ConditionFalse, reason, err.Error(), now)
	SetCondition(document, v1alpha1.Degraded, metav1.ConditionTrue, reason, err.Error(), now)
	if reason == ReasonCannotObserve {
		SetCondition(document, v1alpha1.Available, metav1.ConditionUnknown, reason, err.Error(), now)
	}
}

// ReportDown says in a document's status that nothing of the plane runs, on purpose.
func ReportDown(document *v1alpha1.ControlPlane, ref plan.Ref, now time.Time) {
	message := "the plane is down; `" + ref.Command("up") + "` starts it"
	reportStopped(document, ReasonDown, message, now)
}

// ReportSleeping is ReportDown for a local plane whose supervisor has ended because the plane sleeps.
func ReportSleeping(document *v1alpha1.ControlPlane, ref plan.Ref, now time.Time) {
	reportStopped(document, string(plan.Sleeping), "the plane is sleeping; `"+ref.Command("up")+"` wakes it", now)
	healthy.set(document, v1alpha1.Degraded, now)
}

func reportStopped(document *v1alpha1.ControlPlane, reason, message string, now time.Time) {
	for _, name := range []string{v1alpha1.Available, v1alpha1.Progressing, v1alpha1.Degraded} {
		SetCondition(document, name, metav1.ConditionFalse, reason, message, now)
	}
}

func (v verdict) set(document *v1alpha1.ControlPlane, name string, now time.Time) {
	SetCondition(document, name, statusOf(v.holds), v.reason, v.message, now)
}

// SetCondition sets Available, Progressing or Degraded, and the conditions that follow from those.
func SetCondition(
	document *v1alpha1.ControlPlane, name string, status metav1.ConditionStatus, reason, message string, now time.Time,
) {
	// An earlier status may still be read by others.
	document.Status.Conditions = slices.Clone(document.Status.Conditions)
	setCondition(document, metav1.Condition{Type: name, Status: status, Reason: reason, Message: message}, now)
	summarize(document, now)
}

func setCondition(document *v1alpha1.ControlPlane, condition metav1.Condition, now time.Time) {
	condition.Message = plaintext.Clip(condition.Message, messageLimit)
	condition.ObservedGeneration, condition.LastTransitionTime = document.Generation, metav1.NewTime(now)
	meta.SetStatusCondition(&document.Status.Conditions, condition)
}

package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/etcdadmin"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/publish"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/member/control"
	"github.com/garboard/garboard/internal/plaintext"
)

const (
	// surveyLimit is enough to rewrite tens of thousands of Secrets.
	surveyLimit = 30 * time.Minute
	// surveyInterval is well within the hour for which the evidence of an updated node lasts.
	surveyInterval = 5 * time.Minute
	// refusalsLimit is how many Secrets of a namespace may be refused before its others are left alone.
	refusalsLimit = 100
)

// surveyor rewrites the Secrets, and finds what depends on the old keys.
type surveyor struct {
	task task[survey]
	// calls has the processes of the member and the API server that the task calls, as they were when it began.
	calls map[string]platform.Run
	last  survey
}

// interrupted says whether a process that the task calls has ended since it began.
func (s *surveyor) interrupted(runs map[string]platform.Run) bool {
	for name, then := range s.calls {
		if now := runs[name]; now.ID != then.ID || now.Exits != then.Exits {
			return true
		}
	}
	return false
}

// surveySubject is what a survey holds for.
type surveySubject struct {
	clusterID     string
	keyGeneration int
}

type survey struct {
	subject surveySubject
	// finish has the tokens of the request to finish that it was made for, if any.
	finish     string
	began      time.Time
	dependents []v1alpha1.KeyDependents
	// reencrypted means that etcd has no value from an old encryption key, not even in its history.
	reencrypted bool
	err         error
}

func (p *pass) surveySubject() surveySubject {
	return surveySubject{clusterID: p.plane.ClusterID, keyGeneration: p.plane.Keyring.Active()}
}

// finishTokens is empty unless the user is asking to finish.
func (p *pass) finishTokens() string {
	if requests := p.plane.Spec.Requests; p.plane.Rotation.FinishAsked(requests) {
		return requests.FinishRotation + " " + requests.ForceFinishRotation
	}
	return ""
}

// collectSurvey lets a request to finish rest only on a survey that began after it.
func (p *pass) collectSurvey(keys *plan.Keys) {
	s := &p.surveyor
	// An interrupted survey would fail, or wait long for a member that is gone. The planner starts another.
	if s.interrupted(p.runs) {
		s.task.stop()
	}
	if result, ended := s.task.collect(); ended {
		s.last = result
	}
	keys.Surveying = s.task.running()
	keys.Surveyed = s.last.subject == p.surveySubject() && (!keys.Finish || s.last.finish == p.finishTokens())
	keys.MayBeNeeded = len(s.last.dependents) > 0 || s.last.err != nil
}

// resurvey keeps the list of dependents current while the plane is at rest.
func (p *pass) resurvey(step plan.Step) {
	keys := p.observed.Keys
	if step.Reason == plan.AsSpecified && keys.HasOld && !keys.Surveying && !p.plane.Spec.Paused &&
		p.now.Sub(p.surveyor.last.began) > surveyInterval {
		p.startSurvey()
	}
}

// startSurvey gives the task copies of all that it needs, since it outlasts the pass.
func (p *pass) startSurvey() {
	old := p.active.bundle.Old()
	result := survey{subject: p.surveySubject(), finish: p.finishTokens(), began: p.now}
	wanted := publish.Survey{
		Ref: p.Ref, Keys: p.active.parsed, NewKeysSince: p.plane.Ledger.NewKeysSince, Now: p.now,
		OldCA: slices.Contains(old, v1alpha1.KeyCA), OldTokenKey: slices.Contains(old, v1alpha1.KeyServiceAccount),
	}
	via, _ := etcdadmin.Via(p.observed, "")
	r := rewriter{keySet: p.active, server: p.readyServer(), member: p.runs[via].Probe}
	p.surveyor.calls = maps.Clone(p.runs)
	maps.DeleteFunc(p.surveyor.calls, func(name string, run platform.Run) bool {
		return name != via && state.HTTPS(run.Probe.Host, run.Probe.Port) != r.server
	})
	p.surveyor.task.start(p.Go, surveyLimit, func(ctx context.Context) survey {
		result.dependents, result.err = r.Dependents(ctx, r.server, wanted)
		if !slices.Contains(old, v1alpha1.KeyEncryption) {
			return result
		}
		stale, err := r.rewriteAll(ctx)
		if stale.Count > 0 {
			result.dependents = append(result.dependents, v1alpha1.KeyDependents(stale))
		} else if err == nil && result.finish != "" {
			err = r.DropHistory(ctx, r.member)
			result.reencrypted = err == nil
		}
		result.err = cmp.Or(result.err, err)
		return result
	})
}

// rewriter encrypts Secrets with the first key.
type rewriter struct {
	*keySet
	server string
	member control.Address
}

// rewriteAll returns the Secrets that etcd still has under another key.
func (r rewriter) rewriteAll(ctx context.Context) (publish.Dependents, error) {
	left := publish.Dependents{
		Kind: "Secret", Problem: "they are still encrypted with the old key",
		Remedy: "allow their updates in the webhook or policy that refuses them, or delete them",
	}
	var before []types.NamespacedName
	var refusal error
	for {
		stale, err := r.StaleSecrets(ctx, r.member, r.parsed.Encryption[0].Prefix())
		if err != nil || len(stale) == 0 {
			return left, err
		}
		if slices.Equal(stale, before) {
			break
		}
		before, refusal = stale, r.rewrite(ctx, stale)
	}
	for _, name := range before {
		left.Add(name.String())
	}
	if refusal != nil {
		left.Problem += "; an update failed with: " + plaintext.Note(refusal.Error())
	}
	return left, nil
}

// rewrite returns the first refusal.
func (r rewriter) rewrite(ctx context.Context, names []types.NamespacedName) (refusal error) {
	refusals := map[string]int{}
	for _, name := range names {
		if refusals[name.Namespace] == refusalsLimit {
			continue
		}
		if err := r.RewriteSecret(ctx, r.server, name); err != nil {
			refusal = cmp.Or(refusal, err)
			refusals[name.Namespace]++
		}
	}
	return refusal
}

package drain

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/drain/classify"
)

const (
	// callLimit is above the 30 s that a webhook may take, so that its failure is heard.
	callLimit     = 35 * time.Second
	parallelCalls = 16
)

// errGone is for a pod that needs no action any longer.
var errGone = errors.New("the pod has gone")

// perform never touches a later pod of the same name.
func (d *Drainer) perform(ctx context.Context, request Request, task classify.Task, dryRun bool) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	pods := d.Client.CoreV1().Pods(task.Pod.Namespace)
	// The API server checks the UID only after it has charged the budget, which would be the successor's.
	pod, err := pods.Get(ctx, task.Pod.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && pod.UID != task.Pod.UID {
		return errGone
	} else if err != nil {
		return err
	}
	options := metav1.NewPreconditionDeleteOptions(string(pod.UID))
	if request.GracePeriodSeconds > 0 {
		options.GracePeriodSeconds = &request.GracePeriodSeconds
	}
	switch task.Action {
	case classify.Evict:
		err = d.evict(ctx, pod, options, dryRun)
	case classify.Delete:
		err = pods.Delete(ctx, pod.Name, *options)
	case classify.ForceDelete:
		if err := d.recordForced(ctx, pod); err != nil {
			// The error is not wrapped, because its status is about the node and would be taken for the pod's.
			return fmt.Errorf("cannot record it on the node: %s", err.Error())
		}
		options.GracePeriodSeconds = new(int64(0))
		err = pods.Delete(ctx, pod.Name, *options)
	case classify.RemoveFinalizers:
		_, err = d.Client.RemoveFinalizers(ctx, pod, request.RemoveFinalizers...)
	}
	if apierrors.IsNotFound(err) && !cluster.FromAdmission(err) {
		return errGone
	}
	return err
}

func (d *Drainer) evict(ctx context.Context, pod *corev1.Pod, options *metav1.DeleteOptions, dryRun bool) error {
	// client-go would sit out up to ten Retry-After answers in silence.
	request := d.Client.REST().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction")
	request.MaxRetries(0)
	if dryRun {
		// Webhooks see only the query's flag, and would otherwise begin to move the pod.
		options.DryRun = []string{metav1.DryRunAll}
		request.Param("dryRun", metav1.DryRunAll)
	}
	body, err := json.Marshal(policyv1.Eviction{
		TypeMeta:   metav1.TypeMeta{APIVersion: policyv1.SchemeGroupVersion.String(), Kind: "Eviction"},
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, DeleteOptions: options,
	})
	if err != nil {
		return err
	}
	return request.SetHeader("Content-Type", "application/json").Body(body).Do(ctx).Error()
}

// recordForced comes before the deletion, so that no reaper can see the pod gone and no record of it.
func (d *Drainer) recordForced(ctx context.Context, pod *corev1.Pod) error {
	node, err := d.getNode(ctx, pod.Spec.NodeName)
	if err != nil {
		return err
	}
	changes := map[string]*string{}
	for key, record := range cluster.ForcedFrom(node) {
		if record.Ended(node) {
			changes[key] = nil
		}
	}
	key, value := cluster.ForcedAnnotation(node, pod, metav1.NewTime(d.Client.Now()))
	changes[key] = &value
	return d.annotate(ctx, node.Name, changes)
}

func refusalOf(action classify.Action, err error) *classify.Refusal {
	if status, answered := errors.AsType[*apierrors.StatusError](err); answered {
		return &classify.Refusal{Action: action, Status: status.ErrStatus}
	}
	return &classify.Refusal{Action: action, Status: metav1.Status{Message: err.Error()}}
}

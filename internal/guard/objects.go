package guard

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
)

const (
	containerName = "guard"

	annotationImage = "garboard.dev/image"
	// annotationTemplate identifies all of a guard's spec that cannot change in place, which is all but its image.
	annotationTemplate = "garboard.dev/template"
	// annotationReplaces is the container that ran when the image was changed.
	annotationReplaces = "garboard.dev/replaces"
)

// podName is fixed, so that the API server itself refuses a second guard for a node.
func podName(g *v1alpha1.QuorumGuard, node string) string {
	if name := g.Name + "-guard-" + node; len(name) <= validation.DNS1123SubdomainMaxLength {
		return name
	}
	return fmt.Sprintf("%s-guard-%x", g.Name, sha256.Sum256([]byte(node)))
}

func budgetName(g *v1alpha1.QuorumGuard) string { return g.Name + "-guard" }

func ownedBy(g *v1alpha1.QuorumGuard, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: g.Namespace, Name: name,
		Labels: map[string]string{Label: g.Name, "app.kubernetes.io/managed-by": "garboard"},
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: v1alpha1.GroupVersion.String(), Kind: cluster.QuorumGuard.Kind,
			Name: g.Name, UID: g.UID, Controller: new(true),
		}},
	}
}

func newBudget(g *v1alpha1.QuorumGuard, majority int32) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{ObjectMeta: ownedBy(g, budgetName(g)), Spec: policyv1.PodDisruptionBudgetSpec{
		Selector:     &metav1.LabelSelector{MatchLabels: map[string]string{Label: g.Name}},
		MinAvailable: new(intstr.FromInt32(majority)),
		// The node of a sick member may go only while the others are a majority.
		UnhealthyPodEvictionPolicy: new(policyv1.IfHealthyBudget),
	}}
}

// newPod makes the budget an owner too. The garbage collector then takes the budget first, with no operator.
func newPod(g *v1alpha1.QuorumGuard, budget *policyv1.PodDisruptionBudget, node, image string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: ownedBy(g, podName(g, node)), Spec: podSpec(g.Spec)}
	if budget != nil {
		pod.OwnerReferences = append(pod.OwnerReferences, metav1.OwnerReference{
			APIVersion: policyv1.SchemeGroupVersion.String(), Kind: cluster.Budget.Kind,
			Name: budget.Name, UID: budget.UID,
		})
	}
	template, _ := json.Marshal(pod.Spec)
	pod.Annotations = map[string]string{
		annotationTemplate: fmt.Sprintf("%.6x", sha256.Sum256(template)),
		annotationImage:    image,
	}
	pod.Spec.NodeName, pod.Spec.Containers[0].Image = node, image
	return pod
}

func podSpec(spec v1alpha1.QuorumGuardSpec) corev1.PodSpec {
	var pullSecrets []corev1.LocalObjectReference
	for _, name := range spec.ImagePullSecrets {
		pullSecrets = append(pullSecrets, corev1.LocalObjectReference{Name: name})
	}
	return corev1.PodSpec{
		// Members answer only on the node's loopback.
		HostNetwork: true, DNSPolicy: corev1.DNSDefault, PriorityClassName: "system-node-critical",
		Tolerations:                   []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		TerminationGracePeriodSeconds: new(int64(3)),
		AutomountServiceAccountToken:  new(false),
		EnableServiceLinks:            new(false),
		ImagePullSecrets:              pullSecrets,
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot:   new(true),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Containers: []corev1.Container{{
			Name:                     containerName,
			ImagePullPolicy:          corev1.PullIfNotPresent,
			TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
			Args: []string{
				"guard", "--member=" + spec.MemberURL, "--bind=$(POD_IP)", fmt.Sprint("--port=", spec.Port),
			},
			Env: []corev1.EnvVar{{
				Name:      "POD_IP",
				ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"}},
			}},
			Ports: []corev1.ContainerPort{{Name: "ready", ContainerPort: spec.Port}},
			ReadinessProbe: &corev1.Probe{
				ProbeHandler: corev1.ProbeHandler{
					HTTPGet: &corev1.HTTPGetAction{Path: "/readyz", Port: intstr.FromInt32(spec.Port)},
				},
				PeriodSeconds: 2, TimeoutSeconds: 3, FailureThreshold: 1,
			},
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
				corev1.ResourceCPU:    resource.MustParse("5m"),
				corev1.ResourceMemory: resource.MustParse("32Mi"),
			}},
			SecurityContext: &corev1.SecurityContext{
				AllowPrivilegeEscalation: new(false),
				ReadOnlyRootFilesystem:   new(true),
				Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			},
		}},
	}
}

package publish

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	certificatesclient "k8s.io/client-go/kubernetes/typed/certificates/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/pager"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	bootstrap "k8s.io/cluster-bootstrap/token/api"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/plaintext"

	"k8s.io/client-go/dynamic"
	"k8s.io/utils/ptr"
)

const (
	// annotationCA on a Node identifies the CA that its kubelet last got a certificate from with a bootstrap token.
	// Both kubeadm join and the command that updates a node also give it that CA to trust.
	annotationCA = "garboard.dev/ca"
	rootCAName   = "kube-root-ca.crt"
	// namesLimit is how many dependents of one kind are named.
	namesLimit = 100
	// objectsPerPage keeps a page of large objects within answerLimit.
	objectsPerPage = 100
	// tokenRefreshLimit is the longest that a kubelet keeps a token, and tokenRefreshLag how late it may be.
	tokenRefreshLimit, tokenRefreshLag = 24 * time.Hour, 3 * time.Minute
)

// Survey says what to look for in a cluster.
type Survey struct {
	Ref  plan.Ref
	Keys *pki.Keys
	// OldCA and OldTokenKey say which keys have a predecessor.
	OldCA, OldTokenKey bool
	// NewKeysSince is when the last API server that signed with those was gone.
	NewKeysSince, Now time.Time
}

// Dependents gathers the objects of one kind that have one problem.
type Dependents v1alpha1.KeyDependents

// Add counts an object, and names it if there is room.
func (d *Dependents) Add(name string) {
	if d.Count++; len(d.Names) < namesLimit {
		d.Names = append(d.Names, plaintext.Clip(name, 2*nameLimit))
	}
}

type surveyor struct {
	Survey
	core     coreclient.CoreV1Interface
	requests certificatesclient.CertificateSigningRequestInterface
	found    []*Dependents
}

// Dependents lists what would stop working with the old CA and the old token key gone.
func (a *API) Dependents(ctx context.Context, server string, survey Survey) ([]v1alpha1.KeyDependents, error) {
	config := a.config(server, 30*time.Second)
	config.ContentType = runtime.ContentTypeProtobuf
	core, noCore := coreclient.NewForConfig(config)
	certificates, noCertificates := certificatesclient.NewForConfig(config)
	if err := errors.Join(noCore, noCertificates); err != nil {
		return nil, err
	}
	s := &surveyor{Survey: survey, core: core, requests: certificates.CertificateSigningRequests()}
	var failures []error
	if s.OldCA {
		failures = append(failures, s.findNodes(ctx), s.findNamespaces(ctx))
	}
	if s.OldCA || s.OldTokenKey {
		failures = append(failures, s.findPods(ctx))
	}
	if s.OldTokenKey {
		failures = append(failures, s.findTokenSecrets(ctx))
	}
	var all []v1alpha1.KeyDependents
	for _, dependents := range s.found {
		if dependents.Count > 0 {
			all = append(all, v1alpha1.KeyDependents(*dependents))
		}
	}
	return all, cmp.Or(failures...)
}

func (s *surveyor) group(kind, problem, remedy string) *Dependents {
	s.found = append(s.found, &Dependents{Kind: kind, Problem: problem, Remedy: remedy})
	return s.found[len(s.found)-1]
}

// each visits the objects that a field selector selects, a page at a time.
func each[Item, List runtime.Object](
	ctx context.Context, list func(context.Context, metav1.ListOptions) (List, error), selector string,
	visit func(Item) error,
) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return list(ctx, options)
	})
	pages.PageSize, pages.PageBufferSize = objectsPerPage, 0
	return pages.EachListItem(ctx, metav1.ListOptions{FieldSelector: selector}, func(item runtime.Object) error {
		return visit(item.(Item))
	})
}

// findNodes records its evidence on the Nodes, because a CertificateSigningRequest is deleted after an hour.
func (s *surveyor) findNodes(ctx context.Context) error {
	updated := map[string]bool{}
	err := each(ctx, s.requests.List, "spec.signerName="+certificatesv1.KubeAPIServerClientKubeletSignerName,
		func(request *certificatesv1.CertificateSigningRequest) error {
			issued := request.Status.Certificate
			byToken := strings.HasPrefix(request.Spec.Username, bootstrap.BootstrapUserPrefix)
			if byToken && s.Keys.Cluster.HasSigned(issued) && len(updated) < nodeLimit {
				// HasSigned has parsed it.
				certificates, _ := cert.ParseCertsPEM(issued)
				updated[strings.TrimPrefix(certificates[0].Subject.CommonName, "system:node:")] = true
			}
			return nil
		})
	if err != nil {
		return err
	}
	id := fmt.Sprintf("%.8x", sha256.Sum256(s.Keys.Cluster.Cert))
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, annotationCA, id)
	nodes := s.group("Node", "their kubelets may trust only the old CA, or have a certificate from it",
		"on each, run as root what `"+s.Ref.Command("join-command")+" --update` prints")
	return each(ctx, s.core.Nodes().List, "", func(node *corev1.Node) error {
		switch {
		case node.Annotations[annotationCA] == id:
		case updated[node.Name]:
			// If a policy refuses this, the request is still evidence for an hour.
			_, _ = s.core.Nodes().Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		default:
			nodes.Add(node.Name)
		}
		return nil
	})
}

func (s *surveyor) findNamespaces(ctx context.Context) error {
	namespaces := s.group("Namespace", "their ConfigMap "+rootCAName+" lacks the new CA",
		"let the controller-manager update that ConfigMap, and then delete the namespace's pods")
	return each(ctx, s.core.ConfigMaps("").List, "metadata.name="+rootCAName, func(roots *corev1.ConfigMap) error {
		if !s.Keys.Cluster.IsAmong([]byte(roots.Data["ca.crt"])) {
			namespaces.Add(roots.Namespace)
		}
		return nil
	})
}

func (s *surveyor) findPods(ctx context.Context) error {
	const recreate = "delete each so that it is created again, as `kubectl rollout restart` does"
	trusting := s.group("Pod", "they were created before the new CA was in use, and may trust only the old one",
		recreate)
	holding := s.group("Pod", "their tokens may still be from the old key", "")
	var refreshed time.Time
	err := each(ctx, s.core.Pods("").List, "status.phase!=Succeeded,status.phase!=Failed", func(pod *corev1.Pod) error {
		if !pod.CreationTimestamp.Time.Before(s.NewKeysSince) || pod.Spec.NodeName == "" ||
			pod.DeletionTimestamp != nil {
			return nil
		}
		mountsCA, refresh := credentialsOf(pod)
		switch until := s.NewKeysSince.Add(refresh + tokenRefreshLag); {
		case s.OldCA && mountsCA:
			trusting.Add(pod.Namespace + "/" + pod.Name)
		case s.OldTokenKey && refresh > 0 && s.Now.Before(until):
			holding.Add(pod.Namespace + "/" + pod.Name)
			refreshed = slices.MaxFunc([]time.Time{refreshed, until}, time.Time.Compare)
		}
		return nil
	})
	holding.Remedy = "wait until " + refreshed.UTC().Format(time.RFC3339) + ", or " + recreate
	return err
}

// credentialsOf says whether a pod mounts the cluster's CA, and after how long its last token is replaced.
func credentialsOf(pod *corev1.Pod) (mountsCA bool, refresh time.Duration) {
	for _, volume := range pod.Spec.Volumes {
		mountsCA = mountsCA || volume.ConfigMap != nil && volume.ConfigMap.Name == rootCAName
		for _, source := range ptr.Deref(volume.Projected, corev1.ProjectedVolumeSource{}).Sources {
			mountsCA = mountsCA || source.ConfigMap != nil && source.ConfigMap.Name == rootCAName
			if token := source.ServiceAccountToken; token != nil {
				life := time.Duration(ptr.Deref(token.ExpirationSeconds, 3600)) * time.Second
				refresh = max(refresh, min(life/5*4, tokenRefreshLimit))
			}
		}
	}
	return mountsCA, refresh
}

func (s *surveyor) findTokenSecrets(ctx context.Context) error {
	verifiers, err := keyutil.ParsePublicKeysPEM(s.Keys.ServiceAccount)
	if err != nil {
		return err
	}
	signingKey := jwt.Keyfunc(func(*jwt.Token) (any, error) { return verifiers[0], nil })
	secrets := s.group("Secret", "their tokens are from the old key, and are never renewed",
		"delete each and create it again, and give the new token to its users")
	selector := "type=" + string(corev1.SecretTypeServiceAccountToken)
	return each(ctx, s.core.Secrets("").List, selector, func(secret *corev1.Secret) error {
		token := string(secret.Data[corev1.ServiceAccountTokenKey])
		if _, err := jwt.Parse(token, signingKey, jwt.WithoutClaimsValidation()); err != nil && token != "" {
			secrets.Add(secret.Namespace + "/" + secret.Name)
		}
		return nil
	})
}

// RewriteSecret has an API server store a Secret unchanged, which encrypts it with the first key.
func (a *API) RewriteSecret(ctx context.Context, server string, name types.NamespacedName) error {
	// The Secret stays as the API server sent it, so that no field of a later version is dropped.
	client, err := dynamic.NewForConfig(a.config(server, 15*time.Second))
	if err != nil {
		return err
	}
	secrets := client.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(name.Namespace)
	secret, err := secrets.Get(ctx, name.Name, metav1.GetOptions{})
	if err == nil {
		_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	// Whoever has changed it meanwhile has encrypted it too.
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}

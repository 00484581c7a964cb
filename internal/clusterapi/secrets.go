package clusterapi

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
)

// purpose is the suffix of one of the contract's Secrets, after the Cluster's name.
type purpose string

const (
	clusterCA      purpose = "ca"
	etcdCA         purpose = "etcd"
	frontProxyCA   purpose = "proxy"
	serviceAccount purpose = "sa"
	kubeconfig     purpose = "kubeconfig"
)

var purposes = []purpose{clusterCA, etcdCA, frontProxyCA, serviceAccount, kubeconfig}

// annotationCopied has the digest of the data that was copied from the plane. A Secret with other data is a user's,
// and is never written. That includes a copy over which a user has applied their own CA.
const annotationCopied = "garboard.dev/copied-data"

// secrets has those of the contract's Secrets that exist.
type secrets map[purpose]*corev1.Secret

func (s secrets) isUsers(of purpose) bool {
	return s[of] != nil && s[of].Annotations[annotationCopied] != objects.Digest(s[of].Data)
}

func (p *pass) secretKey(of purpose) client.ObjectKey {
	return client.ObjectKey{Namespace: p.cluster.Namespace, Name: p.cluster.Name + "-" + string(of)}
}

func (p *pass) readSecrets(ctx context.Context) (secrets, error) {
	found := secrets{}
	for _, of := range purposes {
		secret := &corev1.Secret{}
		if err := p.live.Get(ctx, p.secretKey(of), secret); err == nil {
			found[of] = secret
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return found, nil
}

// caSecret names the Secret with the user's CA, if there is one. It refuses a user's Secret that it cannot use.
func (p *pass) caSecret(found secrets) (string, error) {
	refuse := func(of purpose, why string) (string, error) {
		return "", problem{reasonUnusableSecret,
			fmt.Sprintf("the Secret %s has data that Garboard did not write, and %s", found[of].Name, why)}
	}
	for _, of := range purposes {
		if of != clusterCA && found.isUsers(of) {
			return refuse(of, "only the cluster's CA can be supplied; delete it")
		}
	}
	named, supplied := p.outer.Spec.Keys.CASecret, found[clusterCA]
	switch {
	case !found.isUsers(clusterCA):
		return named, nil
	case supplied.Labels[clusterv1.ClusterNameLabel] != p.cluster.Name:
		// The label is also the consent of one who may write the Secret.
		return refuse(clusterCA, "lacks the label "+clusterv1.ClusterNameLabel+"="+p.cluster.Name+
			"; add it to use that CA")
	case named != "" && named != supplied.Name:
		return refuse(clusterCA, "spec.keys.caSecret names another; leave one out")
	}
	// The bootstrap provider reads this Secret too, so no worker could join.
	certificates, key := supplied.Data[corev1.TLSCertKey], supplied.Data[corev1.TLSPrivateKeyKey]
	if _, err := pki.ParseOwnCA(certificates, key, p.now); err != nil {
		return refuse(clusterCA, "is not a usable CA: "+err.Error())
	}
	return supplied.Name, nil
}

// syncSecrets copies the plane's keys and kubeconfig to where Cluster API reads them.
func (p *pass) syncSecrets(ctx context.Context, found secrets) error {
	wanted, err := p.wantedSecrets(ctx)
	if err != nil {
		return err
	}
	for _, of := range purposes {
		if found.isUsers(of) {
			continue
		}
		if err := p.writeSecret(ctx, p.secretKey(of), found[of], wanted[of]); err != nil {
			return fmt.Errorf("cannot write the Secret %s: %w", p.secretKey(of).Name, err)
		}
	}
	return nil
}

func (p *pass) wantedSecrets(ctx context.Context) (map[purpose]map[string][]byte, error) {
	host := p.host(p.plane.Name)
	bundle, err := host.ActiveKeys(ctx)
	if err != nil {
		return nil, err
	}
	keys, err := bundle.Parse()
	if err != nil {
		return nil, err
	}
	var admin corev1.Secret
	if err := p.live.Get(ctx, host.Key(objects.SuffixKubeconfig), &admin); err != nil {
		return nil, err
	}
	// During a rotation there are several certificates. The first is the key's, and joining nodes pin them all.
	pair := func(public, private []byte) map[string][]byte {
		return map[string][]byte{corev1.TLSCertKey: public, corev1.TLSPrivateKeyKey: private}
	}
	return map[purpose]map[string][]byte{
		clusterCA:      pair(keys.Cluster.Trusted, keys.Cluster.Key),
		etcdCA:         pair(keys.Etcd.Trusted, keys.Etcd.Key),
		frontProxyCA:   pair(keys.FrontProxy.Trusted, keys.FrontProxy.Key),
		serviceAccount: pair(keys.TokenVerifiers, keys.ServiceAccount),
		kubeconfig:     {"value": admin.Data[objects.KubeconfigKey]},
	}, nil
}

func (p *pass) writeSecret(
	ctx context.Context, key client.ObjectKey, found *corev1.Secret, data map[string][]byte,
) error {
	wanted := found.DeepCopy()
	if found == nil {
		wanted = &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}, Type: clusterv1.ClusterSecretType,
		}
	}
	wanted.Data, wanted.OwnerReferences = data, []metav1.OwnerReference{p.ownerReference()}
	metav1.SetMetaDataAnnotation(&wanted.ObjectMeta, annotationCopied, objects.Digest(data))
	metav1.SetMetaDataLabel(&wanted.ObjectMeta, clusterv1.ClusterNameLabel, p.cluster.Name)
	// The operator watches only Secrets with this label.
	metav1.SetMetaDataLabel(&wanted.ObjectMeta, objects.LabelPlane, p.plane.Name)
	switch {
	case found == nil:
		return p.client.Create(ctx, wanted)
	case equality.Semantic.DeepEqual(found, wanted):
		return nil
	}
	return p.client.Update(ctx, wanted)
}

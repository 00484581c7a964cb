package hosted

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/backup"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform/pod"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/controlplane/publish"
	"github.com/garboard/garboard/internal/controlplane/state"
)

// route reaches the members through port-forwards.
func (p *Plane) route() client.Route {
	return client.Route{AddressOf: p.MemberAddress, ServerName: p.Of(objects.SuffixEtcd), Dial: p.forward}
}

// kubelets has none for a user who cannot reach the plane's pods. The operator then judges.
func (p *Plane) kubelets(
	ctx context.Context, status v1alpha1.ControlPlaneStatus, plane *state.Plane,
) map[string]string {
	at := slices.IndexFunc(status.APIServers, func(server v1alpha1.InstanceStatus) bool { return server.Ready })
	bundle, _ := p.ReadKeys(ctx, plane.Keyring.Active())
	keys, err := bundle.Parse()
	if err != nil || at < 0 {
		return nil
	}
	api := publish.NewAPI(keys, p.forward)
	defer api.Close()
	versions, _ := api.Kubelets(ctx, state.HTTPS(p.Of(status.APIServers[at].Name), state.APIPort))
	return versions
}

// BackupSource reads from a plane that is up.
func (p *Plane) BackupSource(ctx context.Context) (backup.Source, error) {
	if _, err := p.requireDocument(ctx); err != nil {
		return backup.Source{}, err
	}
	plane, err := p.requireState(ctx)
	if err != nil {
		return backup.Source{}, err
	}
	if plane.Spec.Sleeping {
		return backup.Source{}, client.SleepingError(p.Ref())
	}
	return p.route().BackupSource(ctx, p.Ref(), plane, p.ActiveKeys)
}

// ID is that in the names of the plane's backups.
func (p *Plane) ID(ctx context.Context) string {
	if plane, _ := p.ReadState(ctx); plane != nil {
		return backup.PlaneID(plane.UID)
	}
	return ""
}

// OwnBackups opens S3 with the plane's credentials, or else with the user's own. The default is the plane's claim.
func (p *Plane) OwnBackups(ctx context.Context) (backup.Store, error) {
	document, err := p.document(ctx)
	if err != nil {
		return nil, err
	}
	if document == nil || document.Spec.Backup.To == "" {
		return p.OpenBackups(ctx, p.Of(objects.SuffixBackups))
	}
	wanted, secret := document.Spec.Backup, &corev1.Secret{}
	key := kube.ObjectKey{Namespace: p.Namespace, Name: wanted.S3.CredentialsSecret}
	access, err := backup.OwnAccess("")
	if key.Name != "" && p.Client.Get(ctx, key, secret) == nil {
		access, err = backup.SecretAccess(secret.Data)
	}
	if err != nil {
		return nil, err
	}
	return backup.OpenS3(wanted.To, wanted.S3, access)
}

// OpenBackups starts a pod on a claim in the plane's namespace.
func (p *Plane) OpenBackups(ctx context.Context, claim string) (backup.Store, error) {
	server := pod.BackupServer{Host: p.Host, Claim: claim, Pod: claim + "-reader", Dial: p.forward}
	// A plane that is still there knows where its pods may run, and an image that is in use.
	if plane, _ := p.ReadState(ctx); plane != nil {
		server.Pods = plane.Spec.Pods
	}
	var members corev1.PodList
	err := p.Client.List(ctx, &members, kube.InNamespace(p.Namespace), kube.MatchingLabels(p.Selector(plan.Etcd)))
	if err == nil && len(members.Items) > 0 {
		for _, container := range members.Items[0].Spec.Containers {
			if container.Name == string(plan.Etcd) {
				server.Image = container.Image
			}
		}
	}
	return server.Open(ctx)
}

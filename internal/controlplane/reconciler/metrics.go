package reconciler

import (
	"context"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform/pod"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/member/control"
)

// keysLife is how long the keys that were read for one scrape serve for the next.
const keysLife = time.Minute

// metricsSource is a scrape.Source. It needs no Lease, so every replica of the operator serves metrics.
type metricsSource struct {
	client client.Client
	live   client.Reader
	// keys has a pki.Bundle for each plan.Ref that has been scraped lately.
	keys sync.Map
}

func (s *metricsSource) Planes(ctx context.Context) ([]v1alpha1.ControlPlane, error) {
	var list v1alpha1.ControlPlaneList
	err := s.client.List(ctx, &list, client.UnsafeDisableDeepCopy)
	return list.Items, err
}

func (s *metricsSource) Keys(ctx context.Context, plane plan.Ref) (pki.Bundle, error) {
	if known, found := s.keys.Load(plane); found {
		return known.(pki.Bundle), nil
	}
	host := pod.Host{Names: objects.Names(plane), Client: s.client, Live: s.live}
	keys, err := host.ActiveKeys(ctx)
	if err == nil {
		s.keys.Store(plane, keys)
		time.AfterFunc(keysLife, func() { s.keys.Delete(plane) })
	}
	return keys, err
}

func (*metricsSource) Locate(plane plan.Ref, part plan.Part, podIP string) (control.Address, string, error) {
	switch part {
	case plan.Etcd:
		return control.Address{Host: podIP, Port: objects.MemberPort}, objects.Names(plane).Of(objects.SuffixEtcd), nil
	case plan.APIServer:
		return control.Address{Host: podIP, Port: state.APIPort}, "localhost", nil
	}
	return control.Address{Host: podIP, Port: objects.ControllerPort}, "localhost", nil
}

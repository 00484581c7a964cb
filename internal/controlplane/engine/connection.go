package engine

import (
	"context"
	"errors"
	"io"
	"net/http"
	"syscall"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/etcdadmin"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/publish"
	"github.com/garboard/garboard/internal/gateway"
	"github.com/garboard/garboard/internal/member/control"
	"github.com/garboard/garboard/internal/tunnel"
)

// probeLimit is how long an instance has to answer.
const probeLimit = time.Second

// Members reads from etcd members.
type Members interface {
	Status(ctx context.Context, member control.Address) (control.Status, error)
	Hash(ctx context.Context, member control.Address, revision int64) (control.Hash, error)
	Snapshot(ctx context.Context, member control.Address) (control.Snapshot, error)
}

// Connection is how the engine talks to a plane's instances. Several goroutines may use it.
type Connection interface {
	Members
	// Act takes a step on etcd, through the member at via.
	Act(ctx context.Context, action plan.Action, subject etcdadmin.Subject, via control.Address) error
	// Changes returns the writes that follow a revision.
	Changes(ctx context.Context, member control.Address, after int64) (control.Changes, error)
	StaleSecrets(ctx context.Context, via control.Address, prefix string) ([]types.NamespacedName, error)
	DropHistory(ctx context.Context, via control.Address) error
	// Probe asks an instance other than a member whether it is ready.
	Probe(ctx context.Context, part plan.Part, address control.Address) Probe

	TellPeers(ctx context.Context, server tunnel.Address, peers tunnel.Peers) (tunnel.Status, error)

	Publish(ctx context.Context, server string, cluster publish.Cluster) error
	ColdResources(ctx context.Context, server, serving string) ([]string, error)
	Kubelets(ctx context.Context, server string) (map[string]string, error)
	Lease(ctx context.Context, server string, name types.NamespacedName) (*coordinationv1.Lease, error)
	ReleaseLease(ctx context.Context, server string, lease *coordinationv1.Lease) error
	RewriteSecret(ctx context.Context, server string, name types.NamespacedName) error
	Dependents(ctx context.Context, server string, survey publish.Survey) ([]v1alpha1.KeyDependents, error)
	Close()
}

// Connect returns a Connection that trusts a plane's keys.
type Connect func(*pki.Keys) Connection

// Probe is an instance's answer.
type Probe struct {
	Answered, Ready, Stopping bool
	// Closed means that nothing listens. Unlike silence, that is expected of a process that is ending.
	Closed  bool
	Problem string
	// Member is set for an etcd member.
	Member control.Status
}

// Unanswered is the result of a probe whose call failed.
func Unanswered(err error) Probe {
	return Probe{Problem: "it does not answer", Closed: errors.Is(err, syscall.ECONNREFUSED)}
}

func probeMember(ctx context.Context, members Members, address control.Address) Probe {
	status, err := members.Status(ctx, address)
	if err != nil {
		return Unanswered(err)
	}
	return Probe{
		Answered: true, Ready: status.Ready, Stopping: status.Stopping, Problem: status.Problem, Member: status,
	}
}

// Network connects to real instances.
type Network struct {
	// MemberName and ServerName are expected in the certificates of the members and of the other parts.
	// If they are empty, the host that is called is expected.
	MemberName, ServerName string
}

type connection struct {
	*etcdadmin.Admin
	*publish.API
	tunnels *tunnel.Client
	// prober is anonymous.
	prober http.Client
}

// Connect makes no request yet.
func (n Network) Connect(keys *pki.Keys) Connection {
	admin := etcdadmin.New(keys, n.MemberName, nil)
	api := publish.NewAPI(keys, nil)
	asEngine := keys.Etcd.ClientTLS(pki.Client("garboard"))
	trust := keys.Cluster.Trust()
	trust.ServerName = n.ServerName
	transport := &http.Transport{
		TLSClientConfig: trust, IdleConnTimeout: 30 * time.Second, TLSHandshakeTimeout: 5 * time.Second,
	}
	return &connection{
		Admin: admin, API: api, tunnels: tunnel.NewClient(asEngine), prober: http.Client{Transport: transport},
	}
}

func (c *connection) Close() {
	c.Admin.Close()
	c.API.Close()
	c.tunnels.Close()
	c.prober.CloseIdleConnections()
}

func (c *connection) TellPeers(ctx context.Context, server tunnel.Address, peers tunnel.Peers) (tunnel.Status, error) {
	return c.tunnels.TellPeers(ctx, server, peers)
}

func (c *connection) Probe(ctx context.Context, part plan.Part, address control.Address) Probe {
	scheme := "https://"
	if part == plan.Gateway {
		scheme = "http://"
	}
	url := scheme + address.Client() + component.Of(part).ReadyPath
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return Unanswered(err)
	}
	response, err := c.prober.Do(request)
	if err != nil {
		return Unanswered(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 16<<10))
	switch {
	case err != nil:
		return Unanswered(err)
	case response.StatusCode == http.StatusOK:
		return Probe{Answered: true, Ready: true}
	}
	answer := string(body)
	return Probe{Answered: true, Problem: gateway.FailedChecks(answer), Stopping: gateway.ShuttingDown(answer)}
}

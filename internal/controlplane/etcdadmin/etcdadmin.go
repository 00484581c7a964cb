// Package etcdadmin asks etcd members about themselves and changes their membership.
package etcdadmin

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/member/control"
)

// callLimit keeps one slow call from holding up the repairs that come after it.
const callLimit = 2 * time.Second

// Admin calls the members of one plane.
type Admin struct {
	*control.Client
	tls *tls.Config
}

// New returns an Admin with a certificate of its own. It expects serverName in the members'
// certificates, or if that is empty, the host that it calls. It reaches control ports through dial,
// unless that is nil.
func New(keys *pki.Keys, serverName string, dial control.Dial) *Admin {
	config := keys.Etcd.ClientTLS(pki.Client("garboard"))
	config.ServerName = serverName
	return &Admin{Client: control.NewClientThrough(config, dial), tls: config}
}

// Subject is the member that a step is about. Its ID is zero until etcd lists it.
type Subject struct {
	Address control.Address
	ID      uint64
}

// Act takes a step on etcd. via is the member to call: for membership a voter that stays, at best
// the leader, and otherwise the subject itself.
func (a *Admin) Act(ctx context.Context, action plan.Action, subject Subject, via control.Address) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	switch action {
	case plan.Drain:
		return a.Drain(ctx, via)
	case plan.Resume:
		return a.Resume(ctx, via)
	case plan.Defragment:
		return a.Defragment(ctx, via)
	case plan.Disarm:
		return a.Disarm(ctx, via)
	}

	client, err := a.etcdClient(via)
	if err != nil {
		return err
	}
	defer client.Close()
	switch action {
	case plan.Add:
		_, err = client.MemberAddAsLearner(ctx, []string{subject.Address.PeerURL().String()})
	case plan.Promote:
		_, err = client.MemberPromote(ctx, subject.ID)
	case plan.Remove:
		_, err = client.MemberRemove(ctx, subject.ID)
	default:
		return fmt.Errorf("%s is not a step for etcd", action)
	}
	switch {
	case errors.Is(err, rpctypes.ErrUnhealthy):
		return plan.Later("etcd wants its peers connected for 5 s first")
	case errors.Is(err, rpctypes.ErrMemberLearnerNotReady), errors.Is(err, rpctypes.ErrMemberNotEnoughStarted):
		return plan.NotYet{Cause: err}
	}
	return err
}

func (a *Admin) etcdClient(via control.Address) (*clientv3.Client, error) {
	// etcd's client expects its endpoint's host in the certificate, whatever it is told.
	named := control.Address{Host: cmp.Or(a.tls.ServerName, via.Host), Port: via.Port}
	dial := grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
		return (&net.Dialer{}).DialContext(ctx, "tcp", via.Client())
	})
	return clientv3.New(clientv3.Config{
		Endpoints: []string{named.Client()}, TLS: a.tls, DialOptions: []grpc.DialOption{dial}, Logger: zap.NewNop(),
	})
}
